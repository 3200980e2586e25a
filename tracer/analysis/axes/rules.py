"""For each shape rule of the table of ops: the axes of a result, from the operands' axes.

A rule may give None, or axes that do not fit the recorded shape. The result then gets new, unnamed ones.
"""

import ast
from collections.abc import Callable

from tracer.analysis.axes import indexing, patterns, reshaping
from tracer.analysis.axes.axis import IMAGE_ROLES, Axis, Layout, Role, broadcast, inserted, new_axes
from tracer.analysis.axes.op_call import OpCall
from tracer.analysis.axes.sizes import UNKNOWN, Size
from tracer.analysis.dataflow.attention import attention_operands
from tracer.analysis.events import argument, whole_number
from tracer.analysis.ops import ShapeRule
from tracer.trace.values import Shape

Rule = Callable[[OpCall, Shape], Layout | None]


def _same(op: OpCall, shape: Shape) -> Layout:
    return op.first


def _elementwise(op: OpCall, shape: Shape) -> Layout:
    return broadcast(op.operands, shape)


def _reduction(op: OpCall, shape: Shape) -> Layout | None:
    dims = op.dims(1 if op.name.endswith("norm") else 0)
    if dims is None or len(op.tensors) > 1:
        return broadcast(op.operands, shape) if op.name in ("max", "min") else None
    if len(shape) == len(op.first):
        return tuple([inserted() if place in dims else axis for place, axis in enumerate(op.first)])
    return tuple([axis for place, axis in enumerate(op.first) if place not in dims])


def _resize(op: OpCall, shape: Shape) -> Layout | None:
    """The axes stay in their places. One that is cut or extended is another axis, even at the same size."""
    if len(shape) != len(op.first):
        return None
    place = {"narrow": 0, "index_select": 0, "glu": 0}.get(op.name, 1)
    dims = (
        [] if op.name == "pad" else op.dims(place) or [len(shape) - 1] * (op.name in ("topk", "multinomial"))
    )
    if op.name == "index_select" and dims and len(op.operands) == 2:
        return (*op.first[: dims[0]], *op.operands[1], *op.first[dims[0] + 1 :])
    pairs = enumerate(zip(op.first, shape, strict=True))
    return tuple(
        [axis.resized(size) if n in dims or axis.size != size else axis for n, (axis, size) in pairs]
    )


def _gather(op: OpCall, shape: Shape) -> Layout:
    return op.operands[-1]


# ---- Layers


def imply(axes: Layout, roles: tuple[Role, ...]) -> None:
    """Lined up from the right, since a layer may also take a sample without a batch.

    An axis that stands in two places, as in a grid that was made from one vector, gets neither's role.
    """
    if len(roles) - len(axes) in (0, 1):
        for axis, role in zip(reversed(axes), reversed(roles), strict=False):
            if sum(each.identity is axis.identity for each in axes) == 1:
                axis.imply(role)


def _channels(op: OpCall, shape: Shape) -> Layout:
    imply(op.first[:1], ("batch",))
    if len(shape) > 2:
        imply(op.first[1:2], ("channels",))
    return op.first


def _window(op: OpCall, shape: Shape) -> Layout | None:
    """A convolution or a pooling. A spatial axis goes on only if every position keeps its place."""
    count = int(op.name.removesuffix("_with_indices")[-2])
    if not count < len(op.first) == len(shape):
        return None
    imply(op.first, ("batch", "channels", *IMAGE_ROLES[count]))
    *batch, channels = op.first[:-count]
    is_convolution = op.name.startswith("conv")
    strides = op.numbers(2 if is_convolution else 1, "stride") or [int(is_convolution)]
    is_dense = "adaptive" not in op.name and set(strides) == {1}
    sizes = op.sizes(count, is_spread=False) if "adaptive" in op.name else [UNKNOWN] * count
    spatial = [
        axis if is_dense and axis.size == number else op.axis(size, number, Axis(number, role))
        for axis, size, number, role in zip(
            op.first[-count:], sizes, shape[-count:], IMAGE_ROLES[count], strict=True
        )
    ]
    return (*batch, Axis(shape[-count - 1], "channels") if is_convolution else channels, *spatial)


def _adaptive(op: OpCall, shape: Shape) -> Layout | None:
    if op.name != "interpolate":
        return _window(op, shape)
    roles = IMAGE_ROLES.get(len(shape) - 2, ())
    imply(op.first, ("batch", "channels", *roles))
    sizes = op.sizes(len(roles), is_spread=False)
    spatial = zip(sizes, shape[2:], roles, strict=False)
    return (*op.first[:2], *[op.axis(size, number, Axis(number, role)) for size, number, role in spatial])


def _linear(op: OpCall, shape: Shape) -> Layout:
    weight = op.operands[1] if op.name == "linear" and len(op.operands) > 1 else ()
    return op.first[:-1] + (weight[:-1] if weight else new_axes(shape[-1:]))


def _embedding(op: OpCall, shape: Shape) -> Layout:
    pairs = zip(op.tensors, op.operands, strict=True)
    indices = next((axes for tensor, axes in pairs if "int" in tensor.dtype), ())
    table = next((axes for axes in op.operands if axes is not indices), ())
    return indices + (table[-1:] or new_axes(shape[-1:]))


def _attention(op: OpCall, shape: Shape) -> Layout:
    query, key, value = map(op.axes_of, attention_operands(op.event))
    if len(shape) == 4:
        imply(query[:1], ("batch",))
    written = op.written(0)[:2]
    is_key = len(written) == 2 and ast.dump(written[0]) == ast.dump(written[1])
    return query[:-1] + (key if is_key else value)[-1:]


