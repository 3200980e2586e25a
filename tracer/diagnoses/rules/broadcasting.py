"""A loss whose predictions and targets broadcast."""

import math
from collections.abc import Iterator

from tracer.analysis.dataflow.flow import results
from tracer.analysis.events import argument, between, given, short_name
from tracer.analysis.labels.formatting import shape_label
from tracer.analysis.ops import op_name
from tracer.analysis.origins import is_called_by_user
from tracer.diagnoses.evidence import Evidence
from tracer.diagnoses.finding import Mistake
from tracer.diagnoses.registry import rule
from tracer.trace.events import Event
from tracer.trace.values import Shape, TensorValue

_REGRESSION_LOSSES = ("mse_loss", "l1_loss", "smooth_l1_loss", "huber_loss")
# These take one prior or one rate for a whole batch often enough.
_LENIENT_LOSSES = ("kl_div", "poisson_nll_loss", "gaussian_nll_loss", "hinge_embedding_loss")
_PAIRING = ("__sub__", "__rsub__", "sub", "__mul__", "mul", "__add__", "add")
_SEARCHES = (
    "min",
    "max",
    "amin",
    "amax",
    "topk",
    "logsumexp",
    "softmax",
    "log_softmax",
    "diag",
    "diagonal",
    "triu",
    "tril",
)
_WEIGHTING = ("mul", "getitem", "masked_fill", "masked_select")


def broadcast(first: Shape, second: Shape) -> Shape | None:
    length = max(len(first), len(second))
    pairs = list(zip(*((1,) * (length - len(shape)) + shape for shape in (first, second)), strict=True))
    if any(a != b and 1 not in (a, b) for a, b in pairs):
        return None
    return tuple(b if a == 1 else a for a, b in pairs)


@rule("broadcast-loss", lesson=10)
def broadcast_loss(evidence: Evidence) -> Iterator[Mistake]:
    for event in evidence.training.losses(*_REGRESSION_LOSSES, *_LENIENT_LOSSES):
        scores, target = (argument(event, name) for name in ("input", "target"))
        if not isinstance(scores, TensorValue) or not isinstance(target, TensorValue) or event.error:
            continue
        if scores.shape is None or target.shape is None or min(scores.numel, target.numel) < 2:
            continue
        both = broadcast(scores.shape, target.shape)
        grown = [math.prod(both or ()) > tensor.numel for tensor in (scores, target)]
        if both and (all(grown) or (any(grown) and short_name(event) in _REGRESSION_LOSSES)):
            shapes = f"an input of {shape_label(scores.shape)} and a target of {shape_label(target.shape)}"
            message = f"{evidence.text.loss(event)} got {shapes}, and broadcast them to {shape_label(both)}."
            yield _broadcast(event, message, scores.shape, target.shape, evidence)
    yield from _written_by_hand(evidence)


def _written_by_hand(evidence: Evidence) -> Iterator[Mistake]:
    """A column of N meets a row of N, after the model, and a backward pass goes through the N×N result."""
    for op in evidence.events.first_of_each_line(evidence.events.functions(*_PAIRING)):
        pair = sorted(given(op), key=lambda tensor: not tensor.requires_grad)
        if len(pair) != 2 or pair[1].requires_grad or not is_called_by_user(evidence.trace, op):
            continue
        (first, second), size = [tensor.shape or () for tensor in pair], pair[0].numel
        if (
            size < 2
            or {first, second} != {(size,), (size, 1)}
            or op.step not in evidence.training.steps_in_graphs
        ):
            continue
        if _is_in_a_model(op, evidence) or _is_against_itself(pair[0], pair[1], evidence):
            continue
        message = (
            f"{evidence.text.op(op)} pairs {shape_label(first)} with {shape_label(second)}, and they "
            f"broadcast to {shape_label((size, size))}."
        )
        column = pair[0] if first == (size, 1) else pair[1]
        reductions = between(evidence.events.functions("mean", "sum"), op.step, len(evidence.trace.events))
        yield _broadcast(op, message, first, second, evidence)._replace(
            severity="note"
            if _is_made_for(op, column, evidence) or _is_used_as_matrix(op, evidence)
            else "warning",
            seen_at=evidence.places.of(reductions[0] if reductions else op),
        )


def _is_in_a_model(op: Event, evidence: Evidence) -> bool:
    """It runs in a module that has parameters, or its result is still to meet some."""
    if op.module is not None and evidence.modules.tensors_below(op.module, "_parameters"):
        return True
    return bool(evidence.lineage.parameters(_users(op, evidence)))


def _users(op: Event, evidence: Evidence) -> list[Event]:
    """The ops between this one and the next backward pass that its result goes into."""
    lineage, made = evidence.lineage, results([op])
    backward = between(evidence.training.backward_passes, op.step, len(evidence.trace.events))[:1]
    later = lineage.behind([loss for each in backward for loss in given(each)[:1]], True, op.step)
    return [each for each in later if any(lineage.flow.comes_from(t, made, op.step) for t in given(each))]


def _is_used_as_matrix(op: Event, evidence: Evidence) -> bool:
    """The pairs are searched, or picked or weighted by a table of pairs."""
    square = (given(op)[0].numel,) * 2
    for user in _users(op, evidence):
        matrices = [tensor for tensor in given(user) if tensor.shape == square]
        is_search = op_name(user) in _SEARCHES and len(given(user)) == 1
        has_table = op_name(user) in _WEIGHTING and any(not each.requires_grad for each in matrices)
        if matrices and (is_search or has_table):
            return True
    return False


def _is_against_itself(prediction: TensorValue, target: TensorValue, evidence: Evidence) -> bool:
    own, other = (list(evidence.lineage.flow.before_rearranging(each))[-1] for each in (prediction, target))
    maker = evidence.lineage.maker(other)
    return maker is not None and op_name(maker) == "detach" and own in given(maker)


def _is_made_for(op: Event, column: TensorValue, evidence: Evidence) -> bool:
    """`a[:, None] - b` asks for every pair."""
    maker = evidence.lineage.maker(column)
    if maker is None or evidence.places.of(maker) != evidence.places.of(op):
        return False
    return any(len(tensor.shape or ()) == 1 for tensor in given(maker)[:1])


def _broadcast(event: Event, message: str, scores: Shape, target: Shape, evidence: Evidence) -> Mistake:
    fix = "Give both the same shape"
    if scores == (*target, 1):
        fix += ": prediction.squeeze(-1), or target.unsqueeze(-1)."
    elif target == (*scores, 1):
        fix += ": target.squeeze(-1), or prediction.unsqueeze(-1)."
    elif math.prod(scores) == math.prod(target):
        fix += ": target.view_as(prediction)."
    else:
        fix += ". Check the last layer's size; if the repetition is meant, say so with expand_as()."
    return evidence.mistake(
        "warning",
        event,
        message,
        "Where shapes differ, a dimension that is missing or of size 1 is repeated to fit. Each prediction "
        "is then compared with several targets and not only its own, and the model learns their average.",
        fix,
    )
