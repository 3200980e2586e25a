"""What the kernels of layers ask of floating-point numbers."""

import numpy as np

from minitorch._graph import Array


def widened(array: Array) -> Array:
    """float16 is too coarse to add up in, so kernels work in float32 and round once, at the end."""
    return array.astype(np.float32) if array.dtype == np.float16 else array


def require_float(dtype: np.dtype[np.generic], what: str) -> None:
    if dtype.kind != "f":
        raise NotImplementedError(
            f"{what} works on floating-point tensors, not on {dtype}: call .float() first"
        )
