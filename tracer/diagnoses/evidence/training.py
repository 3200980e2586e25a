"""The training in a trace: its losses, backward passes and optimizer steps."""

from functools import cached_property

from tracer.analysis.dataflow.lineage import Lineage
from tracer.analysis.events import argument, between, given, short_name
from tracer.diagnoses.evidence.events import EventIndex
from tracer.trace import Trace
from tracer.trace.events import Event
from tracer.trace.values import NONE


class TrainingIndex:
    def __init__(self, trace: Trace, events: EventIndex, lineage: Lineage) -> None:
        self._trace, self._events, self._lineage = trace, events, lineage

    @cached_property
    def optimizer_steps(self) -> list[Event]:
        return [
            event for event in self._events.methods("step") if event.optimizer is not None and not event.error
        ]

    @cached_property
    def backward_passes(self) -> list[Event]:
        """Without the `autograd.backward` that a `Tensor.backward` calls."""
        calls = {
            e.step: e for e in self._events.of_kind("backward") if e.namespace and short_name(e) == "backward"
        }
        return [call for call in calls.values() if call.parent not in calls]

    @cached_property
    def updates(self) -> list[Event]:
        """The optimizer steps or, in a program that updates its weights by hand, the backward passes.

        A thinned range counts as one, with the step that the range follows.
        """
        recorded = {event.step: event for event in self.optimizer_steps or self.backward_passes}
        thinned = [
            recorded[repeat.like]._replace(step=span.after)
            for span in self._trace.thinned
            for repeat in span.repeats
            if repeat.like is not None and repeat.like in recorded
        ]
        return sorted([*recorded.values(), *thinned], key=lambda event: event.step)

    @cached_property
    def repeated_after_learning(self) -> set[int | None]:
        """The steps that were repeated, in a thinned range, once all learning was over."""
        learning = {event.step for event in self.optimizer_steps or self.backward_passes}
        repeated: set[int | None] = set()
        for span in self._trace.thinned:
            for repeat in span.repeats if span.after >= max(learning, default=0) else ():
                repeated = set() if repeat.like in learning else repeated | {repeat.like}
        return repeated

    @cached_property
    def repeated(self) -> set[int | None]:
        """The steps that represent thinned calls."""
        return {repeat.like for span in self._trace.thinned for repeat in span.repeats}

    def reached(self, first: int, last: int) -> set[int]:
        """The tensors whose `.grad` was added to between two steps."""
        graphs = {
            event.graph
            for event in between(self.backward_passes, first, last)
            if event.graph is not None and event.error is None and argument(event, "inputs") in (None, NONE)
        }
        return {n.tensor for graph in graphs for n in self._trace.graphs[graph].nodes if n.tensor is not None}

    def creation(self, optimizer: int | None) -> Event | None:
        """The `__init__` of an optimizer."""
        return next((e for e in self._events.methods("__init__") if e.optimizer == optimizer), None)

    def losses(self, *names: str) -> list[Event]:
        """The calls of these loss functions, except those that another loss function makes."""
        return [
            e
            for e in self._events.functions(*names)
            if e.namespace == "F" and self._lineage.op_of(e.step) is e
        ]

    @cached_property
    def steps_in_graphs(self) -> set[int]:
        """The steps of the ops that a backward pass went through."""
        passes = [event for event in self._events.of_kind("backward") if event.namespace]
        return {
            op.step for op in self._lineage.behind([t for e in passes for t in given(e)[:1]], only_graph=True)
        }

    @cached_property
    def in_graphs(self) -> set[int]:
        """The tensors that some autograd graph sends a gradient to."""
        return {
            node.tensor for graph in self._trace.graphs for node in graph.nodes if node.tensor is not None
        }

    @cached_property
    def optimized(self) -> set[int]:
        return {tensor for optimizer in self._trace.optimizers for tensor in optimizer.parameters}
