"""The batch axis, followed back through the flow from the loss."""

import itertools
import math
import operator
from collections.abc import Iterator
from typing import NamedTuple

from tracer.analysis.axes.axis import Axis
from tracer.analysis.events import argument, first_size, given, whole_number
from tracer.analysis.labels.formatting import shape_label
from tracer.analysis.ops import op_facts, op_name
from tracer.diagnoses.evidence import Evidence
from tracer.diagnoses.finding import Mistake
from tracer.diagnoses.registry import rule
from tracer.trace.events import Event
from tracer.trace.values import TensorValue

KEEPS_ORDER = (
    "view and reshape keep the elements in their order, and only cut them into new rows. They move no axis."
)
_MIXED = "Each sample's result then depends on the other samples of its batch, and on their order."


class _Visit(NamedTuple):
    op: Event
    result: TensorValue
    batch: Axis
    axis: int  # its place in the result


@rule("batch-axis", lesson=12)
def batch_axis(evidence: Evidence) -> Iterator[Mistake]:
    for backward in evidence.events.first_of_each_line(evidence.training.backward_passes):
        ops = evidence.lineage.behind(given(backward)[:1], only_graph=True)
        for visit in (each for start in _starts(ops, evidence) for each in _follow(start, evidence)):
            if op_name(visit.op) in ("softmax", "log_softmax"):
                yield from _softmax(visit, evidence)
            elif op_facts(visit.op).shape == "reshape" and _mixes(visit, evidence):
                yield _mixing_view(visit.op, visit.batch.size, evidence)
            elif _runs_along(visit.op, evidence) is visit.batch:
                yield wrong_way_round(visit.op, evidence)
        for op in ops:
            if (axis := _runs_along(op, evidence)) and axis.is_loaded:
                yield wrong_way_round(op, evidence)


def _starts(ops: list[Event], evidence: Evidence) -> Iterator[TensorValue]:
    """Predictions that have one row for each sample: the loss pairs them with rows of targets."""
    for op in ops:
        tensors = [tensor for tensor in given(op) if tensor.shape]
        if op.module is not None and not evidence.modules.is_a(op.module, "_Loss") or len(tensors) < 2:
            continue
        learning, targets = (
            [t for t in tensors[:2] if t.requires_grad is wanted] for wanted in (True, False)
        )
        if len(learning) != 1 or not (shape := learning[0].shape) or shape[0] < 2 or len(shape) > 2:
            continue
        is_classified = op_facts(op).shape == "classification" and len(shape) == 2
        entries = [
            link.tensor for link in evidence.lineage.path(learning[0]) if not link.tensor.requires_grad
        ]
        is_fed_so = any(len(each.shape or ()) > 1 and first_size(each) == shape[0] for each in entries)
        if first_size(targets[0]) == shape[0] and (is_classified or is_fed_so):
            yield learning[0]


def _follow(start: TensorValue, evidence: Evidence) -> Iterator[_Visit]:
    """The ops whose results have its first axis once. The walk goes on where that is merged with others."""
    lineage, axes, seen = evidence.lineage, evidence.axes, set()
    batch, pending = axes.of(start)[0].identity, [start]
    while pending:
        tensor = pending.pop()
        places = [place for place, axis in enumerate(axes.of(tensor)) if _holds(axis, batch)]
        if len(places) != 1 or (op := lineage.maker(tensor)) is None or op.step in seen or not given(op):
            continue
        seen.add(op.step)
        if axes.of(tensor)[places[0]].identity is batch:
            yield _Visit(op, tensor, batch, places[0])
        pending += lineage.flow.operands(op)


def _holds(axis: Axis, batch: Axis) -> bool:
    return set(axis.factors).issuperset(batch.factors)


def _softmax(visit: _Visit, evidence: Evidence) -> Iterator[Mistake]:
    shape, dim = visit.result.shape or (), whole_number(argument(visit.op, "dim"))
    is_column = math.prod(shape) == visit.batch.size
    if dim is not None and len(shape) > 1 and dim % len(shape) == visit.axis and visit.result.requires_grad:
        yield evidence.mistake(
            "note" if is_column else "warning",
            visit.op,
            f"{evidence.text.op(visit.op)} runs along dimension {visit.axis} of {shape_label(shape)}, which "
            f"holds the {visit.batch.size:,} samples of the batch.",
            f"A softmax makes the numbers along its dimension add up to 1. {_MIXED}",
            "Name the dimension of the classes or positions: usually dim=1, or dim=-1.",
        ).caused_at(evidence.places.of_settings(visit.op))


def _mixes(visit: _Visit, evidence: Evidence) -> bool:
    """Whether the samples' axis is cut out of the elements anew, though the operand has an axis for them."""
    operand, size = given(visit.op)[0], visit.batch.size
    if visit.batch in evidence.axes.displaced(visit.op):
        return True
    before, after = operand.shape or (), visit.result.shape or ()
    start, edges = math.prod(after[: visit.axis]), [1, *itertools.accumulate(before, operator.mul)]
    if size not in before or (start in edges and start * size in edges):
        return False
    if any(_holds(axis, visit.batch) for axis in evidence.axes.of(operand)):
        return False
    is_split = not any(start < edge < start * size for edge in edges)
    return not is_split or sorted(before) == sorted(after)


def _mixing_view(op: Event, size: int, evidence: Evidence) -> Mistake:
    before, after = (shape_label(t.shape) for t in (given(op)[0], op.result) if isinstance(t, TensorValue))
    return evidence.mistake(
        "warning",
        op,
        f"{evidence.text.op(op)} turns {before} into {after}, and so mixes the {size:,} samples of "
        "the batch.",
        KEEPS_ORDER,
        "Move the axes with transpose or permute first, and reshape after that.",
    )


def _runs_along(op: Event, evidence: Evidence) -> Axis | None:
    """For a recurrence or attention over a batch of sequences: the axis that it takes for their length."""
    if (
        op.kind != "call"
        or op.module is None
        or not evidence.modules.is_a(op.module, "RNNBase", "MultiheadAttention")
    ):
        return None
    axes = next(map(evidence.axes.of, given(op)), ())
    if len(axes) != 3 or min(axes[0].size, axes[1].size) < 2:
        return None
    return axes[evidence.modules.is_on(op, "batch_first")].identity


def wrong_way_round(call: Event, evidence: Evidence) -> Mistake:
    shape, is_first = given(call)[0].shape or (), evidence.modules.is_on(call, "batch_first")
    truth = f"{shape[is_first]:,} is the size of the batch"
    if shape[0] == shape[1]:
        truth = f"dimension {int(is_first)} holds the samples of the batch"
    return evidence.mistake(
        "warning",
        call,
        f"{evidence.text.module(call.module or 0)} has batch_first={is_first}, so it takes "
        f"{shape_label(shape)} for {shape[not is_first]:,} sequences of length {shape[is_first]:,}. "
        f"But {truth}.",
        f"It then runs across the samples instead of along each one. {_MIXED}",
        f"Make it with batch_first={not is_first}, or swap the first two axes of its input.",
    ).caused_at(evidence.places.of_settings(call))
