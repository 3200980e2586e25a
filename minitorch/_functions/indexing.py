"""Picking and placing elements by index tensors and masks."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from minitorch import _tensor
from minitorch._layout import contiguous_format
from minitorch._operands import array_of, beside, exactly, indices_beside
from minitorch._ops.arithmetic import MaskedFill, Where
from minitorch._ops.indexing import Gather, Index, IndexPut, Scatter
from minitorch._shape import broadcast_shapes, wrap_dim
from minitorch._unsupported import unsupported
from minitorch._views import apply_inplace, into

if TYPE_CHECKING:
    from minitorch._tensor import Operand, Tensor

__all__ = [
    "argwhere", "gather", "index_add", "index_copy", "index_fill", "index_put", "index_select",
    "masked_fill", "masked_scatter", "masked_select", "nonzero", "scatter", "scatter_add", "take",
    "take_along_dim", "where",
]  # fmt: skip


@overload
def where(condition: Tensor) -> tuple[Tensor, ...]: ...
@overload
def where(condition: Tensor, input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor: ...
def where(
    condition: Tensor,
    input: Operand | None = None,
    other: Operand | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor | tuple[Tensor, ...]:
    """`input` where the condition holds, and `other` elsewhere. On its own: the indices where it holds."""
    if input is None and other is None:
        return tuple(nonzero(condition, as_tuple=True))
    if input is None or other is None:
        raise TypeError("where takes a condition alone, or a condition and two values")
    if array_of(condition, "the condition").dtype == np.uint8:
        condition = condition.bool()
    return into(out, _tensor.apply(Where(), _checked_mask(condition), input, other))


def where_method(input: Tensor, condition: Tensor, other: Operand) -> Tensor:
    """`Tensor.where`, which takes the condition second."""
    return where(condition, input, other)


def _checked_mask(mask: Tensor) -> Tensor:
    if array_of(mask, "the mask").dtype.kind != "b":
        raise RuntimeError(
            f"True and False choose the elements here, and this holds {mask.dtype}: use .bool()"
        )
    return mask


def _one_value(input: Tensor, value: Operand) -> Tensor:
    if not isinstance(value, _tensor.Tensor):
        return beside(input, exactly(value, input._array.dtype))
    if value.ndim:
        raise RuntimeError(f"the value must be a number or a 0-d tensor, not of shape {list(value.shape)}")
    return value


def masked_fill(input: Tensor, mask: Tensor, value: Operand) -> Tensor:
    return _tensor.apply(MaskedFill(), input, _checked_mask(mask), _one_value(input, value))


def masked_fill_(input: Tensor, mask: Tensor, value: Operand) -> Tensor:
    return apply_inplace(MaskedFill(), input, _checked_mask(mask), _one_value(input, value))


def masked_select(input: Tensor, mask: Tensor, *, out: Tensor | None = None) -> Tensor:
    shape = broadcast_shapes(input.shape, _checked_mask(mask).shape)
    return into(
        out, _tensor.apply(Index().named("MaskedSelectBackward0"), input.expand(shape), mask.expand(shape))
    )


def masked_scatter_(input: Tensor, mask: Tensor, source: Tensor) -> Tensor:
    """Fill the places where the mask holds with the source's first elements, in order."""
    mask = _checked_mask(mask).expand_as(input)
    return index_put_(input, [mask], source.flatten().narrow(0, 0, int(mask.sum())))


def masked_scatter(input: Tensor, mask: Tensor, source: Tensor) -> Tensor:
    return masked_scatter_(
        input.expand(broadcast_shapes(input.shape, mask.shape)).clone(memory_format=contiguous_format),
        mask,
        source,
    )


def nonzero(input: Tensor, *, as_tuple: bool = False, out: Tensor | None = None) -> Any:
    """Where the tensor is not zero: a row for each place, or a tensor for each dimension."""
    if as_tuple:
        return tuple(indices_beside(input, each) for each in np.atleast_1d(array_of(input)).nonzero())
    return into(out, argwhere(input))


def argwhere(input: Tensor) -> Tensor:
    return indices_beside(input, np.argwhere(array_of(input)))


