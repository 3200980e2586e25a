"""A forward pass as a graph: which layer or op gave its tensor to which. Every wire is a recorded source."""

from __future__ import annotations

import bisect
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from tracer.analysis.dataflow.flow import Flow, Version, version
from tracer.analysis.events import given, is_module_call
from tracer.analysis.state.registries import RegistryHistory
from tracer.trace import Trace
from tracer.trace.events import Event
from tracer.trace.values import TensorValue, named_tensors, tensors_in


@dataclass(eq=False, repr=False)
class Node:
    """An input, a closed call of a module, or an op."""

    event: Event | None  # None for an input
    gives: list[TensorValue]
    blocks: tuple[Event, ...] = ()  # the open calls around it, outermost first
    takes: list[Wire] = field(default_factory=list)
    name: str = ""  # of an input


class Wire(NamedTuple):
    maker: Node
    tensor: TensorValue


class Wiring(NamedTuple):
    nodes: list[Node]  # makers before users
    outputs: list[tuple[str, Wire]]  # what the outermost calls returned, if no later one took it


class Wirer:
    def __init__(self, trace: Trace, history: RegistryHistory) -> None:
        self.trace, self.history, self.flow = trace, history, Flow(trace)
        self._threads: dict[int, list[Event]] = {}
        for event in trace.children(None):
            if event.started_by is not None:
                self._threads.setdefault(event.started_by, []).append(event)
        self._units: dict[int | None, list[Event]] = {}
        self._taken: dict[int, list[TensorValue]] = {}
        self._ways = {crossing.step: crossing.way for crossing in trace.crossings}

    def units(self, call: Event | None) -> list[Event]:
        """The module calls and the ops that a call makes, directly or through helpers and hooks."""
        step = call and call.step
        if step not in self._units:
            found, pending = [], self._inside(step)[::-1]
            while pending:
                event = pending.pop()
                if event.kind == "function" or is_module_call(event):
                    found.append(event)
                elif event.kind in ("method", "forward", "hook") and event.namespace != "data":
                    pending += self._inside(event.step)[::-1]
            self._units[step] = found
        return self._units[step]

    def is_layer(self, call: Event) -> bool:
        """It has no children, and calls no module. Or nothing of its inside was recorded."""
        inside = self.units(call)
        has_children = call.module is not None and self.history.children(
            call.module, self.history.after(call)
        )
        return not inside or not (has_children or any(map(is_module_call, inside)))

    def wire(self, events: Sequence[Event], is_open: Callable[[Event], bool]) -> Wiring:
        """`events` are units. A call that is open is replaced by its own."""
        graph = _Graph(self, events)
        blocks: list[tuple[Event, Iterator[Event], dict[Version, Node | None]]] = []
        rest = iter(events)
        while (event := next(rest, None)) is not None or blocks:
            if event is None:
                call, rest, outer = blocks.pop()
                graph.leave(call, outer)
            elif is_module_call(event) and self.units(event) and is_open(event):
                blocks.append((event, rest, graph.enter()))
                rest = iter(self.units(event))
            else:
                graph.add(event, tuple([call for call, _, _ in blocks]))
        return graph.finish()

    def taken(self, event: Event) -> list[TensorValue]:
        """Its operands, and what was made before it and reached its inside in another way."""
        if event.step not in self._taken:
            found, pending = self.flow.inputs(event), [event]
            while pending:
                inner = pending.pop()
                if is_module_call(inner):
                    pending += self.units(inner)
                else:
                    inputs = self.flow.inputs(inner) + self._reentered(inner)
                    found += [t for t in inputs if 0 < (t.source or 0) < event.step]
            self._taken[event.step] = list({version(tensor): tensor for tensor in found}.values())
        return self._taken[event.step]

    def input_names(self, call: Event) -> list[tuple[Version, str]]:
        """The tensors that a call of a module is given, with the names that its `forward` has for them."""
        inner = [call]
        while inner and inner[0].kind != "forward":
            inner = [e for e in self.trace.children(inner[0].step) if e.kind in ("method", "forward")]
        arguments = [argument for event in (call, *inner[:1]) for argument in event.args]
        return [
            (version(t), name)
            for each in arguments
            for name, t in named_tensors(each.value, each.name or "input")
        ]

    def _reentered(self, op: Event) -> list[TensorValue]:
        """For `torch.as_tensor(lengths.numpy())`: its result, with the `numpy()` call as its source.

        Numbers are not followed outside the tensors, so the two are matched by shape and summary.
        """
        made = tensors_in(op.result) if self._ways.get(op.step, "").startswith("from") else []
        exits = self._exits.get(self._numbers(made[0]), []) if made else []
        place = bisect.bisect(exits, op.step)
        return [made[0]._replace(source=exits[place - 1])] if place else []

    def way_outside(self, tensor: TensorValue) -> str | None:
        """`numpy` or `Python`, for a tensor that `taken` has followed through there."""
        return {"to_numpy": "numpy", "to_python": "Python"}.get(self._ways.get(tensor.source or 0, ""))

    @cached_property
    def _exits(self) -> dict[Hashable, list[int]]:
        """The steps at which numbers left the tensors, by those numbers."""
        exits: dict[Hashable, list[int]] = {}
        for step, way in sorted(self._ways.items()):
            for tensor in given(self.trace.event(step))[: way.startswith("to")]:
                if (numbers := self._numbers(tensor)) is not None:
                    exits.setdefault(numbers, []).append(step)
        return exits

    def _numbers(self, tensor: TensorValue) -> Hashable:
        """None if they are unknown, or all 0 or all 1, as unrelated tensors often are."""
        summary = self.trace.summary(tensor)
        if summary is None or summary.min == summary.max in (None, 0, 1):
            return None
        return tensor.shape, summary

    def _inside(self, step: int | None) -> list[Event]:
        if step is None:
            return [event for event in self.trace.children(None) if event.started_by is None]
        return sorted(self.trace.children(step) + self._threads.get(step, []), key=lambda event: event.step)


