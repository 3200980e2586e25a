"""Other shapes and orders for the same memory. Writing to a view writes to the tensor it came from."""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Unpack

from minitorch import _dtype, _tensor, _views
from minitorch._functions.spelling import NumpyNames, _dim_or_axis, _required
from minitorch._graph import Shape
from minitorch._operands import array_of
from minitorch._ops import views as ops
from minitorch._shape import Dims, as_ints, broadcast_shapes, wrap_dim, wrap_dims
from minitorch._unsupported import unsupported

if TYPE_CHECKING:
    from minitorch._tensor import Tensor

__all__ = [
    "broadcast_tensors", "broadcast_to", "chunk", "diagonal", "flatten", "moveaxis", "movedim", "narrow",
    "permute", "ravel", "reshape", "select", "split", "squeeze", "swapaxes", "swapdims", "t",
    "tensor_split", "transpose", "unbind", "unflatten", "unsqueeze",
]  # fmt: skip


def view(input: Tensor, *shape: Dims, size: Sequence[int] | None = None) -> Tensor:
    """The same elements in another shape. One size may be -1, to be worked out from the others."""
    if shape and isinstance(shape[0], _dtype.dtype):
        raise unsupported("view(dtype)")
    return _tensor.apply(ops.View(_completed(as_ints(shape, size), input._array.shape)), input)


def view_as(input: Tensor, other: Tensor) -> Tensor:
    return _tensor.apply(ops.View(_completed(array_of(other).shape, input._array.shape)), input)


def reshape(input: Tensor, *sizes: Dims, shape: Sequence[int] | None = None) -> Tensor:
    """Like `view`, but it copies if the memory cannot be read in the new shape."""
    return _reshaped(input, _completed(as_ints(sizes, shape), array_of(input).shape))


def reshape_as(input: Tensor, other: Tensor) -> Tensor:
    return reshape(input, other.shape)


def _reshaped(input: Tensor, shape: Shape) -> Tensor:
    if ops.can_view(input._array, shape):
        return _tensor.apply(ops.View(shape), input)
    return _tensor.apply(ops.Reshape(shape), input)


