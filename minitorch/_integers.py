"""Integer arrays on their way between numpy and tensors, on a 32-bit machine such as a browser.

PyTorch runs on 64-bit machines only, so programs expect `np.random.randint` or `astype(int)` to give int64.
On a 32-bit machine they give C's `long`, which numpy tells apart from C's `int` though both are int32.
There, `long` becomes int64 and `int` stays int32, as on Linux. On a 64-bit machine nothing is converted.
"""

from typing import Any, TypeVar

import numpy as np

Values = TypeVar("Values", bound=np.ndarray[Any, Any] | np.generic)

_IS_32_BIT = np.dtype(np.intp).itemsize == 4
_WIDE_TYPES = {"l": np.int64, "L": np.uint64} if _IS_32_BIT else {}
_NARROW_TYPES = {"l": np.intc, "L": np.uintc} if _IS_32_BIT else {}


def widen_default_integers(values: Values) -> Values:
    """A 64-bit copy of 32-bit `long` values. Any other array or scalar is returned itself."""
    wide_type = _WIDE_TYPES.get(values.dtype.char)
    return values if wide_type is None else values.astype(wide_type)  # type: ignore[return-value]


def view_for_numpy(array: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    """A view of a tensor's array that keeps its dtype when it becomes a tensor again."""
    return array.view(_NARROW_TYPES.get(array.dtype.char, array.dtype))