class _Graph:
    def __init__(self, wirer: Wirer, events: Sequence[Event]) -> None:
        self._wirer, self._calls = wirer, [event for event in events if is_module_call(event)]
        self._nodes: list[Node] = []
        self._by_step: dict[int | None, Node] = {}
        self._inputs: dict[Version, Node] = {}
        self._names = {key: name for call in self._calls[::-1] for key, name in wirer.input_names(call)}
        # Identity, or dropout in eval mode, gives back the very tensor that it got. Later users then get
        # it from there, but only as far as it is passed on: not in another branch of the model.
        # The same holds for a module that returns its own parameter or buffer.
        self._handed_on: dict[Version, Node] = {}
        self._before: dict[Version, Node | None] = {}
        self._outputs: list[tuple[str, Wire]] = []
        self._outermost = {call.step for call in self._calls}

    def enter(self) -> dict[Version, Node | None]:
        outer, self._before = self._before, {}
        return outer

    def leave(self, call: Event, outer: dict[Version, Node | None]) -> None:
        returned = set(map(version, tensors_in(call.result)))
        for key, earlier in self._before.items():
            if key in returned:
                outer.setdefault(key, earlier)
            elif earlier is None:
                self._handed_on.pop(key, None)
            else:
                self._handed_on[key] = earlier
        self._before = outer
        self._note_outputs(call)

    def add(self, event: Event, blocks: tuple[Event, ...]) -> None:
        operands = set(map(version, given(event)))
        is_state = self._wirer.flow.is_state
        returned_state = [t for t in given(event) if is_state(t) and version(t) in self._handed_on]
        takes = [
            Wire(maker, tensor)
            for tensor in self._wirer.taken(event) + returned_state
            if (maker := self._maker(tensor, event, is_needed=version(tensor) in operands))
        ]
        node = self._by_step[event.step] = Node(event, tensors_in(event.result), blocks, takes)
        self._nodes.append(node)
        for tensor in node.gives:
            if (key := version(tensor)) not in operands and not (is_state(tensor) and is_module_call(event)):
                continue
            self._before.setdefault(key, self._handed_on.get(key))
            self._handed_on[key] = node
        self._note_outputs(event)

    def finish(self) -> Wiring:
        outermost = {node: node.blocks[0] if node.blocks else node.event for node in self._nodes}
        passed_on = {
            (wire.maker, version(wire.tensor))
            for node in self._nodes
            for wire in node.takes
            if outermost.get(wire.maker) is not outermost[node]
        }
        outputs = [
            (n, wire) for n, wire in self._outputs if (wire.maker, version(wire.tensor)) not in passed_on
        ]
        order = {key: place for place, key in enumerate(self._names_in_order())}
        inputs = sorted(self._inputs, key=lambda key: order.get(key, len(order)))
        return Wiring([*[self._inputs[key] for key in inputs], *self._nodes], outputs)

    def _names_in_order(self) -> list[Version]:
        return list(dict.fromkeys(version(tensor) for call in self._calls for tensor in given(call)))

    def _note_outputs(self, event: Event) -> None:
        for name, tensor in named_tensors(event.result, "output") if event.step in self._outermost else ():
            for part in self._wirer.flow.parts(tensor):
                if maker := self._maker(part, event, is_needed=False):
                    self._outputs.append((name, Wire(maker, part)))

    def _maker(self, tensor: TensorValue, user: Event, is_needed: bool) -> Node | None:
        key, step = version(tensor), tensor.source
        while step is not None and step not in self._by_step:
            writer = self._wirer.trace.event(step)
            step = writer.parent or writer.started_by
        maker = self._handed_on.get(key) or self._by_step.get(step) or self._inputs.get(key)
        if maker is None and (is_needed or key in self._names):
            name = self._names.get(key) or self._attribute_name(tensor, user)
            maker = self._inputs[key] = Node(None, [tensor], name=name)
        return maker

    def _attribute_name(self, tensor: TensorValue, user: Event) -> str:
        entries = {} if user.module is None else self._wirer.history.tensors(user.module, "__dict__")
        return next((name for name, each in entries.items() if each.tensor == tensor.tensor), "a tensor")
