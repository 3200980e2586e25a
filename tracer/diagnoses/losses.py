"""Rules about what goes into a loss."""

import itertools
import math
from collections.abc import Iterator

from tracer.analysis.flow import argument
from tracer.analysis.phases import short_name
from tracer.analysis.words import shape_label
from tracer.diagnoses.evidence import Evidence, between, first_tensor
from tracer.diagnoses.finding import Mistake
from tracer.diagnoses.registry import rule
from tracer.diagnoses.shape_errors import Shape, broadcast
from tracer.trace.events import Event
from tracer.trace.tables import Graph, GraphNode
from tracer.trace.values import TensorValue

_REGRESSION_LOSSES = ("mse_loss", "l1_loss", "smooth_l1_loss", "huber_loss")
# These take one prior or one rate for a whole batch often enough.
_LENIENT_LOSSES = ("kl_div", "poisson_nll_loss", "gaussian_nll_loss", "hinge_embedding_loss")
# Ops that only rearrange values, as autograd nodes and as functions.
_REARRANGING = {
    "view", "unsafeview", "reshape", "reshapealias", "flatten", "squeeze", "unsqueeze", "permute",
    "transpose", "t", "contiguous", "clone", "alias", "slice", "select", "index", "getitem",
    "to", "tocopy", "float", "cpu",
}  # fmt: skip
_MAX_HOPS = 6
_MAX_TERMS = 32


@rule("broadcast-loss", lesson=10)
def broadcast_loss(evidence: Evidence) -> Iterator[Mistake]:
    for event in _losses(evidence, *_REGRESSION_LOSSES, *_LENIENT_LOSSES):
        given, target = (argument(event, name) for name in ("input", "target"))
        if not isinstance(given, TensorValue) or not isinstance(target, TensorValue) or event.error:
            continue
        if given.shape is None or target.shape is None or min(given.numel, target.numel) < 2:
            continue
        both = broadcast(given.shape, target.shape)
        grown = [math.prod(both or ()) > tensor.numel for tensor in (given, target)]
        if both and (all(grown) or (any(grown) and short_name(event) in _REGRESSION_LOSSES)):
            shapes = f"an input of {shape_label(given.shape)} and a target of {shape_label(target.shape)}"
            message = (
                f"{_loss_name(event, evidence)} got {shapes}, and broadcast them to {shape_label(both)}."
            )
            yield _broadcast(event, message, given.shape, target.shape, evidence)
    yield from _written_by_hand(evidence)


def _written_by_hand(evidence: Evidence) -> Iterator[Mistake]:
    """`((prediction - target) ** 2).mean()`. PyTorch shows no operators, but its graph has their shapes."""
    seen = set()
    for event in evidence.backward_passes:
        if event.graph is None or event.graph in seen:
            continue
        seen.add(event.graph)
        graph = evidence.trace.graphs[event.graph]
        shapes = (_square_of_differences(graph, term) for term in _terms(graph))
        if (shape := next(filter(None, shapes), None)) is None:
            continue
        size = shape[0]
        target: Shape = (size,) if len(shape) == 2 else (size, 1)
        reductions = between(evidence.functions("mean", "sum"), 0, event.step)
        squares = (e for e in reversed(reductions[-4:]) if _first_shape(e) in (None, (size, size)))
        message = (
            f"The loss subtracts a prediction of {shape_label(shape)} and its target, and they broadcast "
            f"to {shape_label((size, size))}."
        )
        yield _broadcast(next(squares, event), message, shape, target, evidence)


def _terms(graph: Graph) -> list[GraphNode]:
    """The loss and, if it is a weighted sum of numbers, as with a penalty, each of those.

    Beside one of the library's losses, a hand-written term is the penalty, and may be pairwise on purpose.
    """
    numbers = [0]
    for number in numbers:
        node = graph.nodes[number]
        if node.shape == () and _op(node.name) in ("add", "mul", "div") and len(numbers) < _MAX_TERMS:
            numbers += [source for source in node.inputs if source not in numbers]
    terms = [graph.nodes[number] for number in numbers]
    return [] if any(word in _op(term.name) for term in terms for word in ("loss", "entropy")) else terms


