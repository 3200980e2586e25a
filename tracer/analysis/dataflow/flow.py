"""Where the operands of a step came from. All of it is read from the recorded sources."""

from collections.abc import Iterable, Iterator
from functools import cached_property

from tracer.analysis.dataflow.views import Views
from tracer.analysis.events import given, short_name
from tracer.analysis.labels.names import Labels
from tracer.analysis.ops import op_facts
from tracer.analysis.state.registries import changes_to
from tracer.trace import Trace, once_per_trace
from tracer.trace.events import Event
from tracer.trace.values import TensorValue, tensors_in

Version = tuple[int, int | None]  # a tensor's serial number, and the step that last wrote it


def version(tensor: TensorValue) -> Version:
    return tensor.tensor, tensor.source


def operand_name(tensor: TensorValue, event: Event, labels: Labels) -> str:
    """The operand's name in the source, where the place of the one is surely that of the other."""
    expression = labels.expression(event)
    if expression is None or event.kind != "function":
        return ""
    is_operator = short_name(event).startswith("__") and len(expression.operands) == 2
    if is_operator and len(given(event)) != 2:  # `2 * x` arrives as `x * 2`
        return ""
    is_in_order = is_operator or all(argument.name for argument in event.args)
    arguments = event.args if is_in_order else event.args[: event.namespace == "Tensor"]
    for argument, text in zip(arguments, expression.operands, strict=False):
        if tensors_in(argument.value) == [tensor] and text.replace(".", "_").isidentifier():
            return text
    return ""


@once_per_trace
def _buffers(trace: Trace) -> set[int]:
    return {c.value.tensor for c in changes_to(trace, "_buffers") if isinstance(c.value, TensorValue)}


class Flow:
    def __init__(self, trace: Trace) -> None:
        self._trace, self._buffers = trace, _buffers(trace)

    def operands(self, event: Event) -> list[TensorValue]:
        """The data that a step took, without parameters and buffers."""
        return [t for t in given(event) if not self.is_state(t)]

    def inputs(self, event: Event) -> list[TensorValue]:
        """Its operands, each once for every step that wrote a part of it."""
        return [part for operand in self.operands(event) for part in self.parts(operand)]

    def parts(self, tensor: TensorValue) -> list[TensorValue]:
        """The tensor, and then the tensor again with each further step that wrote to it as its source.

        After `left, right = h.chunk(2); left += a; right += b`, the source of `h` is the second addition.
        The first is a further one. A write from before `right` was cut is reached through that view.
        """
        last = self._views.written.get(tensor.source or 0)
        if last is None or last == tensor.tensor:
            return [tensor]
        return [tensor, *[tensor._replace(source=step) for step in self._views.other_writers(tensor, last)]]

    @cached_property
    def _views(self) -> Views:
        return Views(self._trace)

    def comes_from(self, tensor: TensorValue, versions: set[Version], since: int) -> bool:
        """Whether it is one of these, or was made from one by the steps after `since`."""
        pending, seen = [tensor], set()
        while pending:
            tensor = pending.pop()
            if version(tensor) in versions:
                return True
            if tensor.source is not None and tensor.source > since and tensor.source not in seen:
                seen.add(tensor.source)
                pending += self.inputs(self._trace.event(tensor.source))
        return False

    def before_rearranging(self, tensor: TensorValue) -> Iterator[TensorValue]:
        """The tensor, and then each that it is only a slice or a reshaping of."""
        while True:
            yield tensor
            maker = None if tensor.source is None else self._trace.event(tensor.source)
            if maker is None or op_facts(maker).numbers != "rearranged" or not (before := given(maker)):
                return
            if (before[0].source or 0) >= maker.step:  # only in a damaged file
                return
            tensor = before[0]

    def is_state(self, tensor: TensorValue) -> bool:
        return tensor.parameter or tensor.tensor in self._buffers

    def returned_by(self, tensor: TensorValue, reader: Event) -> Event | None:
        """The outermost module call that made a tensor, and gave it back before `reader` began."""
        found, step = None, tensor.source
        while step is not None and ((event := self._trace.event(step)).end or reader.step) < reader.step:
            if event.kind == "call" and version(tensor) in map(version, tensors_in(event.result)):
                found = event
            step = event.parent
        return found


def results(events: Iterable[Event]) -> set[Version]:
    """The tensors that these calls returned. `x[i] = y` counts as returning `x`."""
    versions: set[Version] = set()
    for event in events:
        versions.update(map(version, tensors_in(event.result)))
        if short_name(event) == "__setitem__":
            versions.update((tensor.tensor, event.step) for tensor in given(event)[:1])
    return versions
