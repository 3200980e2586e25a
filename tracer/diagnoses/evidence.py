"""One trace, indexed for the questions that several rules ask."""

import bisect
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from tracer.analysis.names import Labels
from tracer.analysis.origins import origin_of
from tracer.analysis.phases import short_name
from tracer.analysis.state import History
from tracer.diagnoses.finding import Mistake, Severity
from tracer.trace import Trace
from tracer.trace.events import Event
from tracer.trace.tables import ATTRIBUTES
from tracer.trace.values import PlainValue, TensorValue, Value, tensors_in

Place = tuple[str | None, int | None]
MAX_LISTED = 3
COMMAND_LINE = "<command line>"  # the file of an expression target


class Evidence:
    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        self.history = History(trace)
        self.labels = Labels(trace)
        self.ran_to_its_end = trace.complete and trace.failure is None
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
        """The calls around an event, innermost first, across threads."""
        while (step := event.parent or event.started_by) is not None:
            event = self.trace.event(step)
            yield event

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
        return [e for e in self.of_kind("backward") if e.namespace and short_name(e) == "backward"]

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

    # ---- Modules

    def is_a(self, module: int | None, *class_names: str) -> bool:
        """Whether a module's class is, or derives from, one of the backend's classes."""
        if module is None:
            return False
        classes = self.trace.classes
        chain = (classes[number] for number in classes[self.trace.modules[module].cls].mro)
        return any(cls.name in class_names and cls.origin == "backend" for cls in chain)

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
        modules, seen = [top], {top}
        for module in modules:
            new = [child for child in self.history.children(module, moment).values() if child not in seen]
            seen.update(new)
            modules += new
        return modules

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
    def differentiated(self) -> set[int]:
        """The tensors that `autograd.grad` was asked about."""
        calls = (e for e in self.of_kind("backward") if e.namespace and short_name(e) == "grad")
        return {tensor.tensor for call in calls for tensor in tensors_in(argument(call, "inputs"))}

    @cached_property
    def optimized(self) -> set[int]:
        return {tensor for optimizer in self.trace.optimizers for tensor in optimizer.parameters}

    # ---- Reporting

    def is_users(self, file: str | None) -> bool:
        return origin_of(self.trace, file) == "user" and file != COMMAND_LINE

    def place(self, event: Event) -> Place:
        """The nearest line of the user's own that led to an event."""
        if self.is_users(event.caller_file):
            return event.caller_file, event.caller_line
        for outer in self.enclosing(event):
            if self.is_users(outer.caller_file):
                return outer.caller_file, outer.caller_line
        return (event.file, event.line) if self.is_users(event.file) else (None, None)

    def at(self, event: Event) -> str:
        """` (train.py:12)`, to follow the mention of something that is on another line than the finding."""
        file, line = self.place(event)
        return f" ({file}:{line})" if file else ""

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


def _by_name(events: Iterable[Event]) -> dict[str, list[Event]]:
    named: dict[str, list[Event]] = {}
    for event in events:
        named.setdefault(short_name(event), []).append(event)
    return named


def argument(event: Event, name: str) -> Value | None:
    return next((given.value for given in event.args if given.name == name), None)


def first_tensor(event: Event) -> TensorValue | None:
    """A call's first argument, if that is a tensor."""
    first = event.args[0].value if event.args else None
    return first if isinstance(first, TensorValue) else None


def literal(value: Value | None) -> str | None:
    return value.text if isinstance(value, PlainValue) else None


def whole_number(value: Value | None) -> int | None:
    text = literal(value) or ""
    return int(text) if text.removeprefix("-").isdecimal() and len(text) < 20 else None


def between(events: Sequence[Event], first: int, last: int) -> Sequence[Event]:
    """Those of some ordered events that come after step `first`, up to and including step `last`."""
    start, stop = (bisect.bisect_right(events, step, key=lambda event: event.step) for step in (first, last))
    return events[start:stop]


def listed(names: Iterable[str]) -> str:
    """`a`, `a and b`, `a, b, c and 4 more`"""
    unique = list(dict.fromkeys(names))
    if len(unique) > MAX_LISTED + 1:
        unique[MAX_LISTED:] = [f"{len(unique) - MAX_LISTED:,} more"]
    return " and ".join(filter(None, (", ".join(unique[:-1]), *unique[-1:])))