def _square_of_differences(graph: Graph, node: GraphNode) -> Shape | None:
    """The shape of a prediction for N samples, if this term is made from N×N differences."""
    chain: list[str] = []
    while len(set(node.inputs)) == 1 and len(chain) < _MAX_HOPS:
        chain.append(_op(node.name))
        below = graph.nodes[node.inputs[0]]
        if chain[-1] == "sub":
            is_loss = not {"mean", "sum"}.isdisjoint(chain) and not {"pow", "abs", "mul"}.isdisjoint(chain)
            return below.shape if is_loss and _fans_out(below, node) else None
        node = below
    return None


def _fans_out(prediction: GraphNode, difference: GraphNode) -> bool:
    size = (difference.shape or (0,))[0]
    is_deliberate = _op(prediction.name) in ("unsqueeze", "slice", "alias") or prediction.tensor is not None
    is_square = size > 1 and difference.shape == (size, size)
    return is_square and prediction.shape in ((size, 1), (size,)) and not is_deliberate


def _first_shape(event: Event) -> Shape | None:
    first = first_tensor(event)
    return first.shape if first else None


def _broadcast(event: Event, message: str, given: Shape, target: Shape, evidence: Evidence) -> Mistake:
    fix = "Give both the same shape"
    if given == (*target, 1):
        fix += ": prediction.squeeze(-1), or target.unsqueeze(-1)."
    elif target == (*given, 1):
        fix += ": target.squeeze(-1), or prediction.unsqueeze(-1)."
    elif math.prod(given) == math.prod(target):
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


@rule("double-softmax", lesson=10)
def double_softmax(evidence: Evidence) -> Iterator[Mistake]:
    losses = _losses(evidence, "cross_entropy", "nll_loss")
    softmaxes = evidence.functions("softmax")
    if not losses or not softmaxes:
        return
    makers = {
        event.result.tensor: event
        for event in reversed(evidence.of_kind("function"))
        if isinstance(event.result, TensorValue)
    }
    reported = set()
    for loss in losses:
        ops = map(_op, loss.for_rules.input_from) if loss.for_rules.input_from else _ops_behind(loss, makers)
        expected = ["softmax"] if short_name(loss) == "cross_entropy" else ["logsoftmax", "softmax"]
        found = itertools.islice((op for op in ops if op not in _REARRANGING), len(expected))
        if list(found) != expected:
            continue
        where = "".join(_softmax_line(event, evidence) for event in between(softmaxes, 0, loss.step)[-1:])
        if where in reported:  # the training loop and the test loop share one mistake
            continue
        reported.add(where)
        name = _loss_name(loss, evidence)
        yield evidence.mistake(
            "warning",
            loss,
            f"{name} was given the output of a softmax{where}, so softmax is applied twice.",
            "Cross-entropy is log_softmax followed by nll_loss, so it expects raw scores (logits). "
            "Probabilities lie between 0 and 1; a second softmax makes them nearly equal, the loss cannot "
            "come near 0, and learning is slow.",
            "Remove that softmax and give the loss the last layer's output. Apply softmax only "
            "where you want to read probabilities.",
        )


def _softmax_line(softmax: Event, evidence: Evidence) -> str:
    if softmax.module is not None and evidence.is_a(softmax.module, "Softmax"):
        return evidence.at(evidence.built.get(softmax.module, softmax))
    return evidence.at(softmax)


def _ops_behind(event: Event, makers: dict[int, Event]) -> Iterator[str]:
    """Without a graph, as under no_grad, the recorded results tell where a tensor came from."""
    for _ in range(_MAX_HOPS):
        given = first_tensor(event)
        maker = makers.get(given.tensor) if given else None
        if maker is None or maker.step >= event.step:
            return
        yield _op(short_name(maker))
        event = maker


def _op(name: str) -> str:
    """`logsoftmax` for both `LogSoftmaxBackward0` and `log_softmax`."""
    return name.partition("Backward")[0].replace("_", "").lower()


def _losses(evidence: Evidence, *names: str) -> list[Event]:
    """Not those that another loss function calls."""
    return [
        event
        for event in evidence.functions(*names)
        if event.namespace == "F" and not (event.parent and evidence.trace.event(event.parent).namespace)
    ]


def _loss_name(event: Event, evidence: Evidence) -> str:
    if event.module is not None and evidence.is_a(event.module, "_Loss"):
        return evidence.labels.class_of(event.module)
    return f"F.{short_name(event)}"
