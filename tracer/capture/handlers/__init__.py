"""What is recorded of each kind of function.

A handler runs as the function starts. It opens a call on the stack, and may give that a `finish`.
"""
