"""The axes after `x[key]`. PyTorch does not show the key, so it is read from the source first."""

import ast
from typing import Literal, NamedTuple

from tracer.analysis.axes.axis import Axis, Layout, broadcast, inserted
from tracer.analysis.axes.op_call import OpCall
from tracer.analysis.axes.sizes import UNKNOWN, Size
from tracer.analysis.events import argument
from tracer.trace.values import GroupValue, PlainValue, Shape, TensorValue, Value

Kind = Literal["whole", "slice", "new", "rest", "number", "indices"]


class _Entry(NamedTuple):
    kind: Kind
    size: Size = UNKNOWN  # of a slice from the start: `:T`
    tensor: TensorValue | None = None


def index(op: OpCall, shape: Shape) -> Layout | None:
    key = _written_key(op) or _recorded_key(op)
    if not key:
        return None
    used = sum(_axes_taken(entry) for entry in key)
    rest = next((n for n, entry in enumerate(key) if entry.kind == "rest"), len(key))
    key[rest : rest + 1] = [_Entry("whole")] * (len(op.first) - used)
    kept: list[tuple[_Entry, Axis]] = []
    places, taken = [], 0  # where the index tensors and lists stand among the kept axes
    for entry in key:
        if entry.kind == "indices":
            places.append(len(kept))
        elif entry.kind != "number" and (entry.kind == "new" or taken < len(op.first)):
            kept.append((entry, inserted() if entry.kind == "new" else op.first[taken]))
        taken += _axes_taken(entry)
    count = len(shape) - len(kept)
    if taken != len(op.first) or count < 0 or bool(count) != bool(places):
        return None
    start = places[0] if len(set(places)) == 1 else 0  # indices that stand apart come first
    sizes = shape[:start] + shape[start + count :]
    axes = [_sliced(op, entry, axis, size) for (entry, axis), size in zip(kept, sizes, strict=True)]
    indices = [op.axes_of(entry.tensor) for entry in key if entry.tensor and entry.tensor.dtype != "bool"]
    return (*axes[:start], *broadcast(indices, shape[start : start + count]), *axes[start:])


def _sliced(op: OpCall, entry: _Entry, axis: Axis, size: int) -> Axis:
    if entry.kind != "slice":
        return axis
    is_literal = entry.size.number is not None and entry.size == Size(number=entry.size.number)
    is_whole = axis.size == size and not is_literal  # as `-limit:` may be, but never `:2`
    return op.axis(
        entry.size if entry.size.number == size else UNKNOWN, size, axis if is_whole else axis.resized(size)
    )


def _axes_taken(entry: _Entry) -> int:
    if entry.tensor and entry.tensor.dtype == "bool":
        return len(entry.tensor.shape or ())
    return entry.kind not in ("new", "rest")


def _written_key(op: OpCall) -> list[_Entry] | None:
    if not isinstance(op.source, ast.Subscript):
        return None
    whole = op.source.slice
    nodes = whole.elts if isinstance(whole, ast.Tuple) else [whole]
    entries = [_written_entry(node, op) for node in nodes]
    # What is left are tensors, which the op has in their order; else numbers.
    left, tensors = entries.count(None), [tensor for tensor in op.tensors[1:] if tensor.shape]
    if left and tensors:
        others = [_Entry("indices", tensor=tensor) for tensor in tensors]
    else:
        others = [_Entry("number")] * left * (len(nodes) > 1)  # a single variable may hold a whole key
    if len(others) != left or any(isinstance(node, ast.Starred) for node in nodes):
        return None
    return [entry or others.pop(0) for entry in entries]


def _written_entry(node: ast.expr, op: OpCall) -> _Entry | None:
    match node:
        case ast.Slice(None, None, None):
            return _Entry("whole")
        case ast.Slice(None | ast.Constant(0), ast.expr() as end, None):
            return _Entry("slice", op.variables.size(end))
        case ast.Slice():
            return _Entry("slice")
        case ast.Constant(None):
            return _Entry("new")
        case ast.Constant(value) if value is ...:
            return _Entry("rest")
        case ast.List() | ast.Tuple():
            return _Entry("indices")
    if isinstance(variable := op.variables.value(node), PlainValue) and variable.type == "slice":
        return _Entry("slice")
    return None if op.variables.size(node).number is None else _Entry("number")


def _recorded_key(op: OpCall) -> list[_Entry] | None:
    key = argument(op.event, "key")
    if key is None:
        return None
    values = key.items if isinstance(key, GroupValue) and key.type == "tuple" else (key,)
    return list(map(_recorded_entry, values))


def _recorded_entry(value: Value) -> _Entry:
    if isinstance(value, TensorValue):
        return _Entry("indices", tensor=value) if value.shape else _Entry("number")
    kinds: dict[str, Kind] = {"NoneType": "new", "ellipsis": "rest", "int": "number", "slice": "slice"}
    is_whole = getattr(value, "text", None) == ":"
    return _Entry("whole" if is_whole else kinds.get(getattr(value, "type", ""), "indices"))
