"""The events of a trace, indexed by kind and by name."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from tracer.analysis.events import enclosing, short_name
from tracer.analysis.ops import op_name
from tracer.analysis.origins import is_called_by_user, users_line
from tracer.diagnoses.finding import Severity
from tracer.trace import Trace
from tracer.trace.events import Event


class EventIndex:
    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._by_kind: dict[str, list[Event]] = defaultdict(list)
        for event in trace.events:
            self._by_kind[event.kind].append(event)
        self.raised = [event for event in trace.events if event.error]

    def of_kind(self, kind: str) -> list[Event]:
        return self._by_kind.get(kind, [])

    def functions(self, *names: str) -> list[Event]:
        """The calls of these functions or tensor methods, in order."""
        found = (event for name in names for event in self._functions.get(name, ()))
        return sorted(found, key=lambda event: event.step)

    def methods(self, name: str) -> list[Event]:
        return self._methods.get(name, [])

    def enclosing(self, event: Event) -> Iterator[Event]:
        return enclosing(self._trace, event)

    def nearest(self, event: Event, *kinds: str) -> Event | None:
        return next((outer for outer in self.enclosing(event) if outer.kind in kinds), None)

    def outermost(self, event: Event) -> Event:
        """The module call that began the pass which an event is part of."""
        passes = [outer for outer in self.enclosing(event) if outer.kind in ("call", "forward")]
        return passes[-1] if passes else event

    @cached_property
    def failures(self) -> list[Event]:
        """For each exception, the innermost call that it left. Attribute probes do not count."""
        failed = [event for event in self.raised if event.kind != "getattr"]
        passed_on = {
            event.parent
            for event in failed
            if event.parent and self._trace.event(event.parent).end == event.end
        }
        return [event for event in failed if event.step not in passed_on]

    def is_fatal(self, event: Event) -> bool:
        """Whether the exception that left this call ended the program."""
        failure = self._trace.failure
        if failure is None or event.error != failure.type or not all(e.error for e in self.enclosing(event)):
            return False
        return users_line(self._trace, event) == (failure.file, failure.line) or event.end == len(
            self._trace.events
        )

    def severity_of_failure(self, event: Event) -> Severity:
        return "error" if self.is_fatal(event) else "warning"

    def first_of_each_line(self, events: Iterable[Event]) -> list[Event]:
        """For each line and module, the first: in a loop, it represents the later ones."""
        firsts: dict[object, Event] = {}
        for event in events:
            firsts.setdefault((users_line(self._trace, event), event.module), event)
        return list(firsts.values())

    def users_ops(self, *names: str) -> list[Event]:
        """The ops of these plain names, or of any, that the user's code calls itself. In order."""
        return [op for op in self._users_ops if not names or op_name(op) in names]

    @cached_property
    def _users_ops(self) -> list[Event]:
        return [e for e in self.of_kind("function") if not e.error and is_called_by_user(self._trace, e)]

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
