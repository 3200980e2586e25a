"""The axes after an einsum or an einops call, whose pattern names them."""

import math
import re
from collections.abc import Mapping

from tracer.analysis.axes.axis import Axis, Layout, broadcast, inserted, merged
from tracer.analysis.axes.op_call import OpCall
from tracer.analysis.dataflow.equations import ELLIPSIS, equation, pattern_of, spread
from tracer.analysis.events import whole_number
from tracer.trace.values import Shape

_GROUP = re.compile(r"\([^()]*\)|\.\.\.|\w+")
_NAME = re.compile(r"\.\.\.|\w+")


def einsum(op: OpCall, shape: Shape) -> Layout | None:
    """A letter names an axis in the result, but elsewhere only one that has no better name."""
    found = equation(op.event)
    if found is None or len(found.output) != len(shape):
        return None
    met: dict[str, list[Layout]] = {}
    for names, axes in zip(found.inputs, op.operands, strict=True):
        for name, axis in zip(names, axes, strict=True):
            if not axis.identity.names and not axis.identity.parts:
                _spelled(op, axis, name)
            met.setdefault(name, []).append((axis,))
    result = [broadcast(met[name], [size])[0] for name, size in zip(found.output, shape, strict=True)]
    pairs, call = zip(result, found.output, strict=True), op.variables.scope.step
    return tuple([axis.spelled(name, call) if name.isidentifier() else axis for axis, name in pairs])


def einops(op: OpCall, shape: Shape) -> Layout | None:
    sizes = {each.name: whole_number(each.value) for each in op.event.args if each.name}
    return rearranged(op, pattern_of(op.event), sizes, shape)


def rearranged(op: OpCall, pattern: str, given: Mapping[str, int | None], shape: Shape) -> Layout | None:
    """For `rearrange`, `reduce` and `repeat`. `given` has the sizes from the keyword arguments."""
    left, _, right = pattern.partition("->")
    count = len(op.first) - len(_GROUP.findall(left)) + 1  # of the axes that `...` stands for
    before, after = _groups(left, count), _groups(right, count)
    if len(op.operands) != 1 or (len(before), len(after)) != (len(op.first), len(shape)):
        return None
    sizes = {name: size for name, size in given.items() if size}
    sides = [*zip(before, [axis.size for axis in op.first], strict=True), *zip(after, shape, strict=True)]
    for group, total in sides * 2:
        sizes |= {name: int(name) for name in group if name.isdecimal()}
        missing, known = [n for n in group if n not in sizes], math.prod(sizes.get(n, 1) for n in group)
        if len(missing) == 1 and known:
            sizes[missing[0]] = total // known
    if any(name not in sizes for group, _ in sides for name in group):
        return None
    axes: dict[str, Axis] = {}
    for group, axis in zip(before, op.first, strict=True):
        if len(group) > 1 and all(map(str.isidentifier, group)):
            op.spelled(axis, "*".join(group))
        parts = (axis,) if len(group) == 1 else axis.factors
        if [part.size for part in parts] != [sizes[name] for name in group]:
            parts = tuple([Axis(sizes[name]) for name in group])
        axes |= {n: _spelled(op, part, n) for n, part in zip(group, parts, strict=True) if not n.isdecimal()}
    result = []
    for group in after:
        members = [axes.get(name) or _spelled(op, Axis(sizes[name]), name) for name in group]
        axis = merged(members) if members else inserted()
        if len(group) > 1 and all(map(str.isidentifier, group)):
            axis = axis.spelled("*".join(group), op.variables.scope.step)
        result.append(axis)
    return tuple(result)


def _groups(side: str, count: int) -> list[list[str]]:
    """`b (h d) 1` gives [b], [h, d] and []."""
    groups = []
    for text in _GROUP.findall(side):
        names = spread([name for name in _NAME.findall(text) if name != "1"], count)
        groups += [[name] for name in names] if text == ELLIPSIS else [names]
    return groups


def _spelled(op: OpCall, axis: Axis, name: str) -> Axis:
    return op.spelled(axis, name) if name.isidentifier() and name != "_" else axis
