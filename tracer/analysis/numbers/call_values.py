"""The numbers that were recorded at a call: what it got, what it gave, and what it changed."""

from functools import cached_property
from typing import NamedTuple

from tracer.analysis.labels.names import Labels
from tracer.trace import Trace
from tracer.trace.events import Event
from tracer.trace.tables import Gradient, Write
from tracer.trace.values import Summary, TensorValue, named_tensors, tensors_in

MAX_CHANGES = 24
# Of a hook's arguments that hold tensors, the one that its result replaces.
_REPLACED_ARGUMENT = {"forward_pre": 0, "forward": -1, "backward_pre": 0, "backward": 0, "tensor": 0}


class CallValue(NamedTuple):
    name: str
    tensor: TensorValue | None  # None for a gradient on its way
    summary: Summary | None
    before: Summary | None = None


class CallValues:
    def __init__(self, trace: Trace, labels: Labels) -> None:
        self._trace, self._labels = trace, labels

    def given(self, event: Event) -> list[CallValue]:
        pairs = [
            pair
            for place, each in enumerate(event.args, start=1)
            for pair in named_tensors(each.value, each.name or (f"input {place}" if place > 1 else "input"))
        ]
        gradients = self._gradients.get(event.step, ())
        return [CallValue(name, tensor, self._trace.summary(tensor)) for name, tensor in pairs] + [
            CallValue("gradient", None, self._trace.summaries[each.summary])
            for each in gradients
            if each.leaf is None
        ]

    def outcome(self, event: Event) -> list[CallValue]:
        """Its result, and each change in it from the first `before` to the last `after`."""
        trace, writes = self._trace, self._writes.get(event.step, {})
        replaced = self._replaced(event)
        results = [
            CallValue(
                name,
                tensor,
                trace.summary(tensor),
                trace.summary(replaced.pop(0)) if replaced else None,
            )
            for name, tensor in named_tensors(event.result, "result")
            if tensor.tensor not in writes and (event.kind != "hook" or event.replaced)
        ]
        changes = [
            CallValue(
                self._labels.tensor_name(serial, step) or "in place",
                after,
                trace.summary(after),
                trace.summary(before),
            )
            for serial, (step, before, after) in writes.items()
        ]
        gradients = [
            CallValue(
                f"{self._labels.tensor_name(leaf, step) or 'a leaf'}.grad", None, trace.summaries[summary]
            )
            for step, summary, leaf in self._gradients.get(event.step, ())
            if leaf is not None
        ]
        return results + changes + gradients

    def has_own(self, event: Event) -> bool:
        """Whether its readings depend on more than its arguments and its result."""
        return event.step in self._writes or event.step in self._gradients or event.kind == "hook"

    def _replaced(self, hook: Event) -> list[TensorValue]:
        place = _REPLACED_ARGUMENT.get(hook.hook or "") if hook.kind == "hook" and hook.replaced else None
        if place is None:
            return []
        holders = [tensors for each in hook.args if (tensors := tensors_in(each.value))]
        return holders[place] if holders else []

    @cached_property
    def _writes(self) -> dict[int, dict[int, Write]]:
        """By step and tensor. A change to a module's state counts for the calls around it too."""
        found: dict[int, dict[int, Write]] = {}
        for write in self._trace.writes:
            serial = write.after.tensor
            step: int | None = write.after.source or write.step
            while step is not None:
                own = found.setdefault(step, {})
                if serial in own or len(own) < MAX_CHANGES:
                    own[serial] = write._replace(before=own[serial].before) if serial in own else write
                step = self._trace.event(step).parent if serial in self._labels.registrations else None
        return found

    @cached_property
    def _gradients(self) -> dict[int, list[Gradient]]:
        found: dict[int, list[Gradient]] = {}
        for gradient in self._trace.gradients:
            found.setdefault(gradient.step, []).append(gradient)
        return found
