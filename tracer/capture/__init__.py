"""The only code that touches frames and live objects. It listens, and patches nothing.

listeners -> classify -> handlers -> log -> assemble is the way from an interpreter event to a Trace.
"""
