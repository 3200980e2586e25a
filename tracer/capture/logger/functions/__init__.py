"""Functions and ops: what each means to the recorder, and what is logged of it.

`classify` chooses a handler for each function. A handler runs as the function starts. It opens a call on
the stack, and may give that a `finish`. Those for modules and for backward passes are in the next folders.
"""