def _completed(shape: Shape, old: Shape) -> Shape:
    count, known = math.prod(old), math.prod([size for size in shape if size != -1])
    if shape.count(-1) > 1 or min(shape, default=0) < -1:
        raise RuntimeError(f"{list(shape)} is not a shape: one size may be -1, and no other may be negative")
    if -1 in shape and known and count % known == 0:
        return tuple([count // known if size == -1 else size for size in shape])
    if -1 in shape or known != count:
        raise RuntimeError(f"the {count} elements of shape {list(old)} do not make the shape {list(shape)}")
    return shape


def flatten(input: Tensor, start_dim: int = 0, end_dim: int = -1) -> Tensor:
    shape = array_of(input).shape
    start, end = wrap_dim(start_dim, len(shape)), wrap_dim(end_dim, len(shape))
    if start > end:
        raise RuntimeError(f"start_dim={start_dim} comes after end_dim={end_dim} in the shape {list(shape)}")
    if shape and start == end:
        return input
    return _reshaped(input, (*shape[:start], math.prod(shape[start : end + 1]), *shape[end + 1 :]))


def ravel(input: Tensor) -> Tensor:
    return view(input.contiguous(), input.numel())


def unflatten(input: Tensor, dim: int, sizes: Sequence[int]) -> Tensor:
    shape, dim = array_of(input).shape, wrap_dim(dim, input.ndim)
    if not sizes or not shape:
        raise RuntimeError("unflatten needs a tensor that has dimensions, and at least one size")
    parts = _completed(as_ints(sizes), shape[dim : dim + 1])
    return _tensor.apply(ops.View((*shape[:dim], *parts, *shape[dim + 1 :])), input)


def squeeze(input: Tensor, *dims: Dims, dim: Dims | None = None, **numpy_names: Unpack[NumpyNames]) -> Tensor:
    """Drop the dimensions of size 1: all of them, or those among the ones named."""
    shape, dim = array_of(input).shape, _dim_or_axis(as_ints(dims) if dims else dim, numpy_names)
    named = range(len(shape)) if dim is None else wrap_dims(dim, len(shape))
    op = ops.View(tuple(size for each, size in enumerate(shape) if size != 1 or each not in named))
    return _tensor.apply(
        op.named(f"SqueezeBackward{0 if dim is None else 1 if len(named) == 1 else 2}"), input
    )


def unsqueeze(input: Tensor, dim: int | None = None, **numpy_names: Unpack[NumpyNames]) -> Tensor:
    shape = array_of(input).shape
    dim = wrap_dim(_required(_dim_or_axis(dim, numpy_names)), len(shape) + 1)
    return _tensor.apply(ops.View((*shape[:dim], 1, *shape[dim:])).named("UnsqueezeBackward0"), input)


def permute(input: Tensor, *order: Dims, dims: Sequence[int] | None = None) -> Tensor:
    dims = as_ints(order, dims)
    if len(dims) != array_of(input).ndim:
        raise RuntimeError(f"{list(dims)} must name each dimension of the shape {list(input.shape)} once")
    return _tensor.apply(ops.Permute(wrap_dims(dims, len(dims))), input)


def transpose(input: Tensor, dim0: int, dim1: int) -> Tensor:
    ndim = array_of(input).ndim
    dim0, dim1 = wrap_dim(dim0, ndim), wrap_dim(dim1, ndim)
    order = [dim1 if dim == dim0 else dim0 if dim == dim1 else dim for dim in range(ndim)]
    return _tensor.apply(ops.Permute(order).named("TransposeBackward0"), input)


def t(input: Tensor) -> Tensor:
    if array_of(input).ndim > 2:
        raise RuntimeError(
            f"t() is for matrices; for the shape {list(input.shape)}, use transpose(dim0, dim1)"
        )
    return _tensor.apply(ops.Permute(range(input.ndim)[::-1]).named("TBackward0"), input)


def movedim(input: Tensor, source: Dims, destination: Dims) -> Tensor:
    sources, destinations = wrap_dims(source, input.ndim), wrap_dims(destination, input.ndim)
    if len(sources) != len(destinations):
        raise RuntimeError(f"the dimensions {source} need one destination each, but got {destination}")
    order = [dim for dim in range(input.ndim) if dim not in sources]
    for place, dim in sorted(zip(destinations, sources, strict=True)):
        order.insert(place, dim)
    return _tensor.apply(ops.Permute(order[: input.ndim]), input)


def expand(input: Tensor, *sizes: Dims, size: Sequence[int] | None = None) -> Tensor:
    """Repeat dimensions of size 1, without copying. A size of -1 leaves its dimension as it is."""
    shape, old = list(as_ints(sizes, size)), array_of(input).shape
    problem = f"cannot expand {list(old)} to {shape}"
    if len(shape) < len(old):
        raise RuntimeError(f"{problem}: there are too few sizes")
    for dim, old_size in enumerate(old, len(shape) - len(old)):
        if shape[dim] == -1:
            shape[dim] = old_size
        elif old_size not in (1, shape[dim]):
            raise RuntimeError(
                f"{problem}: dimension {dim} has size {old_size}, and only a size of 1 can grow"
            )
    if min(shape, default=0) < 0:
        raise RuntimeError(f"{problem}: a new size cannot be negative")
    return _tensor.apply(ops.Expand(tuple(shape)), input)


def expand_as(input: Tensor, other: Tensor) -> Tensor:
    return expand(input, other.shape)


def broadcast_tensors(*tensors: Tensor) -> tuple[Tensor, ...]:
    shape = broadcast_shapes(*(array_of(tensor).shape for tensor in tensors))
    return tuple(tensor if tensor.shape == shape else expand(tensor, shape) for tensor in tensors)


def _sized_dim(input: Tensor, dim: int) -> tuple[int, int]:
    if not array_of(input).ndim:
        raise RuntimeError("a 0-d tensor has no dimension to cut")
    dim = wrap_dim(dim, input._array.ndim)
    return dim, input._array.shape[dim]


def narrow(input: Tensor, dim: int, start: int, length: int) -> Tensor:
    (dim, size), start = _sized_dim(input, dim), operator.index(start)
    if not -size <= start <= size:
        raise IndexError(f"cannot start at {start} in dimension {dim}, which has size {size}")
    start += size if start < 0 else 0
    if not 0 <= length <= size - start:
        raise RuntimeError(f"cannot take {length} elements from {start} on: dimension {dim} has size {size}")
    return _tensor.apply(ops.Slice([*[slice(None)] * dim, slice(start, start + length)]), input)


def select(input: Tensor, dim: int, index: int) -> Tensor:
    return input[(*[slice(None)] * wrap_dim(dim, input.ndim), operator.index(index))]


def split(tensor: Tensor, split_size_or_sections: Dims, dim: int = 0) -> tuple[Tensor, ...]:
    """Pieces of one size, of which the last may be smaller; or pieces of the sizes listed."""
    dim, total = _sized_dim(tensor, dim)
    if isinstance(split_size_or_sections, Sequence):
        op = ops.Split(as_ints(split_size_or_sections), dim).named("SplitWithSizesBackward0")
    else:
        size = operator.index(split_size_or_sections)
        if size < (1 if total else 0):
            raise RuntimeError(f"cannot split dimension {dim}, of size {total}, into pieces of size {size}")
        op = ops.Split([min(size, total - start) for start in range(0, total, size or 1)] or [0], dim)
    if sum(op.sizes) != total or min(op.sizes, default=0) < 0:
        raise RuntimeError(
            f"pieces of sizes {list(op.sizes)} do not make up dimension {dim}, of size {total}"
        )
    return _tensor.apply_many(op, tensor)


def split_method(input: Tensor, split_size: Dims, dim: int = 0) -> tuple[Tensor, ...]:
    """`Tensor.split`, whose keyword differs from the function's."""
    return split(input, split_size, dim)


def chunk(input: Tensor, chunks: int, dim: int = 0, **numpy_names: Unpack[NumpyNames]) -> tuple[Tensor, ...]:
    """At most `chunks` pieces of equal size, of which the last may be smaller."""
    if chunks < 1:
        raise RuntimeError(f"the number of chunks must be at least 1, not {chunks}")
    dim, total = _sized_dim(input, _dim_or_axis(dim, numpy_names))
    size = math.ceil(total / chunks)
    sizes = [min(size, total - start) for start in range(0, total, size)] if total else [0] * chunks
    return _tensor.apply_many(ops.Split(sizes, dim), input)


def tensor_split(input: Tensor, indices_or_sections: Dims | Tensor, dim: int = 0) -> tuple[Tensor, ...]:
    """Exactly so many pieces, as equal as can be; or pieces cut at the indices listed."""
    dim, total = _sized_dim(input, dim)
    if isinstance(indices_or_sections, _tensor.Tensor):
        return tensor_split(input, indices_or_sections.tolist(), dim)
    if isinstance(indices_or_sections, Sequence):
        cuts = list(indices_or_sections)
    elif (count := operator.index(indices_or_sections)) > 0:
        cuts = [piece * (total // count) + min(piece, total % count) for piece in range(1, count)]
    else:
        raise RuntimeError(f"the number of pieces must be at least 1, not {count}")
    return tuple(input[(*[slice(None)] * dim, slice(*ends))] for ends in itertools.pairwise([0, *cuts, None]))


def unbind(input: Tensor, dim: int = 0) -> tuple[Tensor, ...]:
    if not array_of(input).ndim:
        raise IndexError("a 0-d tensor has no dimension to unbind")
    return _tensor.apply_many(ops.Unbind(wrap_dim(dim, input.ndim)), input)


def diagonal(input: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Tensor:
    return _tensor.apply(ops.Diagonal(offset, *wrap_dims((dim1, dim2), array_of(input).ndim)), input)


def unfold(input: Tensor, dimension: int, size: int, step: int) -> Tensor:
    if not input.ndim:
        return unfold(view(input, 1), dimension, size, step)[0]
    dim, total = _sized_dim(input, dimension)
    if not 0 <= size <= total or step < 1:
        raise RuntimeError(f"cannot slide a window of {size} in steps of {step} along a size of {total}")
    return _tensor.apply(ops.Unfold(dim, size, step), input)


def squeeze_(input: Tensor, *dims: Any, dim: Dims | None = None) -> Tensor:
    return _views.become(input, squeeze(input, *dims, dim=dim))


def unsqueeze_(input: Tensor, dim: int) -> Tensor:
    return _views.become(input, unsqueeze(input, dim))


def transpose_(input: Tensor, dim0: int, dim1: int) -> Tensor:
    return _views.become(input, transpose(input, dim0, dim1))


def t_(input: Tensor) -> Tensor:
    return _views.become(input, t(input))


broadcast_to = expand
moveaxis = movedim
swapaxes = swapdims = transpose
