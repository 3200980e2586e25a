"""`x[key]` and `x[key] = value`.

Integers, slices and None give a view. Tensors and lists then pick elements from that view, and copy them.
"""

from __future__ import annotations

import operator
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from minitorch import _tensor
from minitorch._device import CPU
from minitorch._operands import beside, exactly
from minitorch._ops.copying import Copy, Fill
from minitorch._ops.indexing import Index, IndexPut
from minitorch._ops.views import Slice
from minitorch._views import apply_inplace

if TYPE_CHECKING:
    from minitorch._tensor import Operand, Tensor


def __getitem__(self: Tensor, key: Any) -> Tensor:
    cut, indices = _parse(self, key)
    if not indices:
        return _tensor.apply(_slicing(cut), self)
    return _tensor.apply(Index(), _cut(self, cut), *indices)


def __setitem__(self: Tensor, key: Any, value: Operand) -> None:
    cut, indices = _parse(self, key)
    if not isinstance(value, _tensor.Tensor):
        value = beside(self, exactly(value, self._array.dtype))
    target = _cut(self, cut) if indices else _tensor.apply(_slicing(cut), self)
    while value.ndim > (1 if indices else target.ndim) and value.shape[0] == 1:
        value = value[0]
    if not indices:
        apply_inplace(Copy() if value.ndim else Fill(), target, value)
        return
    if value._device is not self._device and value.ndim:
        raise RuntimeError(f"cannot put values from {value.device} into a tensor on {self.device}")
    if value.dtype is not self.dtype:
        if value.numel() != 1 or not _is_one_mask(indices):
            raise RuntimeError(
                f"cannot put {value.dtype} values into a {self.dtype} tensor: convert them first"
            )
        value = value.to(self.dtype)
    apply_inplace(IndexPut(), target, value, *indices)


def _is_one_mask(indices: Sequence[Tensor | None]) -> bool:
    return [index._array.dtype.kind for index in indices if index is not None] == ["b"]


def __iter__(self: Tensor) -> Iterator[Tensor]:
    if not self.ndim:
        raise TypeError("a 0-d tensor is a single number, and cannot be iterated over")
    return iter(self.unbind())


def __reversed__(self: Tensor) -> Tensor:
    return self.flip(0) if self.ndim else self


def __contains__(self: Tensor, element: Operand) -> bool:
    return bool(self.eq(element).any())


def _slicing(cut: list[int | slice | None]) -> Slice:
    """The op, named after the last step that PyTorch would take."""
    last = next((item for item in reversed(cut) if item != slice(None)), slice(None))
    if last is None:
        return Slice(cut).named("UnsqueezeBackward0")
    return Slice(cut).named("SliceBackward0" if isinstance(last, slice) else "SelectBackward0")


def _cut(tensor: Tensor, cut: list[int | slice | None]) -> Tensor:
    return tensor if all(item == slice(None) for item in cut) else _tensor.apply(_slicing(cut), tensor)


def _parse(tensor: Tensor, key: Any) -> tuple[list[int | slice | None], list[Tensor | None]]:
    """Split a key into the part that makes a view, and the indices, if any, that pick from the view."""
    shape = tensor._array.shape
    items = [_normalised(item) for item in (key if _is_several(key) else (key,))]
    spare = len(shape) - sum(map(_dims_used, items))
    if spare < 0:
        raise IndexError(f"the key indexes {len(shape) - spare} dimensions, but the shape is {list(shape)}")

    cut: list[int | slice | None] = []
    indices: list[Tensor | None] = []
    dim = 0
    for item in items:
        if item is ...:
            cut += [slice(None)] * spare
            indices += [None] * spare
            dim, spare = dim + spare, 0
            continue
        if isinstance(item, int):
            if not -shape[dim] <= item < shape[dim]:
                raise IndexError(f"there is no index {item} in dimension {dim}, which has size {shape[dim]}")
            cut.append(item)
        elif item is None or isinstance(item, slice):
            cut.append(item)
            indices.append(None)
        else:
            _check_index(tensor, item, dim)
            # A lone True or False adds a dimension, and keeps all of it or none.
            cut += [slice(None)] * _dims_used(item) if item.ndim else [None]
            indices.append(item if item.ndim else beside(item, item._array[None]))
        dim += _dims_used(item)
    while indices and indices[-1] is None:
        indices.pop()
    return cut, indices


def _is_several(key: object) -> bool:
    """A tuple has one item for each dimension. By an old rule, so has a short list of lists or slices."""
    if isinstance(key, list) and len(key) < 32:
        several = (list, tuple, slice, np.ndarray, _tensor.Tensor)
        return any(item is None or item is ... or isinstance(item, several) for item in key)
    return isinstance(key, tuple)


def _normalised(item: Any) -> Any:
    """An int, a slice, None, the ellipsis, or a tensor of integers or bools."""
    if type(item) is int or item is None or item is ...:
        return item
    if isinstance(item, slice):
        if item.step is not None and item.step <= 0:
            raise ValueError(f"a slice's step must be positive, not {item.step}: to reverse, use flip()")
        return slice(
            *[None if end is None else operator.index(end) for end in (item.start, item.stop, item.step)]
        )
    if isinstance(item, str):
        raise TypeError(f"a tensor is indexed by position, so {item!r} cannot be an index")
    if isinstance(item, _tensor.Tensor):
        array = item._array
    else:
        array = np.array(item)
        is_wide_unsigned = array.dtype.kind == "u" and array.itemsize > 1
        if is_wide_unsigned or (isinstance(item, Sequence) and array.dtype.kind == "f"):
            array = array.astype(np.int64)
    if array.dtype == np.uint8 and array.ndim:  # masks were bytes before there was a bool dtype
        item = array = array.astype(bool)
    if array.dtype.kind not in "bi":
        raise IndexError(f"an index is made of integers, slices, bools, None or ..., not of {array.dtype}")
    if array.dtype.kind == "i" and not array.ndim:
        return int(array)
    return item if isinstance(item, _tensor.Tensor) else _tensor.Tensor._wrap(array)


def _dims_used(item: Any) -> int:
    if item is None or item is ...:
        return 0
    return item.ndim if isinstance(item, _tensor.Tensor) and item._array.dtype.kind == "b" else 1


def _check_index(tensor: Tensor, index: Tensor, dim: int) -> None:
    if index._device is not CPU and index._device is not tensor._device:
        raise RuntimeError(f"a tensor on {tensor.device} cannot be indexed by one on {index.device}")
    if index._array.dtype.kind == "b" and index.shape != tensor.shape[dim : dim + index.ndim]:
        raise IndexError(
            f"a mask of shape {list(index.shape)} cannot be laid over the shape {list(tensor.shape)} "
            f"from dimension {dim} on"
        )
