"""The only code that touches frames and live objects. It listens to the interpreter and patches nothing.

listeners -> thread -> assemble is the way from an interpreter event to a Trace.
"""
