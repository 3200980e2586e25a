"""An op that lets no gradient through, and units that start out identical."""

from collections.abc import Iterator

from tracer.analysis.dataflow.lineage import Link
from tracer.analysis.events import between, first_size, given
from tracer.analysis.labels.formatting import number, shape_label
from tracer.analysis.ops import op_facts, op_name
from tracer.analysis.origins import Place
from tracer.diagnoses.evidence import Evidence
from tracer.diagnoses.finding import Mistake
from tracer.diagnoses.registry import rule
from tracer.trace.events import Event
from tracer.trace.values import TensorValue

_MIN_ROUNDS = 3  # in a row, before either rule reports


@rule("dead-gradient", lesson=12, explains=("output-range",))
def dead_gradient(evidence: Evidence) -> Iterator[Mistake]:
    norms: dict[int, list[float | None]] = {}
    for stats in evidence.trace.checkups:
        norms.setdefault(stats.tensor, []).append(stats.gradient_norm)
    dead = {tensor for tensor, seen in norms.items() if seen[-_MIN_ROUNDS:] == [0] * _MIN_ROUNDS}
    for backward in (
        evidence.events.first_of_each_line(evidence.training.backward_passes[::-1]) if dead else ()
    ):
        loss = evidence.trace.summary(given(backward)[0]) if given(backward) else None
        if loss is None or not loss.mean or _symmetric_layer(backward, evidence):
            continue  # a hinge that is met has no gradient either
        way = reversed(list(evidence.lineage.path(given(backward)[0])))
        for link in (each for each in way if _blocks(each, evidence)):
            used = evidence.lineage.parameters(evidence.lineage.behind([link.tensor], only_graph=True))
            before = [each.tensor for each in used if each.requires_grad]
            if before and dead.issuperset(before):
                yield _dead(link, before, backward, evidence)
                break


def _blocks(link: Link, evidence: Evidence) -> bool:
    summary, flat = evidence.trace.summary(link.tensor), op_facts(link.op).flat
    return flat == "between steps" or (flat == "in places" and summary is not None and summary.std == 0)


def _dead(link: Link, before: list[int], backward: Event, evidence: Evidence) -> Mistake:
    op, name, lineage = link.op, op_name(link.op), evidence.lineage
    summary, cause = evidence.trace.summary(link.tensor), evidence.places.of_use(op)
    spelled = evidence.text.op(op)
    message = (
        f"{spelled} gives {number(summary.min if summary else None)} for every element of "
        f"{shape_label(link.tensor.shape)}"
    )
    is_last = not lineage.parameters(e for e in lineage.behind(given(backward)[:1], True, op.step))
    first = next(iter(lineage.earlier_calls(op)), op)
    was_alive = isinstance(first.result, TensorValue) and not _blocks(Link(first, first.result), evidence)
    if op_facts(op).flat == "between steps":
        message, fix = f"{spelled} is flat between its steps", "Give the loss the value before that op."
    elif "softmax" in name or "norm" in name:
        fix = (
            "Over a single number its result is always the same. Remove it; for one probability, use a "
            "sigmoid."
        )
    elif is_last:
        fix = "Remove it from the model's output, or use something that always has a slope, such as softplus."
    elif was_alive and (step := next(iter(evidence.training.optimizer_steps), None)):
        message += ", though it did not at first"
        fix = (
            "Large steps have pushed all its inputs to where it is flat. Lower the learning rate, or scale "
            "the data down."
        )
        cause = evidence.places.of_optimizer(step.optimizer or 0) or cause
    else:
        fix = (
            "Its inputs start where it is flat. Look at the initialisation before it, and at the scale of "
            "the data."
        )
        cause = _initialisation_before(first, evidence) or cause
    return evidence.mistake(
        "warning",
        op,
        f"{message}, so the gradient of {evidence.text.tensors(before)} is zero.",
        "Where an op is flat, a small change of its input changes nothing. No gradient passes it, so the "
        "layers before it stop learning.",
        fix,
    ).caused_at(cause)


def _initialisation_before(op: Event, evidence: Evidence) -> Place | None:
    """The user's own line that filled a parameter of the layer before an op."""
    lineage = evidence.lineage
    writers = map(lineage.maker, lineage.parameters(link.op for link in lineage.links(op)))
    own = (
        each for each in writers if each and evidence.places.is_users(each.caller_file) and not each.indirect
    )
    return next(map(evidence.places.of, own), None)


@rule("identical-units", lesson=12)
def identical_units(evidence: Evidence) -> Iterator[Mistake]:
    for backward in evidence.events.first_of_each_line(evidence.training.backward_passes):
        found = _symmetric_layer(backward, evidence)
        steps = between(evidence.training.updates, backward.step - 1, len(evidence.trace.events))
        if found is None or len(steps) < _MIN_ROUNDS:
            continue
        op, weight = found
        summary, writer = evidence.trace.summary(weight), evidence.lineage.maker(weight)
        yield evidence.mistake(
            "warning",
            op,
            f"Every element of {evidence.text.tensors([weight.tensor])} starts as "
            f"{number(summary.min if summary else None)}, and the layer after it is uniform too.",
            "Units with the same weights compute the same, get the same gradient, and so stay the same. "
            "The layer works as a single unit, or as none if they are zeros.",
            "Start the weights at random, as the layer does by itself. Only biases, or a last layer, can "
            "start at zero.",
        ).caused_at(writer and evidence.places.of(writer))


def _symmetric_layer(backward: Event, evidence: Evidence) -> tuple[Event, TensorValue] | None:
    """A layer with uniform weights that feeds another such layer, in the first pass from this line."""
    first = next(
        e for e in evidence.training.backward_passes if evidence.places.of(e) == evidence.places.of(backward)
    )
    way = [link.op for tensor in given(first)[:1] for link in evidence.lineage.path(tensor)]
    before = None
    for op in reversed(way):
        if op_facts(op).has_weight:
            weight = _uniform_weight(op, evidence)
            if weight and before:
                return before
            before = (op, weight) if weight and (first_size(weight) or 0) > 1 else None
        elif len(evidence.lineage.flow.operands(op)) > 1:
            before = None  # what joins in, such as a skip connection, tells the units apart
    return None


def _uniform_weight(layer: Event, evidence: Evidence) -> TensorValue | None:
    for weight in given(layer)[1:2]:
        summary = evidence.trace.summary(weight)
        if (
            weight.requires_grad
            and weight.tensor in evidence.training.in_graphs
            and summary
            and summary.std == 0
        ):
            return weight
    return None
