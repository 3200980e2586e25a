"""A loss whose predictions and targets broadcast."""

import math
from collections.abc import Iterator

from tracer.analysis.flow import argument, given
from tracer.analysis.origins import is_called_by_user
from tracer.analysis.phases import short_name
from tracer.analysis.words import shape_label
from tracer.diagnoses.evidence import Evidence, between
from tracer.diagnoses.finding import Mistake
from tracer.diagnoses.lineage import op_name
from tracer.diagnoses.registry import rule
from tracer.diagnoses.shape_errors import Shape, broadcast
from tracer.trace.events import Event
from tracer.trace.values import TensorValue

_REGRESSION_LOSSES = ("mse_loss", "l1_loss", "smooth_l1_loss", "huber_loss")
# These take one prior or one rate for a whole batch often enough.
_LENIENT_LOSSES = ("kl_div", "poisson_nll_loss", "gaussian_nll_loss", "hinge_embedding_loss")
_PAIRING = ("__sub__", "__rsub__", "sub", "__mul__", "mul", "__add__", "add")


@rule("broadcast-loss", lesson=10)
def broadcast_loss(evidence: Evidence) -> Iterator[Mistake]:
    for event in evidence.losses(*_REGRESSION_LOSSES, *_LENIENT_LOSSES):
        scores, target = (argument(event, name) for name in ("input", "target"))
        if not isinstance(scores, TensorValue) or not isinstance(target, TensorValue) or event.error:
            continue
        if scores.shape is None or target.shape is None or min(scores.numel, target.numel) < 2:
            continue
        both = broadcast(scores.shape, target.shape)
        grown = [math.prod(both or ()) > tensor.numel for tensor in (scores, target)]
        if both and (all(grown) or (any(grown) and short_name(event) in _REGRESSION_LOSSES)):
            shapes = f"an input of {shape_label(scores.shape)} and a target of {shape_label(target.shape)}"
            message = f"{evidence.loss_name(event)} got {shapes}, and broadcast them to {shape_label(both)}."
            yield _broadcast(event, message, scores.shape, target.shape, evidence)
    yield from _written_by_hand(evidence)


def _written_by_hand(evidence: Evidence) -> Iterator[Mistake]:
    """A column of N meets a row of N, outside the model, and a backward pass goes through the N×N result."""
    lineage = evidence.lineage
    for op in evidence.first_of_each_line(evidence.functions(*_PAIRING)):
        pair = sorted(given(op), key=lambda tensor: not tensor.requires_grad)
        if len(pair) != 2 or pair[1].requires_grad or not is_called_by_user(evidence.trace, op):
            continue
        (first, second), size = [tensor.shape or () for tensor in pair], pair[0].numel
        if size < 2 or {first, second} != {(size,), (size, 1)} or op.step not in evidence.in_training:
            continue
        column, *_ = lineage.flow.before_rearranging(pair[first == (size,)])
        roots = [list(lineage.flow.before_rearranging(tensor))[-1] for tensor in pair]
        makers = [maker for root in roots for maker in [lineage.maker(root)] if maker]
        is_against_itself = any(roots[0] in given(maker) for maker in makers if op_name(maker) == "detach")
        maker = lineage.maker(column)
        is_asked_for = (
            maker is not None
            and evidence.place(maker) == evidence.place(op)
            and len(given(maker)[0].shape or ()) == 1
            if maker and given(maker)
            else False
        )
        is_in_model = op.module is not None and bool(evidence.tensors_below(op.module, "_parameters"))
        if not (is_against_itself or is_in_model):
            message = (
                f"{evidence.spelled(op)} pairs {shape_label(first)} with {shape_label(second)}, and they "
                f"broadcast to {shape_label((size, size))}."
            )
            mistake = _broadcast(op, message, first, second, evidence)
            reduction = next(
                iter(between(evidence.functions("mean", "sum"), op.step, len(evidence.trace.events))), op
            )
            yield mistake._replace(
                severity="note" if is_asked_for else "warning", seen_at=evidence.place(reduction)
            )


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
