"""Bringing a trace from the first release up to date. Nothing else asks which release wrote a file."""

import dataclasses

from tracer.trace import Trace
from tracer.trace.events import Event
from tracer.trace.values import TensorValue


def migrate(trace: Trace) -> Trace:
    """For a file without the key `values`. It has no numbers, and does not say which step wrote a tensor."""
    softmaxes: list[Event] = []
    events = []
    for event in trace.events:
        if event.kind == "function" and event.function.rpartition(".")[2] == "softmax":
            softmaxes.append(event)
        is_fed_by_softmax = softmaxes and event.input_from[:1] == ("SoftmaxBackward0",)
        events.append(_with_source(event, softmaxes[-1].step) if is_fed_by_softmax else event)
    return dataclasses.replace(trace, events=tuple(events), values="none", has_sources=False)


def _with_source(loss: Event, step: int) -> Event:
    """The one source that such a file implies: its losses name the autograd node that made their input."""
    if not loss.args or not isinstance(scores := loss.args[0].value, TensorValue):
        return loss
    return loss._replace(args=(loss.args[0]._replace(value=scores._replace(source=step)), *loss.args[1:]))
