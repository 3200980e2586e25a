"""The tensor functions, one file per family. `add(x, y)` and `x.add(y)` are the same function.

Each checks its arguments and hands an op to `_tensor.apply`. A name that ends in an underscore works in
place. A file's `__all__` lists what the top level exports; _methods.py lists what Tensor has.
"""