def _check_range(index: Tensor, size: int, dim: int, error: type[Exception]) -> None:
    array = array_of(index, "the index")
    if not array.size:
        return
    if array.dtype not in (np.int32, np.int64):
        raise RuntimeError(f"a {index.dtype} tensor cannot say which elements to take: use .long()")
    for extreme in (array.min(), array.max()):
        if not 0 <= extreme < size:
            raise error(f"there is no index {extreme} in dimension {dim}, which has size {size}")


def _checked_dim(input: Tensor, dim: int, index: Tensor) -> int:
    """Check the index of a gather or a scatter against the tensor that it points into."""
    dim = wrap_dim(dim, array_of(input).ndim)
    shape, index_shape = input.shape or (1,), array_of(index, "the index").shape or (1,)
    if not index.numel():
        return dim
    if len(shape) != len(index_shape) or any(
        each != dim and index_shape[each] > shape[each] for each in range(len(shape))
    ):
        raise RuntimeError(
            f"an index of shape {list(index.shape)} does not suit a tensor of shape {list(input.shape)}: "
            f"it needs as many dimensions, and may be larger only in dimension {dim}"
        )
    _check_range(index, shape[dim], dim, RuntimeError)
    return dim


def gather(
    input: Tensor, dim: int, index: Tensor, *, sparse_grad: bool = False, out: Tensor | None = None
) -> Tensor:
    """result[i][j] = input[i][index[i][j]], for dim=1."""
    if sparse_grad:
        raise unsupported("gather(sparse_grad=True)")
    dim = _checked_dim(input, dim, index)
    if not index.numel():
        return into(out, input.flatten()[:0].reshape(index.shape).clone())
    return into(out, _tensor.apply(Gather(dim), input, index))


def take_along_dim(
    input: Tensor, indices: Tensor, dim: int | None = None, *, out: Tensor | None = None
) -> Tensor:
    if dim is None:
        return into(out, gather(input.flatten(), 0, indices.flatten()))
    input, indices = input.movedim(dim, -1), _from_start(indices, input.size(dim)).movedim(dim, -1)
    batch = broadcast_shapes(input.shape[:-1], indices.shape[:-1])
    return into(
        out, gather(input.expand(*batch, -1), -1, indices.expand(*batch, -1)).movedim(-1, dim).contiguous()
    )


def _from_start(index: Tensor, size: int) -> Tensor:
    return where(index < 0, index + size, index)


def take(input: Tensor, index: Tensor, *, out: Tensor | None = None) -> Tensor:
    return into(out, input.flatten()[index.flatten()].view(index.shape))


