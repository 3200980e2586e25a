"""One trace, indexed for the questions that several rules ask."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from tracer.analysis.dataflow.lineage import CASTS, MOVING, Lineage, Link
from tracer.analysis.events import argument, between, enclosing, given, short_name
from tracer.analysis.labels.formatting import listed, shorten
from tracer.analysis.labels.names import Labels
from tracer.analysis.numbers.health import Health
from tracer.analysis.origins import Place, is_a, is_called_by_program, is_called_by_user, is_users, users_line
from tracer.analysis.state.registries import RegistryHistory
from tracer.diagnoses.finding import Mistake, Severity
from tracer.trace import Trace
from tracer.trace.events import Event
from tracer.trace.tables import ATTRIBUTES
from tracer.trace.values import NONE, TensorValue, Value


class Evidence:
    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        self.history = RegistryHistory(trace)
        self.labels = Labels(trace)
        # Under --batches, what a loop does only every so many batches may never have come.
        self.ran_in_full = trace.complete and trace.failure is None and trace.batches_per_pass is None
        self._ever_below: dict[int, set[int]] = {}
        self._by_kind: dict[str, list[Event]] = {}
        for event in trace.events:
            self._by_kind.setdefault(event.kind, []).append(event)

    # ---- Events

    def of_kind(self, kind: str) -> list[Event]:
        return self._by_kind.get(kind, [])

    def functions(self, *names: str) -> list[Event]:
        """The calls of these functions or tensor methods, in order."""
        found = (event for name in names for event in self._functions.get(name, ()))
        return sorted(found, key=lambda event: event.step)

    def methods(self, name: str) -> list[Event]:
        return self._methods.get(name, [])

    def enclosing(self, event: Event) -> Iterator[Event]:
        return enclosing(self.trace, event)

    def nearest(self, event: Event, *kinds: str) -> Event | None:
        return next((outer for outer in self.enclosing(event) if outer.kind in kinds), None)

    def outermost(self, event: Event) -> Event:
        """The module call that began the pass which an event is part of."""
        passes = [outer for outer in self.enclosing(event) if outer.kind in ("call", "forward")]
        return passes[-1] if passes else event

    @cached_property
    def failures(self) -> list[Event]:
        """For each exception, the innermost call that it left. Attribute probes do not count."""
        failed = [event for event in self.trace.events if event.error and event.kind != "getattr"]
        passed_on = {
            event.parent
            for event in failed
            if event.parent and self.trace.event(event.parent).end == event.end
        }
        return [event for event in failed if event.step not in passed_on]

    def is_fatal(self, event: Event) -> bool:
        """Whether the exception that left this call ended the program."""
        failure = self.trace.failure
        if failure is None or event.error != failure.type or not all(e.error for e in self.enclosing(event)):
            return False
        return self.place(event) == (failure.file, failure.line) or event.end == len(self.trace.events)

    def severity_of_failure(self, event: Event) -> Severity:
        return "error" if self.is_fatal(event) else "warning"

    @cached_property
    def optimizer_steps(self) -> list[Event]:
        return [event for event in self.methods("step") if event.optimizer is not None and not event.error]

    @cached_property
    def backward_passes(self) -> list[Event]:
        """Without the `autograd.backward` that a `Tensor.backward` calls."""
        calls = {e.step: e for e in self.of_kind("backward") if e.namespace and short_name(e) == "backward"}
        return [call for call in calls.values() if call.parent not in calls]

    @cached_property
    def learning(self) -> list[Event]:
        """The optimizer steps or, in a program that updates its weights by hand, the backward passes.

        Those of a thinned stretch are one event like them, with the step that the stretch follows.
        """
        recorded = {event.step: event for event in self.optimizer_steps or self.backward_passes}
        thinned = [
            recorded[repeat.like]._replace(step=stretch.after)
            for stretch in self.trace.thinned
            for repeat in stretch.repeats
            if repeat.like is not None and repeat.like in recorded
        ]
        return sorted([*recorded.values(), *thinned], key=lambda event: event.step)

    @cached_property
    def repeated_after_learning(self) -> set[int | None]:
        """The steps that were repeated, in a thinned stretch, once all learning was over."""
        learning = {event.step for event in self.optimizer_steps or self.backward_passes}
        repeated: set[int | None] = set()
        for stretch in self.trace.thinned:
            for repeat in stretch.repeats if stretch.after >= max(learning, default=0) else ():
                repeated = set() if repeat.like in learning else repeated | {repeat.like}
        return repeated

    @cached_property
    def repeated(self) -> set[int | None]:
        """The steps that thinned calls were like."""
        return {repeat.like for stretch in self.trace.thinned for repeat in stretch.repeats}

    def reached(self, first: int, last: int) -> set[int]:
        """The tensors whose `.grad` was added to between two steps."""
        graphs = {
            event.graph
            for event in between(self.backward_passes, first, last)
            if event.graph is not None and event.error is None and argument(event, "inputs") in (None, NONE)
        }
        return {n.tensor for graph in graphs for n in self.trace.graphs[graph].nodes if n.tensor is not None}

    def creation(self, optimizer: int | None) -> Event | None:
        return next((e for e in self.methods("__init__") if e.optimizer == optimizer), None)

    def losses(self, *names: str) -> list[Event]:
        """Not those that another loss function calls."""
        return [e for e in self.functions(*names) if e.namespace == "F" and self.lineage.op_of(e.step) is e]

    def first_of_each_line(self, events: Iterable[Event]) -> list[Event]:
        """One turn of a loop stands for the others."""
        firsts: dict[object, Event] = {}
        for event in events:
            firsts.setdefault((self.place(event), event.module), event)
        return list(firsts.values())

    # ---- Data

    @cached_property
    def lineage(self) -> Lineage:
        return Lineage(self.trace)

    @cached_property
    def health(self) -> Health:
        return Health(self.trace, self.history, self.labels)

    @cached_property
    def in_training(self) -> set[int]:
        """The steps of the ops that a backward pass went through."""
        passes = [event for event in self.of_kind("backward") if event.namespace]
        return {
            op.step for op in self.lineage.behind([t for e in passes for t in given(e)[:1]], only_graph=True)
        }

    def origin_of_numbers(self, link: Link) -> Link:
        """Back through slicing and joining, and through the casts of a loop. One before it makes the data."""

        def hands_on(op: Event, operand: TensorValue) -> bool:
            is_routine = self.trace.round_of(op.step) is not None or operand.dtype == link.tensor.dtype
            name = short_name(op)
            is_source = operand in given(op)[:1] or name in ("stack", "cat")
            return is_source and (name in MOVING or (name in CASTS and is_routine))

        return self.lineage.origin(link, hands_on)

    # ---- Modules

    def is_a(self, module: int | None, *class_names: str) -> bool:
        return is_a(self.trace, module, *class_names)

    def original(self, module: int) -> int:
        replica_of = self.trace.modules[module].replica_of
        return module if replica_of is None else replica_of

    def name(self, module: int) -> str:
        """`fc1`; `net.0`, as a bare number says little; or for a root its variable or class."""
        module = self.original(module)
        name = self.labels.module(module, module)
        return self.labels.module(module) if name[:1].isdecimal() else name

    def spelling(self, module: int) -> str:
        """For code in a fix, where a class's name must not stand in for the object."""
        name, root = self.name(module), self.trace.modules[module].root
        head, dot, rest = name.partition(".")
        return f"model{dot}{rest}" if head.partition("#")[0] == self.labels.class_of(root) else name

    def tree(self, top: int, moment: int | None = None) -> list[int]:
        return list(self.history.below([top], moment))

    def ever_below(self, root: int) -> set[int]:
        """A root's tree with the modules that left it. Unlike `ModuleInfo.root`, it allows for sharing."""
        if root not in self._ever_below:
            former = (n for n, info in enumerate(self.trace.modules) if info.root == root)
            self._ever_below[root] = {*self.tree(root), *former}
        return self._ever_below[root]

    def tensors_below(self, top: int, registry: str, moment: int | None = None) -> list[TensorValue]:
        modules = self.tree(top, moment)
        return [t for module in modules for t in self.history.tensors(module, registry, moment).values()]

    def setting(self, module: int, name: str, step: int) -> Value | None:
        change = self.history.entries(module, ATTRIBUTES, self.history.before(step)).get(name)
        return change.value if change else None

    @cached_property
    def built(self) -> dict[int, Event]:
        """The outermost `__init__` of each module that was built during the recording."""
        return {e.module: e for e in reversed(self.of_kind("init")) if e.module is not None}

    @cached_property
    def owners(self) -> dict[int, list[int]]:
        """For each tensor that was ever a parameter or a buffer, the modules that it was registered in."""
        return {tensor: [home.module for home in homes] for tensor, homes in self.labels.homes.items()}

    @cached_property
    def models(self) -> set[int]:
        """The roots that have state."""
        return {self.trace.modules[owner].root for owners in self.owners.values() for owner in owners}

    @cached_property
    def in_graphs(self) -> set[int]:
        """The tensors that some autograd graph sends a gradient to."""
        return {node.tensor for graph in self.trace.graphs for node in graph.nodes if node.tensor is not None}

    @cached_property
    def optimized(self) -> set[int]:
        return {tensor for optimizer in self.trace.optimizers for tensor in optimizer.parameters}

    # ---- Reporting

    def is_users(self, file: str | None) -> bool:
        return is_users(self.trace, file)

    def place(self, event: Event) -> Place:
        return users_line(self.trace, event)

    def at(self, event: Event) -> str:
        """` (train.py:12)`, to follow the mention of something that is on another line than the finding."""
        return _in_brackets(self.place(event))

    def built_place(self, module: int | None) -> Place | None:
        """The user's line that made a layer; for a copy, the one that made the only one of its class."""
        if module in self.built and module is not None:
            return self.place(self.built[module])
        twins = [
            m
            for m in self.built
            if module is not None and self.trace.modules[m].cls == self.trace.modules[module].cls
        ]
        return self.built_place(twins[0]) if len(twins) == 1 else None

    def built_at(self, module: int) -> str:
        return _in_brackets(self.built_place(module))

    def optimizer_place(self, optimizer: int) -> Place | None:
        made = self.creation(optimizer)
        return made and self.place(made)

    def optimizer_at(self, optimizer: int) -> str:
        return _in_brackets(self.optimizer_place(optimizer))

    def setting_place(self, op: Event) -> Place:
        """Where an op got its settings: on its line, or where its layer was made."""
        layer = self._layer_of(op)
        return (layer and self.built_place(layer.module)) or self.place(op)

    def line_of_use(self, op: Event) -> Place:
        """The line that puts an op there: its call, or for a layer of a Sequential, where it is listed."""
        layer = self._layer_of(op)
        return (
            self.setting_place(op) if layer and not is_called_by_user(self.trace, layer) else self.place(op)
        )

    def lines(self, pattern: str) -> list[Place]:
        """Those of the user's recorded lines that match, for what is no call: `opt.step` without brackets."""
        return [
            (file, number)
            for file, source in self.trace.files.items()
            if self.is_users(file)
            for number, text in source.lines.items()
            if re.search(pattern, text.partition("#")[0].rstrip())
        ]

    def line_before(self, event: Event, pattern: str) -> Place | None:
        """The nearest matching line at or above an event's own, in the same function."""
        file, line = self.place(event)
        functions = self.trace.files[file].functions.items() if file else ()

        def home(number: int | None) -> int:
            return max([first for first, last in functions if first <= (number or 0) <= last], default=0)

        near = [p for p in self.lines(pattern) if p[0] == file and (p[1] or 0) <= (line or 0)]
        return next((place for place in reversed(near) if home(place[1]) == home(line)), None)

    def spelled(self, op: Event) -> str:
        """An op as the source has it, or the backend's layer that it is."""
        if (layer := self._layer_of(op)) and layer.module is not None:
            name, cls = self.name(layer.module), self.labels.class_of(layer.module)
            return name if name.startswith(cls) else f"{cls} {name}"
        expression = self.labels.expression(op)
        return f"`{shorten(expression.text, 60)}`" if expression else self.labels.function(op)

    def loss_name(self, loss: Event) -> str:
        is_layer = loss.module is not None and self.is_a(loss.module, "_Loss")
        return self.labels.class_of(loss.module or 0) if is_layer else f"F.{short_name(loss)}"

    def tensor_names(self, tensors: Iterable[int]) -> str:
        def name(tensor: int) -> str:
            known = self.labels.tensor_name(tensor)
            if known is None:
                return "a tensor outside the model"
            is_ambiguous = "." not in known or known[0].isdecimal()
            prefix = f"{self.name(self.trace.modules[self.owners[tensor][0]].root)}."
            return prefix + known.removeprefix(prefix) if is_ambiguous or len(self.models) > 1 else known

        return listed(map(name, tensors))

    def _layer_of(self, op: Event) -> Event | None:
        """The call of the backend's layer that runs it."""
        call = op if op.kind == "call" else self.nearest(op, "call")
        is_own = op.kind != "call" and is_called_by_program(self.trace, op)
        return None if is_own or call is None or op.namespace == "optim" else call

    def mistake(
        self,
        severity: Severity,
        event: Event,
        message: str,
        why: str,
        fix: str,
        place: Place | None = None,
    ) -> Mistake:
        file, line = place or self.place(event)
        return Mistake(severity, event.step, file, line, message, why, fix)

    @cached_property
    def _functions(self) -> dict[str, list[Event]]:
        return _by_name(self.of_kind("function"))

    @cached_property
    def _methods(self) -> dict[str, list[Event]]:
        return _by_name(self.of_kind("method"))


def _in_brackets(place: Place | None) -> str:
    return f" ({place[0]}:{place[1]})" if place and place[0] else ""


def _by_name(events: Iterable[Event]) -> dict[str, list[Event]]:
    named: dict[str, list[Event]] = {}
    for event in events:
        named.setdefault(short_name(event), []).append(event)
    return named
