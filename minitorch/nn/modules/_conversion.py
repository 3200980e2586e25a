"""The several spellings of `Module.to`, turned into one function of a tensor."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias

import minitorch
from minitorch._device import DeviceLike
from minitorch._dtype import dtype as _dtype
from minitorch._tensor import Tensor

# The optional `device=` and `dtype=` arguments of `to`, and of a layer's constructor.
Device: TypeAlias = DeviceLike | None
DType: TypeAlias = _dtype | None


def converter(*args: Any, **kwargs: Any) -> Callable[[Tensor], Tensor]:
    """Accepts `to(device)`, `to(device, dtype)`, `to(dtype)` and `to(tensor)`."""
    if "copy" in kwargs:
        raise RuntimeError("Module.to works in place and has no `copy` option: use copy.deepcopy(module)")
    if "tensor" in kwargs:
        args = (kwargs.pop("tensor"), *args)
    if args and isinstance(args[0], Tensor):
        args = (args[0].device, args[0].dtype, *args[1:])
    elif args and isinstance(args[0], _dtype):
        args = (None, *args)
    return _converter(*args, **kwargs)


def _converter(
    device: Device = None,
    dtype: DType = None,
    non_blocking: bool = False,
    *,
    memory_format: Any = None,
) -> Callable[[Tensor], Tensor]:
    if dtype is not None and not (isinstance(dtype, _dtype) and dtype.is_floating_point):
        raise TypeError(
            f"Module.to casts to floating dtypes only, since parameters need gradients; got {dtype}"
        )
    target = None if device is None else minitorch.device(device)

    def convert(tensor: Tensor) -> Tensor:
        # Integer buffers, such as BatchNorm's count of batches, move but keep their dtype.
        cast = dtype if tensor.is_floating_point() else None
        if memory_format is not None and tensor.ndim in (4, 5):
            return tensor.to(device=target, dtype=cast, memory_format=memory_format)
        return tensor.to(device=target, dtype=cast)

    return convert
