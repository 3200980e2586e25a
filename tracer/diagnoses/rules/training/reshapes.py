"""A reshape that stands where the axes should have been moved."""

import ast
from collections.abc import Iterator

from tracer.analysis.events import given
from tracer.analysis.labels.formatting import shape_label
from tracer.analysis.ops import op_facts
from tracer.diagnoses.edits import Edit
from tracer.diagnoses.evidence import Evidence
from tracer.diagnoses.evidence.definitions import definitions
from tracer.diagnoses.evidence.source import called, operands
from tracer.diagnoses.finding import Mistake
from tracer.diagnoses.registry import rule
from tracer.diagnoses.rules.training.batch_axis import KEEPS_ORDER
from tracer.trace.events import Event
from tracer.trace.values import Shape, TensorValue, tensors_in


@rule("reshape-for-permute", lesson=12)
def reshape_for_permute(evidence: Evidence) -> Iterator[Mistake]:
    inputs = {feed.inputs.shape for feed in evidence.run.facts.feeds if feed.inputs}
    views = [op for op in evidence.events.users_ops() if op_facts(op).shape == "reshape" and given(op)]
    for op in views:
        if not isinstance(op.result, TensorValue) or given(op)[0].parameter:
            continue
        before, after = given(op)[0].shape or (), op.result.shape or ()
        is_data = op.module is None and (after in inputs or after[1:] in inputs)
        is_batched = before[:1] == after[:1] and (
            op.step in evidence.training.steps_in_graphs or _is_entering(op, evidence)
        )
        repair = _repair(before, after, evidence.axes.displaced(op) != ()) if is_data or is_batched else None
        if repair is None or _is_undone(op, evidence):
            continue
        node = evidence.source.node(op)
        operand = next(iter(operands(node)), None)
        text = operand and evidence.source.text(operand)
        yield evidence.mistake(
            "warning",
            op,
            f"{evidence.text.op(op)} turns {shape_label(before)} into {shape_label(after)}. This swaps "
            "the sizes without moving the numbers.",
            KEEPS_ORDER,
            f"Move the axes with permute or transpose: x{repair}.",
        ).mended_by(
            evidence.source.replace(node, f"{text}{repair}")
            if isinstance(node, ast.Call)
            and isinstance(node.func, ast.Attribute)
            and operand is node.func.value
            and not isinstance(operand, ast.BinOp)
            else None
        )
    yield from _flattened_apart(evidence)
    yield from _reshaped_by_numpy(evidence)


def _flattened_apart(evidence: Evidence) -> Iterator[Mistake]:
    """Scores of [T,B,V] and targets of [B,T] are both flattened, so their rows no longer correspond."""
    for loss in evidence.events.first_of_each_line(evidence.training.losses("cross_entropy", "nll_loss")):
        makers = [evidence.lineage.maker(tensor) for tensor in given(loss)[:2]]
        if (
            len(makers) < 2
            or not makers[0]
            or not makers[1]
            or not all(op and op_facts(op).regroups for op in makers)
        ):
            continue
        scores, targets = (given(op)[0].shape or () for op in (makers[0], makers[1]))
        classes = (given(loss)[0].shape or (0,))[-1]
        if len(scores) > 2 and scores[1] == classes != scores[-1] and (scores[0], *scores[2:]) == targets:
            yield evidence.mistake(
                "warning",
                makers[0],
                f"{evidence.text.op(makers[0])} cuts {shape_label(scores)} into rows of {classes:,}, but the "
                "classes are its second axis, and not its last.",
                KEEPS_ORDER,
                "Move the classes to the end first, or give the loss both tensors unflattened.",
            ).mended_by(_before_its_reshape(makers[0], ".movedim(1, -1)", evidence))
        elif len(scores) == 3 and scores[:2] == targets[::-1] != targets and min(targets) > 1:
            yield evidence.mistake(
                "warning",
                makers[1],
                f"The scores are flattened from {shape_label(scores)}, and their targets from "
                f"{shape_label(targets)}. Each score is then compared with another position's target.",
                KEEPS_ORDER,
                "Transpose one of them first.",
            ).mended_by(_before_its_reshape(makers[1], ".t()", evidence))


def _reshaped_by_numpy(evidence: Evidence) -> Iterator[Mistake]:
    """numpy leaves no events, so this compares the sizes that are written in the source."""
    feed, source = evidence.run.learning.feed, evidence.source
    nodes = evidence.run.inputs_source(feed) if feed and feed.inputs and len(feed.inputs.shape) == 3 else []
    for node in nodes:
        if (
            called(node) != "reshape"
            or not isinstance(node, ast.Call)
            or not isinstance(node.func, ast.Attribute)
        ):
            continue
        sizes = (
            [ast.unparse(each) for each in getattr(node.args[0], "elts", node.args)[-3:]] if node.args else []
        )
        behind = definitions(source, node.func.value)
        made = [
            [ast.unparse(each) for each in getattr(n, "elts", getattr(n, "args", []))[-3:]]
            for n in behind
            if isinstance(n, ast.Tuple | ast.Call)
        ]
        is_moved = any(
            called(n) in ("transpose", "permute", "moveaxis", "swapaxes", "reshape") for n in behind
        )
        if (
            len(sizes) == 3
            and sizes[0] not in ("1", sizes[2])
            and [*sizes[1:], sizes[0]] in made
            and not is_moved
        ):
            yield evidence.run.mistake(
                "warning",
                node,
                f"Images of [{','.join([*sizes[1:], sizes[0]])}] are reshaped to [{','.join(sizes)}]. This "
                "swaps the sizes without moving the numbers.",
                KEEPS_ORDER,
                "Move the channels to the front with transpose or permute.",
            )


def _is_entering(op: Event, evidence: Evidence) -> bool:
    """It is in a model, and takes that model's input."""
    return op.module is not None and "float" in given(op)[0].dtype and evidence.lineage.rank(given(op)[0])[0]


def _repair(before: Shape, after: Shape, is_displaced: bool) -> str | None:
    """The methods that give this shape with the axes moved, if the reshape looks like an attempt at that."""
    old, new = ([size for size in shape if size > 1] for shape in (before, after))
    if sorted(before) == sorted(after) and old != new:
        free = list(range(len(before)))
        order = [free.pop([before[axis] for axis in free].index(size)) for size in after]
        return f".permute({', '.join(map(str, order))})"
    if before[:1] != after[:1] or min((*before[1:], *after[1:]), default=1) < 2:
        return None
    if (
        (len(before), len(after)) == (3, 4)
        and before[1] == after[2]
        and (after[1] != after[2] or is_displaced)
    ):
        return f".unflatten(2, ({after[1]}, -1)).transpose(1, 2)"  # the heads of attention
    if (
        (len(before), len(after)) == (4, 3)
        and before[2] == after[1]
        and (before[1] != before[2] or is_displaced)
    ):
        return ".transpose(1, 2).flatten(2)"
    return None


def _is_undone(op: Event, evidence: Evidence) -> bool:
    """It restores the shape that its operand had a moment ago, or its operand is only noise."""
    maker = evidence.lineage.maker(given(op)[0])
    if maker is None:
        return False
    is_round_trip = op_facts(maker).regroups and [t.shape for t in given(maker)[:1]] == [
        t.shape for t in tensors_in(op.result)
    ]
    is_noise = op_facts(maker).shape == "factory" and maker.caller_line == op.caller_line
    return is_round_trip or is_noise


def _before_its_reshape(op: Event, method: str, evidence: Evidence) -> Edit | None:
    operand = next(iter(operands(evidence.source.node(op))), None)
    return evidence.source.append(operand, f"{method}.contiguous()")
