"""Dead numbers: an op that lets no gradient through, and units that start out identical."""

from collections.abc import Iterator

from tracer.analysis.flow import given
from tracer.analysis.words import number, shape_label
from tracer.diagnoses.evidence import Evidence, between
from tracer.diagnoses.finding import Mistake
from tracer.diagnoses.lineage import Link, op_name
from tracer.diagnoses.registry import rule
from tracer.trace.events import Event
from tracer.trace.values import TensorValue

_STEPWISE = ("round", "floor", "ceil", "sign", "trunc", "heaviside")
_FLATTENING = (
    "relu", "relu6", "clamp", "clip", "clamp_min", "hardtanh", "softmax", "log_softmax", "sigmoid", "tanh",
    "layer_norm", "normalize", "dropout",
)  # fmt: skip
_WEIGHING = ("linear", "conv1d", "conv2d", "conv3d", "matmul", "mm")
_LOOKS = 3  # at a gradient, in a row


@rule("dead-gradient", lesson=12)
def dead_gradient(evidence: Evidence) -> Iterator[Mistake]:
    norms: dict[int, list[float | None]] = {}
    for checkup in evidence.trace.checkups:
        norms.setdefault(checkup.tensor, []).append(checkup.gradient_norm)
    dead = {tensor for tensor, seen in norms.items() if seen[-_LOOKS:] == [0] * _LOOKS}
    for backward in evidence.first_of_each_line(evidence.backward_passes[::-1]) if dead else ():
        loss = evidence.trace.summary(given(backward)[0]) if given(backward) else None
        if loss is None or not loss.mean or _symmetric_layer(backward, evidence):
            continue  # a hinge that is met has no gradient either
        for link in reversed(list(evidence.lineage.path(given(backward)[0]))):
            before = (
                [
                    t.tensor
                    for t in evidence.lineage.parameters(evidence.lineage.behind([link.tensor], True))
                    if t.requires_grad
                ]
                if _blocks(link, evidence)
                else []
            )
            if before and dead.issuperset(before):
                yield _dead(link, before, backward, evidence)
                break


def _blocks(link: Link, evidence: Evidence) -> bool:
    summary, name = evidence.trace.summary(link.tensor), op_name(link.op)
    return name in _STEPWISE or (name in _FLATTENING and summary is not None and summary.std == 0)


def _dead(link: Link, before: list[int], backward: Event, evidence: Evidence) -> Mistake:
    op, name, lineage = link.op, op_name(link.op), evidence.lineage
    summary, cause = evidence.trace.summary(link.tensor), evidence.line_of_use(op)
    spelled = evidence.spelled(op)
    message = (
        f"{spelled} gives {number(summary.min if summary else None)} for every element of "
        f"{shape_label(link.tensor.shape)}"
    )
    is_last = not lineage.parameters(e for e in lineage.behind(given(backward)[:1], True, op.step))
    first = next(iter(lineage.twins(op)), op)
    was_alive = isinstance(first.result, TensorValue) and not _blocks(Link(first, first.result), evidence)
    if name in _STEPWISE:
        message, fix = f"{spelled} is flat between its steps", "Give the loss the value before that op."
    elif "softmax" in name or "norm" in name:
        fix = (
            "Over a single number its result is always the same. Remove it; for one probability, use a "
            "sigmoid."
        )
    elif is_last:
        fix = "Remove it from the model's output, or use something that always has a slope, such as softplus."
    elif was_alive and (step := next(iter(evidence.optimizer_steps), None)):
        message += ", though it did not at first"
        fix = (
            "Large steps have pushed all its inputs to where it is flat. Lower the learning rate, or scale "
            "the data down."
        )
        cause = evidence.optimizer_place(step.optimizer or 0) or cause
    else:
        fix = (
            "Its inputs start where it is flat. Look at the initialisation before it, and at the scale of "
            "the data."
        )
        writes = filter(
            None, map(lineage.maker, lineage.parameters(each.op for each in lineage.links(first)))
        )
        cause = next(
            (
                evidence.place(write)
                for write in writes
                if evidence.is_users(write.caller_file) and not write.indirect
            ),
            cause,
        )
    return evidence.mistake(
        "warning",
        op,
        f"{message}, so the gradient of {evidence.tensor_names(before)} is zero.",
        "Where an op is flat, a small change of its input changes nothing. No gradient passes it, so no "
        "step can bring the layers before it back.",
        fix,
    ).caused_at(cause)


@rule("identical-units", lesson=12)
def identical_units(evidence: Evidence) -> Iterator[Mistake]:
    for backward in evidence.first_of_each_line(evidence.backward_passes):
        found = _symmetric_layer(backward, evidence)
        if (
            found is None
            or len(between(evidence.learning, backward.step - 1, len(evidence.trace.events))) < _LOOKS
        ):
            continue
        op, weight = found
        summary, writer = evidence.trace.summary(weight), evidence.lineage.maker(weight)
        yield evidence.mistake(
            "warning",
            op,
            f"Every element of {evidence.tensor_names([weight.tensor])} starts as "
            f"{number(summary.min if summary else None)}, and the layer after it is uniform too.",
            "Units with the same weights compute the same, get the same gradient, and so stay the same. "
            "The layer works as a single unit, or with zeros as none.",
            "Start the weights at random, as the layer does by itself. Only biases, or a last layer, can "
            "start at zero.",
        ).caused_at(writer and evidence.place(writer))


def _symmetric_layer(backward: Event, evidence: Evidence) -> tuple[Event, TensorValue] | None:
    """A layer with uniform weights that feeds another such layer, in the first pass from this line."""
    first = next(e for e in evidence.backward_passes if evidence.place(e) == evidence.place(backward))
    layers = [
        (link.op, weight)
        for tensor in given(first)[:1]
        for link in evidence.lineage.path(tensor)
        if op_name(link.op) in _WEIGHING
        for weight in [t for t in given(link.op)[1:2] if t.requires_grad and t.tensor in evidence.in_graphs]
    ][::-1]
    uniform = [
        (summary := evidence.trace.summary(weight)) is not None and summary.std == 0 for _, weight in layers
    ]
    pairs = zip(layers, uniform, uniform[1:], strict=False)
    return next(
        (
            layer
            for layer, own, following in pairs
            if own and following and min((layer[1].shape or (1,))[:1]) > 1
        ),
        None,
    )
