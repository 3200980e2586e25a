"""What the kernels of layers ask of floating-point numbers."""

import numpy as np


def require_float(dtype: np.dtype[np.generic], what: str) -> None:
    if dtype.kind != "f":
        raise NotImplementedError(
            f"{what} works on floating-point tensors, not on {dtype}: call .float() first"
        )
