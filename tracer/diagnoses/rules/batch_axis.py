"""The batch axis, followed back through the flow from the loss. It goes by its size, and is lost where two
axes have that size."""

import itertools
import math
import operator
from collections.abc import Iterator
from typing import NamedTuple

from tracer.analysis.events import argument, first_size, given, literal, whole_number
from tracer.analysis.labels.formatting import shape_label
from tracer.analysis.ops import op_facts, op_name
from tracer.diagnoses.evidence import Evidence
from tracer.diagnoses.finding import Mistake
from tracer.diagnoses.registry import rule
from tracer.trace.events import Event
from tracer.trace.values import TensorValue

_MIXED = "Each sample's result then depends on the other samples of its batch, and on their order."


class _Visit(NamedTuple):
    op: Event
    result: TensorValue
    size: int
    axis: int


@rule("batch-axis", lesson=12)
def batch_axis(evidence: Evidence) -> Iterator[Mistake]:
    for backward in evidence.events.first_of_each_line(evidence.training.backward_passes):
        ops = evidence.lineage.behind(given(backward)[:1], only_graph=True)
        for visit in (each for start in _starts(ops, evidence) for each in _follow(*start, evidence)):
            if op_name(visit.op) in ("softmax", "log_softmax"):
                yield from _softmax(visit, evidence)
            elif op_facts(visit.op).shape == "reshape" and _mixes(visit, evidence):
                yield _mixing_view(visit.op, visit.size, evidence)
            elif _runs_along(visit.op, evidence) == visit.size:
                yield wrong_way_round(visit.op, evidence)
        for op in ops:
            if (size := _runs_along(op, evidence)) and size == _loaded_batch_size(given(op)[0], evidence):
                yield wrong_way_round(op, evidence)


def _starts(ops: list[Event], evidence: Evidence) -> Iterator[tuple[TensorValue, int]]:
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
            yield learning[0], shape[0]


def _follow(start: TensorValue, size: int, evidence: Evidence) -> Iterator[_Visit]:
    lineage, pending, seen = evidence.lineage, [(start, 0)], set()
    while pending:
        tensor, axis = pending.pop()
        if (op := lineage.maker(tensor)) is None or op.step in seen or not given(op):
            continue
        seen.add(op.step)
        yield _Visit(op, tensor, size, axis)
        operands = lineage.flow.operands(op)[: 1 if op_facts(op).has_weight else None]
        for operand in operands:
            shape = operand.shape or ()
            if shape.count(size) == 1 == (tensor.shape or ()).count(size):
                pending.append((operand, shape.index(size)))
            elif shape[:1] == (size,) and axis == 0 and len(shape) > 1 and op_facts(op).keeps_first_axis:
                pending.append((operand, 0))


def _softmax(visit: _Visit, evidence: Evidence) -> Iterator[Mistake]:
    shape, dim = visit.result.shape or (), whole_number(argument(visit.op, "dim"))
    is_column = math.prod(shape) == visit.size
    if dim is not None and len(shape) > 1 and dim % len(shape) == visit.axis and visit.result.requires_grad:
        yield evidence.mistake(
            "note" if is_column else "warning",
            visit.op,
            f"{evidence.text.op(visit.op)} runs along dimension {visit.axis} of {shape_label(shape)}, which "
            f"holds the {visit.size:,} samples of the batch.",
            f"A softmax makes the numbers along its dimension add up to 1. {_MIXED}",
            "Name the dimension of the classes or positions: usually dim=1, or dim=-1.",
        ).caused_at(evidence.places.of_settings(visit.op))


def _mixes(visit: _Visit, evidence: Evidence) -> bool:
    """Whether the samples' axis is cut out of the elements anew, though the operand has an axis for them."""
    before, after = given(visit.op)[0].shape or (), visit.result.shape or ()
    start = math.prod(after[: visit.axis])
    end, edges = start * visit.size, [1, *itertools.accumulate(before, operator.mul)]
    if visit.size not in before or (start in edges and end in edges):
        return False
    is_split = not any(start < edge < end for edge in edges)
    return not is_split or (sorted(before) == sorted(after) and not _was_folded(visit, evidence))


def _was_folded(visit: _Visit, evidence: Evidence) -> bool:
    """Whether the operand's first axis was made of the batch and another one, such as time."""
    operand = given(visit.op)[0]
    return any(
        op_facts(op).regroups
        and (first_size(given(op)[0]), first_size(result)) == (visit.size, first_size(operand))
        for op, result in evidence.lineage.path(operand)
    )


def _mixing_view(op: Event, size: int, evidence: Evidence) -> Mistake:
    before, after = (shape_label(t.shape) for t in (given(op)[0], op.result) if isinstance(t, TensorValue))
    return evidence.mistake(
        "warning",
        op,
        f"{evidence.text.op(op)} turns {before} into {after}, and so mixes the {size:,} samples of "
        "the batch.",
        "view and reshape keep the elements in their order, and only cut them into new rows. They move "
        "no axis.",
        "Move the axes with transpose or permute first, and reshape after that.",
    )


def _runs_along(op: Event, evidence: Evidence) -> int | None:
    """For a recurrence or attention over a batch of sequences: the length that it takes them to have."""
    if (
        op.kind != "call"
        or op.module is None
        or not evidence.modules.is_a(op.module, "RNNBase", "MultiheadAttention")
    ):
        return None
    shape = next((tensor.shape for tensor in given(op)), None) or ()
    if len(shape) != 3 or min(shape[:2]) < 2 or shape[0] == shape[1]:
        return None
    return shape[_is_batch_first(op, evidence)]


def _is_batch_first(call: Event, evidence: Evidence) -> bool:
    return literal(evidence.modules.setting(call.module or 0, "batch_first", call.step)) == "True"


def _loaded_batch_size(tensor: TensorValue, evidence: Evidence) -> int | None:
    """If it was made from a DataLoader's batch, whose first axis is known to hold the samples."""
    for op, result in evidence.lineage.path(tensor):
        if op_name(op) == "stack" and op.indirect and op.parent is None:
            return first_size(result)
        may_resize = op_facts(op).regroups or op_name(op) == "getitem"
        if may_resize and first_size(result) != first_size(given(op)[0]):
            return None
    return None


def wrong_way_round(call: Event, evidence: Evidence) -> Mistake:
    shape, is_first = given(call)[0].shape or (), _is_batch_first(call, evidence)
    return evidence.mistake(
        "warning",
        call,
        f"{evidence.text.module(call.module or 0)} has batch_first={is_first}, so it takes "
        f"{shape_label(shape)} for {shape[not is_first]:,} sequences of length {shape[is_first]:,}. "
        f"But {shape[is_first]:,} is the size of the batch.",
        f"It then runs across the samples instead of along each one. {_MIXED}",
        f"Make it with batch_first={not is_first}, or swap the first two axes of its input.",
    ).caused_at(evidence.places.of_settings(call))
