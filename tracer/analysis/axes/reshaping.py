"""The axes after a view or a reshape.

The elements keep their order, so a new axis covers a range of strides: [2,3,4] → [6,4] merges the first two.
That leaves open only where an axis of size 1 goes, which the source often settles.
"""

import bisect
import itertools
import math
import operator
import re
from collections.abc import Sequence

from tracer.analysis.axes.axis import Axis, Layout, merged, new_axes
from tracer.analysis.axes.op_call import OpCall
from tracer.analysis.axes.sizes import UNKNOWN, Size, Sizes
from tracer.trace.values import Shape

_HEAD_SIZE = re.compile(r"head_(dim|size)$|^(d|dim)_head$")


def reshape(op: OpCall, shape: Shape) -> Layout:
    sizes = op.sizes(len(shape))
    axes = _regrouped(op, op.first, sizes, shape)
    is_split = len(shape) > 2 and bool(op.first) and op.first[-1].size == shape[-2] * shape[-1]
    is_new = is_split and sizes[-2].number == -1 and axes[-2] not in op.first
    if is_new and _HEAD_SIZE.search(sizes[-1].name or ""):
        axes[-2].imply("heads")  # `view(B, T, -1, head_dim)`
    return axes


def flatten(op: OpCall, shape: Shape) -> Layout | None:
    axes, lost = op.first, len(op.first) - len(shape)
    if op.name == "unflatten":
        if not (dims := op.dims(0)):
            return None
        start, end = dims[0], dims[0] + 1 - lost
        sizes = op.sizes(end - start, place=1, is_spread=False)
        return (
            *axes[:start],
            *_regrouped(op, axes[start : start + 1], sizes, shape[start:end]),
            *axes[start + 1 :],
        )
    before = tuple([axis.size for axis in axes])
    starts = op.dims(0, "start_dim") or [
        n for n in range(len(shape)) if before[:n] == shape[:n] and before[n + lost + 1 :] == shape[n + 1 :]
    ]
    if len(starts) != 1 or lost < 0:
        return _regrouped(op, axes, [UNKNOWN] * len(shape), shape)
    return (*axes[: starts[0]], merged(axes[starts[0] : starts[0] + lost + 1]), *axes[starts[0] + lost + 1 :])


def _regrouped(op: OpCall, axes: Layout, sizes: Sizes, shape: Shape) -> Layout:
    if not math.prod(shape) or math.prod(shape) != math.prod(axis.size for axis in axes):
        return new_axes(shape)  # it is empty, or a view of another dtype
    sizes = [size if size.number in (None, -1, n) else UNKNOWN for size, n in zip(sizes, shape, strict=True)]
    factors = [factor for axis in axes if not axis.is_inserted for factor in axis.factors]
    starts, edges = _edges([each.size for each in factors]), _edges(shape)
    wanted = [list(size.axis.factors) if size.axis else [] for size in sizes]
    groups: list[list[int]] = [[] for _ in shape]  # the factors that each new axis holds whole
    unclaimed: dict[int, list[int]] = {}  # for each other factor, the new axes that have room for it
    for index, axis in enumerate(factors):
        start = starts[index]
        homes = [n for n in range(len(shape)) if edges[n] <= start and start * axis.size <= edges[n + 1]]
        if claims := [n for n in homes if axis in wanted[n]]:
            wanted[claims[0]].remove(axis)
            groups[claims[0]].append(index)
        else:
            unclaimed[index] = homes
    for index, homes in unclaimed.items():
        axis, start = factors[index], starts[index]
        if any(axis in each for each in wanted):
            op.displaced += (axis,) * (axis.size > 1)
            continue
        if len(homes) > 1:
            ones = [n for n in unclaimed if starts[n] == start and factors[n].size == 1]
            homes = _home_of_one(ones.index(index), len(ones), homes, sizes, shape)
        for home in homes:
            bisect.insort(groups[home], index)
    result = []
    spelled: dict[Axis | None, Axis] = {axis.identity: axis for axis in reversed(axes)}
    for size, number, group in zip(sizes, shape, groups, strict=True):
        members = [factors[index] for index in group]
        whole = merged(members) if members and math.prod([each.size for each in members]) == number else None
        whole = spelled.get(whole, whole)
        if size.axis and whole and set(whole.factors) == set(size.axis.factors):
            size = Size(whole, size.name, size.number)  # `T * B` may be written for B*T
        result.append(op.axis(Size(size.axis, size.name) if size.number == -1 else size, number, whole))
    return tuple(result)


def _home_of_one(place: int, count: int, homes: list[int], sizes: Sizes, shape: Shape) -> list[int]:
    """Where one of so many neighbouring axes of size 1 must go, among the new axes that touch them."""
    free = [n for n in homes if sizes[n].axis is None and sizes[n] != Size(number=1)]
    candidates = [n for n in free if shape[n] == 1] or free
    if len(candidates) == count > 1 and shape[candidates[0]] == 1:
        return [candidates[place]]
    return candidates if len(candidates) == 1 else []


def _edges(shape: Sequence[int]) -> list[int]:
    """The product of the sizes before each axis, and of all."""
    return [1, *itertools.accumulate(shape, operator.mul)]