def _multi_head(op: OpCall, shape: Shape) -> Layout | None:
    """For the output, and then for the weights: [batch, perhaps heads, queries, keys]."""
    (query, key, *_), is_batch_first = op.operands, op.name.startswith("native")
    place = int(is_batch_first and len(query) == 3)
    for axes in (query, key):
        imply(axes[1::-1] if len(axes) == 3 and not place else axes[:-1], ("batch", "length"))
    if not op.results_done:
        return query
    batch = (query[1 - place],) if len(query) == 3 else ()
    return (*batch, *new_axes(shape[len(batch) : -2]), query[place], key[place])


# ---- Products


def _product(op: OpCall, shape: Shape) -> Layout:
    """Also for `addmm`, which takes what it adds first. PyTorch lists the operand of `x @ x` once."""
    left, right = (op.operands * 2)[-2:]
    own = left[-2:-1] + (right[-1:] if len(right) > 1 else ())
    return broadcast([left[:-2], right[:-2]], shape[: len(shape) - len(own)]) + own


def _outer(op: OpCall, shape: Shape) -> Layout:
    return op.first + op.operands[-1]


# ---- Layout


def _join(op: OpCall, shape: Shape) -> Layout | None:
    dims = op.dims(0, rank=len(shape))
    if dims is None and (argument(op.event, "dim") or not shape):
        return None
    dim, is_stack = dims[0] if dims else 0, op.name == "stack"  # PyTorch leaves out a default
    operands = [axes for axes in op.operands if len(axes) == len(shape) - is_stack]
    if not is_stack:
        operands = [axes for axes in operands if axes[dim].size]
    if len(operands) == 1 and not is_stack:
        return operands[0]
    others = list({axes[:dim] + axes[dim + (not is_stack) :]: None for axes in operands})
    rest = broadcast(others, shape[:dim] + shape[dim + 1 :])
    roles = set() if is_stack else {axes[dim].role for axes in operands}
    return (*rest[:dim], Axis(shape[dim], roles.pop() if len(roles) == 1 else None), *rest[dim:])


def _squeeze(op: OpCall, shape: Shape) -> Layout:
    dims = op.dims(0) or range(len(op.first))
    return tuple([axis for place, axis in enumerate(op.first) if axis.size != 1 or place not in dims])


def _unsqueeze(op: OpCall, shape: Shape) -> Layout | None:
    dims = op.dims(0, rank=len(shape))
    return dims and (*op.first[: dims[0]], inserted(), *op.first[dims[0] :]) or None


def _expand(op: OpCall, shape: Shape) -> Layout:
    """Also for `repeat`, whose numbers are the new sizes where the old ones are 1."""
    padded = [inserted() for _ in range(len(shape) - len(op.first))] + list(op.first)
    result = []
    for axis, size, number in zip(padded, op.sizes(len(shape)), shape, strict=False):
        is_free = axis.is_inserted or (size.axis and not axis.identity.names and not axis.role)
        if axis.size == 1 and (number > 1 or is_free):
            result.append(op.axis(size, number, axis if number == 1 else None))
        else:
            result.append(axis if axis.size == number else Axis(number))
    return tuple(result)


def _transpose(op: OpCall, shape: Shape) -> Layout | None:
    if op.name == "t":
        return op.first[::-1]
    first, second = op.dims(0, "dim0", "axis0"), op.dims(1, "dim1", "axis1")
    if not first or not second:
        return None
    axes = list(op.first)
    axes[first[0]], axes[second[0]] = axes[second[0]], axes[first[0]]
    return tuple(axes)


def _permute(op: OpCall, shape: Shape) -> Layout:
    return tuple([op.first[dim] for dim in op.dims(0, "dims") or ()])


def _movedim(op: OpCall, shape: Shape) -> Layout | None:
    sources, destinations = op.dims(0, "source"), op.dims(1, "destination")
    if not sources or not destinations:
        return None
    axes = [axis for place, axis in enumerate(op.first) if place not in sources]
    for destination, source in sorted(zip(destinations, sources, strict=False)):
        axes.insert(destination, op.first[source])
    return tuple(axes)


def _factory(op: OpCall, shape: Shape) -> Layout:
    if op.name in ("arange", "eye"):
        nodes = op.written(0)
        sizes = [op.variables.size(node) for node in nodes if not isinstance(node, ast.Starred)]
        if op.name == "arange":
            is_count = len(nodes) == 1 or (len(nodes) == 2 and sizes[:1] == [Size(number=0)])
            is_count = is_count and whole_number(argument(op.event, "step")) in (None, 1)
            sizes = sizes[-1:] * is_count
        sizes = (sizes * 2 + [UNKNOWN] * 2)[: len(shape)]
    else:
        sizes = op.sizes(len(shape), is_spread=not op.name.endswith("full"))
    return tuple(map(op.axis, sizes, shape))


RULES: dict[ShapeRule, Rule] = {
    "same": _same,
    "channels": _channels,
    "elementwise": _elementwise,
    "reduction": _reduction,
    "resize": _resize,
    "gather": _gather,
    "convolution": _window,
    "pooling": _window,
    "adaptive": _adaptive,
    "linear": _linear,
    "embedding": _embedding,
    "product": _product,
    "added product": _product,
    "outer": _outer,
    "einsum": patterns.einsum,
    "attention": _attention,
    "multi-head": _multi_head,
    "join": _join,
    "reshape": reshaping.reshape,
    "flatten": reshaping.flatten,
    "squeeze": _squeeze,
    "unsqueeze": _unsqueeze,
    "expand": _expand,
    "transpose": _transpose,
    "permute": _permute,
    "movedim": _movedim,
    "index": indexing.index,
    "pattern": patterns.einops,
    "factory": _factory,
}
