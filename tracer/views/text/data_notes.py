"""What a row says of its data: where its operands came from, and what it changed."""

from collections.abc import Sequence
from typing import NamedTuple

from tracer.analysis.dataflow.flow import Flow, Version, operand_name, results, version
from tracer.analysis.events import given, short_name
from tracer.analysis.focus import Focused
from tracer.analysis.labels.formatting import shorten
from tracer.trace.events import Event
from tracer.trace.values import TensorValue, tensors_in
from tracer.views.rows import Line
from tracer.views.text.event_labels import MAX_PATH, EventLabels

MAX_SOURCES = 4
MAX_NAME = 24
MAX_ELEMENTS = 4


class Above(NamedTuple):
    """What the row above gave, inside a `forward` or a function that it called."""

    forward: Event
    versions: set[Version]
    end: int

    @classmethod
    def first_row_of(cls, forward: Event, flow: Flow) -> "Above":
        return cls(forward, set(map(version, flow.operands(forward)[:1])), forward.step)

    def after(self, events: Sequence[Event]) -> "Above":
        last = events[-1]
        unknown = given(last)[:1] if last.result is None else []  # it may have given its operand back
        return Above(self.forward, results(events) | set(map(version, unknown)), last.end or last.step)


class _Operand(NamedTuple):
    source: str
    variable: str
    is_from_above: bool


