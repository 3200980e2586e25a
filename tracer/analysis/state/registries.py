"""The registries of any module at any moment, replayed from the trace's changes."""

import bisect
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from tracer.trace import Trace, once_per_trace
from tracer.trace.events import Event
from tracer.trace.tables import ATTRIBUTES, REGISTRIES, Change
from tracer.trace.values import ModuleValue, PlainValue, TensorValue, make

_Registry = tuple[list[int], dict[str, Change]]  # the places of its changes, and its entries after the last


class _Index(NamedTuple):
    times: list[int]  # of the changes
    by_module: dict[int, dict[str, _Registry]]
    by_step: dict[int | None, list[Change]]
    by_registry: dict[str, list[Change]]


@once_per_trace
def _index(trace: Trace) -> _Index:
    index = _Index([], defaultdict(dict), defaultdict(list), defaultdict(list))
    times, by_module, by_step, by_registry = index
    time = 0
    for place, change in enumerate(trace.changes):
        if change.after > time:  # threads may note theirs slightly out of order; bisection needs them sorted
            time = change.after
        times.append(time)
        own, registry = by_module[change.module], change.registry
        places, entries = own.get(registry) or own.setdefault(registry, ([], {}))
        places.append(place)
        _apply(change, entries)
        by_step[change.step].append(change)
        by_registry[registry].append(change)
    return index


def changes_to(trace: Trace, registry: str) -> Sequence[Change]:
    """The changes to this registry in all modules, in order."""
    return _index(trace).by_registry.get(registry, ())


def _apply(change: Change, entries: dict[str, Change]) -> None:
    if change.value is None:
        entries.pop(change.name, None)
    else:
        entries[change.name] = change


class RegistryHistory:
    """A moment is a count of changes: `before` and `after` give one for a step, and `end` is the last."""

    def __init__(self, trace: Trace) -> None:
        self._changes = trace.changes
        self.end = len(trace.changes)
        self._times, self._by_module, self._by_step, _ = _index(trace)

    def before(self, step: int) -> int:
        """The moment at which a step is entered."""
        return bisect.bisect_left(self._times, step)

    def after(self, event: Event) -> int:
        """The moment at which a call has returned."""
        if event.end is None:
            return self.end
        moment = self.before(event.end)
        while moment < self.end and self._times[moment] == event.end:
            if (self._changes[moment].step or 0) < event.step:  # made by a caller, after this one returned
                break
            moment += 1
        return moment

    def made_by(self, step: int) -> list[Change]:
        """The changes that a call made itself, not through further calls."""
        return self._by_step.get(step, [])

    def entries(self, module: int, registry: str, moment: int | None = None) -> Mapping[str, Change]:
        """A registry's names in order, each with the change that gave it its value."""
        places, entries = self._by_module[module].get(registry) or ([], {})
        if places and moment is not None and moment <= places[-1]:
            entries = {}
            for place in places[: bisect.bisect_left(places, moment)]:
                _apply(self._changes[place], entries)
        return entries

    def registries(self, module: int) -> Iterable[str]:
        """Those that ever have an entry."""
        return self._by_module[module].keys()

    def children(self, module: int, moment: int | None = None) -> dict[str, int]:
        entries = self.entries(module, "_modules", moment)
        return {name: c.value.module for name, c in entries.items() if type(c.value) is ModuleValue}

    def tensors(self, module: int, registry: str, moment: int | None = None) -> dict[str, TensorValue]:
        entries = self.entries(module, registry, moment)
        return {name: c.value for name, c in entries.items() if type(c.value) is TensorValue}

    def below(self, tops: Iterable[int], moment: int | None = None) -> dict[int, int]:
        """The modules at and below `tops`, and how far below."""
        levels = dict.fromkeys(tops, 0)
        pending = list(levels)
        for module in pending:
            for child in self.children(module, moment).values():
                if child not in levels:
                    levels[child] = levels[module] + 1
                    pending.append(child)
        return levels

    def frozen(self, call: Event) -> str | None:
        """As `TreeNode.frozen` words it, for a module when it was called. None if it has no parameters."""
        moment = self.after(call)
        modules = self.below([] if call.module is None else [call.module], moment)
        states = {t.requires_grad for m in modules for t in self.tensors(m, "_parameters", moment).values()}
        return (
            None if not states else "partly frozen" if len(states) > 1 else "" if states.pop() else "frozen"
        )

    def exists(self, module: int, moment: int) -> bool:
        """Whether its registries have been made. A compiled model, or a student's, may have no mode."""
        if self.training(module, moment) is not None:
            return True
        return any(self.entries(module, registry, moment) for registry in REGISTRIES)

    def training(self, module: int, moment: int | None = None) -> bool | None:
        """The module's mode; None before its `Module.__init__` has run."""
        change = self.entries(module, ATTRIBUTES, moment).get("training")
        return change.value.text != "False" if change and isinstance(change.value, PlainValue) else None


class Registration(NamedTuple):
    """A registry's entry, for as long as it held one tensor. Times count the steps entered, as in Change."""

    module: int
    name: str
    since: int
    until: int | None = None

    def holds_at(self, step: int | None) -> bool:
        """None means at the end."""
        if step is None:
            return self.until is None
        return self.since <= step and (self.until is None or step <= self.until)


@once_per_trace
def tensor_registrations(trace: Trace) -> dict[int, list[Registration]]:
    """For each tensor that was ever registered, all its registrations in order."""
    registrations: dict[int, list[Registration]] = {}
    occupied: dict[tuple[int, str, str], tuple[list[Registration], int]] = {}
    for change in trace.changes:
        if change.registry not in REGISTRIES:
            continue
        entry = change.module, change.registry, change.name
        if entry in occupied:
            former, index = occupied.pop(entry)
            former[index] = former[index]._replace(until=change.after)
        if isinstance(change.value, TensorValue):
            own = registrations.setdefault(change.value.tensor, [])
            occupied[entry] = own, len(own)
            own.append(make(Registration, (change.module, change.name, change.after, None)))
    return registrations
