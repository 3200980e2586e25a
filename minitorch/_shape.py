"""Size, and the checks on shapes and dimensions that every family of ops shares."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable, Sequence
from typing import Any, SupportsIndex, TypeAlias, overload

__all__ = ["Size", "broadcast_shapes"]

Dims: TypeAlias = int | Sequence[int]


class Size(tuple[int, ...]):
    """A tensor's shape: a tuple of ints."""

    __module__ = "minitorch"
    __slots__ = ()

    def __new__(cls, sizes: Iterable[SupportsIndex] = ()) -> Size:
        return super().__new__(cls, map(operator.index, sizes))

    def numel(self) -> int:
        return math.prod(self)

    @overload
    def __getitem__(self, index: SupportsIndex) -> int: ...
    @overload
    def __getitem__(self, index: slice) -> Size: ...
    def __getitem__(self, index: SupportsIndex | slice) -> int | Size:
        if isinstance(index, slice):
            return Size(super().__getitem__(index))
        return super().__getitem__(index)

    def __add__(self, other: tuple[Any, ...]) -> Size:
        return Size(super().__add__(other))

    def __radd__(self, other: tuple[Any, ...]) -> Size:
        return Size(tuple.__add__(other, self)) if isinstance(other, tuple) else NotImplemented

    def __mul__(self, times: SupportsIndex) -> Size:
        return Size(super().__mul__(times))

    def __repr__(self) -> str:
        return f"torch.Size({list(self)})"


def as_ints(values: Sequence[Any], keyword: Iterable[int] | None = None) -> tuple[int, ...]:
    """The integers of a call such as `view(2, 3)`, `view((2, 3))` or `view(size=(2, 3))`."""
    if keyword is not None:
        values = tuple(keyword)
    elif len(values) == 1 and isinstance(values[0], tuple | list):
        values = values[0]
    try:
        return tuple(map(operator.index, values))
    except TypeError:
        raise TypeError(f"sizes and dimensions must be integers, but got {tuple(values)}") from None


def wrap_dim(dim: int, ndim: int) -> int:
    """Count a negative dimension from the end. A 0-d tensor accepts 0 and -1."""
    dim, count = operator.index(dim), ndim or 1
    if not -count <= dim < count:
        raise IndexError(f"there is no dimension {dim} here: choose one from {-count} to {count - 1}")
    return dim % count


def wrap_dims(dims: Dims, ndim: int) -> tuple[int, ...]:
    wrapped = tuple(wrap_dim(dim, ndim) for dim in as_ints((dims,)))
    if len(set(wrapped)) < len(wrapped):
        raise RuntimeError(f"{dims} names the same dimension more than once")
    return wrapped


def broadcast_shapes(*given: Dims) -> Size:
    """Line the shapes up from the right. In each dimension the sizes must be equal, or 1."""
    shapes = [(shape,) if isinstance(shape, int) else shape for shape in given]
    result = [1] * max(map(len, shapes), default=0)
    for shape in shapes:
        for dim, size in enumerate(shape, len(result) - len(shape)):
            if result[dim] == 1:
                result[dim] = size
            elif size != 1 and size != result[dim]:
                raise RuntimeError(
                    f"the shapes {' and '.join(str(list(each)) for each in shapes)} do not broadcast: lined "
                    f"up from the right, dimension {dim} has sizes {result[dim]} and {size}, and neither is 1"
                )
    return Size(result)


def check_fits(shape: Sequence[int], target: Sequence[int]) -> None:
    """Check that values of one shape can be broadcast into a tensor of the other, which cannot grow."""
    if shape != target and broadcast_shapes(target, shape) != tuple(target):
        raise RuntimeError(f"values of shape {list(shape)} do not fit into a tensor of shape {list(target)}")