def scatter(
    input: Tensor,
    dim: int,
    index: Tensor,
    src: Operand | None = None,
    *,
    value: Operand | None = None,
    reduce: str | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """A copy in which result[i][index[i][j]] = src[i][j], for dim=1."""
    return into(out, _tensor.apply(*_scattering(input, dim, index, value if src is None else src, reduce)))


def scatter_(
    input: Tensor,
    dim: int,
    index: Tensor,
    src: Operand | None = None,
    *,
    value: Operand | None = None,
    reduce: str | None = None,
) -> Tensor:
    return apply_inplace(*_scattering(input, dim, index, value if src is None else src, reduce))


def scatter_add(input: Tensor, dim: int, index: Tensor, src: Tensor, *, out: Tensor | None = None) -> Tensor:
    return into(out, _tensor.apply(*_scattering(input, dim, index, src, "add")))


def scatter_add_(input: Tensor, dim: int, index: Tensor, src: Tensor) -> Tensor:
    return apply_inplace(*_scattering(input, dim, index, src, "add"))


def _scattering(
    input: Tensor, dim: int, index: Tensor, source: Operand | None, reduce: str | None
) -> tuple[Scatter, Tensor, Tensor, Tensor]:
    if reduce not in (None, "add", "multiply"):
        raise RuntimeError(f'reduce is None, "add" or "multiply", not {reduce!r}')
    dim = _checked_dim(input, dim, index)
    if not isinstance(source, _tensor.Tensor):
        source = beside(input, exactly(source, input._array.dtype))
    elif source.dtype is not input.dtype:
        raise RuntimeError(f"cannot scatter {source.dtype} values into a {input.dtype} tensor")
    elif not index.numel():
        source = source.flatten()[:0].sum().to(source.dtype)
    elif source.shape != index.shape:
        have, need = source.shape or (1,), index.shape or (1,)
        if len(have) != len(need) or any(map(operator.lt, have, need)):
            raise RuntimeError(f"src has shape {list(have)}, and must cover the index's shape {list(need)}")
        source = source.reshape(have)[tuple(map(slice, need))].reshape(index.shape)
    if not index.numel():
        index = beside(index, np.zeros((0,) * (input.ndim or 1), np.int64))
    op = Scatter(dim, reduce).named("ScatterAddBackward0" if reduce == "add" else "ScatterBackward0")
    return op, input, index, source


def _rows(input: Tensor, dim: int, index: Tensor, error: type[Exception]) -> list[Tensor | None]:
    """The indices that take whole slices along one dimension."""
    dim = wrap_dim(dim, input.ndim)
    if array_of(index, "the index").ndim > 1:
        raise IndexError(f"the index must be a vector, but has shape {list(index.shape)}")
    if index._device is not input._device:
        raise RuntimeError(f"the index is on {index.device}, but the tensor is on {input.device}")
    _check_range(index, input.shape[dim], dim, error)
    return [*[None] * dim, index if index.ndim else index[None]]


def index_select(input: Tensor, dim: int, index: Tensor, *, out: Tensor | None = None) -> Tensor:
    if not array_of(input).ndim:
        return into(out, index_select(input[None], dim, index).reshape(()))
    error = IndexError if wrap_dim(dim, input.ndim) == 0 else RuntimeError  # as PyTorch's two kernels do
    return into(
        out, _tensor.apply(Index().named("IndexSelectBackward0"), input, *_rows(input, dim, index, error))
    )


def index_add_(input: Tensor, dim: int, index: Tensor, source: Tensor, *, alpha: float = 1) -> Tensor:
    return _put_rows(IndexPut(accumulate=True), input, dim, index, source if alpha == 1 else source * alpha)


def index_copy_(input: Tensor, dim: int, index: Tensor, source: Tensor) -> Tensor:
    return _put_rows(IndexPut(), input, dim, index, source)


def _put_rows(op: IndexPut, input: Tensor, dim: int, index: Tensor, source: Tensor) -> Tensor:
    target = input if input.ndim else input[None]
    rows = _rows(target, dim, index, IndexError)
    expected = list(target.shape)
    expected[dim] = index.numel()
    if list(source.shape or (1,)) != expected or source.dtype is not input.dtype:
        raise RuntimeError(
            f"the source must be {input.dtype} {expected}, but it is {source.dtype} {list(source.shape)}"
        )
    apply_inplace(op, target, source, *rows)
    return input


def index_fill_(input: Tensor, dim: int, index: Tensor, value: Operand) -> Tensor:
    target = input if input.ndim else input[None]
    index = _from_start(index, target.size(dim))
    rows = _rows(target, dim, index.unique() if index.ndim == 1 else index, IndexError)
    apply_inplace(IndexPut(), target, _one_value(input, value), *rows)
    return input


def index_put_(input: Tensor, indices: Sequence[Tensor], values: Tensor, accumulate: bool = False) -> Tensor:
    if values.dtype is not input.dtype:
        raise RuntimeError(f"cannot put {values.dtype} values into a {input.dtype} tensor")
    return apply_inplace(IndexPut(accumulate), input, values, *indices)


def index_add(
    input: Tensor, dim: int, index: Tensor, source: Tensor, *, alpha: float = 1, out: Tensor | None = None
) -> Tensor:
    return into(
        out, index_add_(input.clone(memory_format=contiguous_format), dim, index, source, alpha=alpha)
    )


def index_copy(
    input: Tensor, dim: int, index: Tensor, source: Tensor, *, out: Tensor | None = None
) -> Tensor:
    return into(out, index_copy_(input.clone(memory_format=contiguous_format), dim, index, source))


def index_fill(input: Tensor, dim: int, index: Tensor, value: Operand) -> Tensor:
    return index_fill_(input.clone(), dim, index, value)


def index_put(input: Tensor, indices: Sequence[Tensor], values: Tensor, accumulate: bool = False) -> Tensor:
    return index_put_(input.clone(), indices, values, accumulate)
