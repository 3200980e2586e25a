"""The only code that touches frames and live objects. It listens, and patches nothing.

`logger` runs beside the program and logs its calls. Afterwards, `build` makes a Trace of them.
"""
