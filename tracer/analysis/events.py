"""Small questions about one event: its name, its arguments, and the calls around it."""

import bisect
from collections.abc import Iterator, Sequence

from tracer.trace import Trace
from tracer.trace.events import Event
from tracer.trace.values import GroupValue, PlainValue, TensorValue, Value, tensors_in


def short_name(event: Event) -> str:
    """`forward` for `LeNet.forward`."""
    return event.function.rpartition(".")[2]


def is_traversal(event: Event) -> bool:
    """`parameters()`, `named_modules()` and their like."""
    return short_name(event).removeprefix("named_") in ("parameters", "buffers", "children", "modules")


def is_module_call(event: Event) -> bool:
    """Whether it is a call of a module, or of a `forward` outside any such call."""
    return event.kind == "call" or (event.kind == "forward" and event.grad_enabled is not None)


def given(event: Event) -> list[TensorValue]:
    """The tensors among a call's arguments."""
    tensors = []
    for argument in event.args:
        if type(value := argument.value) is TensorValue:
            tensors.append(value)
        elif type(value) is GroupValue:
            tensors += tensors_in(value)
    return tensors


def first_tensor(event: Event) -> TensorValue | None:
    """A call's first argument, if that is a tensor."""
    first = event.args[0].value if event.args else None
    return first if isinstance(first, TensorValue) else None


def first_size(tensor: TensorValue | None) -> int | None:
    return tensor.shape[0] if tensor and tensor.shape else None


def argument(event: Event, name: str) -> Value | None:
    return next((given.value for given in event.args if given.name == name), None)


def literal(value: Value | None) -> str | None:
    return value.text if isinstance(value, PlainValue) else None


def whole_number(value: Value | None) -> int | None:
    text = literal(value) or ""
    return int(text) if text.removeprefix("-").isdecimal() and len(text) < 20 else None


def enclosing(trace: Trace, event: Event) -> Iterator[Event]:
    """The calls around an event, innermost first, across threads."""
    while (step := event.parent or event.started_by) is not None:
        event = trace.event(step)
        yield event


def is_in_forward(trace: Trace, event: Event) -> bool:
    return any(each.kind == "forward" for each in enclosing(trace, event))


def failing_calls(trace: Trace) -> list[Event]:
    """The calls that the program's last exception left, outermost first."""
    calls: list[Event] = []
    while trace.failure and (inside := trace.children(calls[-1].step if calls else None)):
        if inside[-1].error != trace.failure.type:
            break
        calls.append(inside[-1])
    return calls


def between(events: Sequence[Event], first: int, last: int) -> Sequence[Event]:
    """Those of some ordered events that come after step `first`, up to and including step `last`."""
    start, stop = (bisect.bisect_right(events, step, key=lambda event: event.step) for step in (first, last))
    return events[start:stop]


def is_recomputation(trace: Trace, event: Event) -> bool:
    """Whether a backward node makes this call of a module itself, as under `utils.checkpoint`."""
    if not is_module_call(event):
        return False
    outer = next(
        (e for e in enclosing(trace, event) if e.kind in ("call", "forward", "hook", "backward")), None
    )
    return outer is not None and outer.kind == "backward" and outer.namespace is None