class DataNotes:
    def __init__(self, shown: Focused, event_labels: EventLabels) -> None:
        self.flow = Flow(shown.whole)
        self._trace, self._event_labels, self._labels = shown.whole, event_labels, event_labels.labels
        self._writes: dict[int, dict[int, TensorValue]] = {}  # by step and tensor
        for write in shown.writes:
            self._writes.setdefault(write.step, {})[write.after.tensor] = write.after
        self._rows: dict[int, int] = {}  # the step at the left of the row that a step is in

    def sources(self, run: Sequence[Event], above: Above) -> Line:
        """Nothing if all that a row takes comes from the row above. Else `x from ...`, or `← a, b`."""
        self._rows.update({event.step: run[0].step for event in run})
        operands = self._operands(run, above)
        others = [operand for operand in operands if not operand.is_from_above]
        if not others:
            return []
        if all(operand.variable for operand in others):
            spelled = self._labels.written(run[-1])
            by_source: dict[str, list[str]] = {}
            for operand in sorted(others, key=lambda operand: spelled.find(operand.variable)):
                by_source.setdefault(operand.source, []).append(operand.variable)
            told = (f"{', '.join(variables)} from {source}" for source, variables in by_source.items())
            return [("; ".join(told), "module")]
        listed = list(dict.fromkeys(operand.source for operand in operands))
        if len(listed) > MAX_SOURCES:
            listed[MAX_SOURCES - 2 : -1] = [f"… {len(listed) - MAX_SOURCES + 1} more"]
        return [("← ", "quiet"), (", ".join(listed), "module")]

    def _operands(self, run: Sequence[Event], above: Above) -> list[_Operand]:
        """Those that come from outside the row, and from somewhere that can be named."""
        taken = {
            version(tensor): (tensor, event)
            for event in run
            for tensor in self.flow.operands(event)
            if (tensor.source or 0) < run[0].step
        }
        operands = []
        for place, (tensor, event) in enumerate(taken.values()):
            *_, root = self.flow.before_rearranging(tensor)
            if self.flow.is_state(root):  # it is listed with the others, but is not shown by itself
                operands.append(
                    _Operand(
                        (self._labels.tensor_name(root.tensor) or "a parameter").rpartition(".")[2], "", True
                    )
                )
                continue
            source, is_module = self._source(tensor, event, above.forward)
            # A layer's further arguments that plain ops made are masks, positions and their like.
            if source and (is_module or not place or event.kind == "function"):
                is_from_above = self.flow.comes_from(tensor, above.versions, above.end)
                operands.append(_Operand(source, operand_name(tensor, event, self._labels), is_from_above))
        return operands

    def running_mean(self, event: Event) -> Line:
        """The first time that a norm changes it, and the first time that one leaves it alone."""
        before = next((a.value for a in event.args if a.name == "running_mean"), None)
        if not isinstance(before, TensorValue) or not self._trace.has_sources or event.error:
            return []
        after = self._writes.get(event.step, {}).get(before.tensor)
        if not self._event_labels.first_time(f"running mean, {after is None}", event):
            return []
        if after is None:
            words = f"stays {self._numbers(before)}" if self._numbers(before) else "is not changed"
        elif self._numbers(before) and self._numbers(after):
            words = f"changes: {self._numbers(before)} → {self._numbers(after).removeprefix('mean ')}"
        else:
            words = "changes"
        return [("running_mean ", "registry"), (words.replace("stays mean", "stays at mean"), "")]

    def updated(self, event: Event) -> Line:
        """Whose parameters an optimizer's step wrote to, where the program has several optimizers."""
        if event.optimizer is None or short_name(event) != "step" or len(self._trace.optimizers) < 2:
            return []
        steps = range(event.step, (event.end or event.step) + 1)
        written = {tensor for step in steps for tensor in self._writes.get(step, ())}
        shared: dict[str, list[str]] = {}  # for each model, the path to a module that has them all
        for tensor in self._trace.optimizers[event.optimizer].parameters:
            if tensor in written and tensor in self._labels.registrations:
                path = self._labels.module(self._labels.registrations[tensor][0].module).split(".")
                common = shared.setdefault(path[0], path)
                while path[: len(common)] != common:
                    common.pop()
        owners = ", ".join(map(".".join, shared.values()))
        return [("updates parameters of ", "quiet"), (shorten(owners, MAX_PATH), "module")] if owners else []

    def _numbers(self, tensor: TensorValue) -> str:
        summary = self._trace.summary(tensor)
        if summary is None or summary.mean is None:
            return ""
        if summary.elements and len(summary.elements) <= MAX_ELEMENTS:
            return f"[{', '.join(f'{number:.3g}' for number in summary.elements)}]"
        return f"mean {summary.mean:.3g}"

    def _source(self, tensor: TensorValue, reader: Event, forward: Event) -> tuple[str, bool]:
        """Where a tensor came from, in words, and whether that is a module or its input. Empty if unknown."""
        inputs = [version(each) for each in self.flow.operands(forward) if forward.kind == "forward"]
        owner = self._name(forward.module, forward.module)
        for earlier in self.flow.before_rearranging(tensor):
            if version(earlier) in inputs[:1]:
                return f"{owner}'s input", True
            if call := self.flow.returned_by(earlier, reader):
                return self._name(call.module, forward.module), True
        earlier = next((t for t in self.flow.before_rearranging(tensor) if t.source in self._rows), earlier)
        if earlier.source not in self._rows and version(earlier) in inputs:
            name = next((a.name for a in forward.args if earlier in tensors_in(a.value)), None)
            return f"{owner}'s {name or 'input'}", False
        if earlier.source is None:
            return "", False
        maker, step = self._trace.event(earlier.source), self._rows.get(earlier.source, earlier.source)
        return f"{self._labels.function(maker)} at " * (maker.namespace == "F") + f"step {step}", False

    def _name(self, module: int | None, seen_from: int | None) -> str:
        """The end of a long path; and `net.0`, as a bare number would be taken for a step."""
        name = "" if module is None else self._labels.module(module, seen_from)
        parts = (self._labels.module(module or 0) if name[:1].isdecimal() else name).split(".")
        starts = [start for start, part in enumerate(parts) if not part.isdecimal()] or [0]
        start = next((start for start in starts if len(".".join(parts[start:])) <= MAX_NAME), starts[-1])
        return "…" * (start > 0) + shorten(".".join(parts[start:]), MAX_PATH)
