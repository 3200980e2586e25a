"""The history of a module or of one of its attributes: all that the trace saw happen to it, in order."""

from collections.abc import Iterator
from typing import NamedTuple

from tracer.analysis.events import argument, enclosing, given, is_module_call, literal, short_name
from tracer.analysis.focus import find_modules
from tracer.analysis.labels.caveats import no_call
from tracer.analysis.labels.formatting import shorten, tensor_label
from tracer.analysis.labels.names import Labels
from tracer.analysis.origins import is_called_by_program
from tracer.analysis.state.registries import RegistryHistory
from tracer.errors import TracerError, near_misses
from tracer.trace import Trace
from tracer.trace.events import Event
from tracer.trace.tables import ATTRIBUTES, REGISTRIES, Change, Write
from tracer.trace.values import ModuleValue, TensorValue, leaves, tensors_in


class Subject(NamedTuple):
    module: int
    attribute: str | None = None


class HistoryEntry(NamedTuple):
    event: Event
    verb: str
    words: str
    write: Write | None = None
    is_noticed: bool = False  # it happened at some time before this event, outside any call


def find_subject(trace: Trace, history: RegistryHistory, name: str) -> list[Subject]:
    """`conv2`, `conv2.weight` or `net.conv2.weight`. Each model may have one."""
    if not trace.modules:
        raise TracerError(f"{no_call(trace)} Only a module's attributes have names; give a step's number.")
    path, _, attribute = name.removeprefix("self.").rpartition(".")
    try:
        return [Subject(module) for module in find_modules(trace, history, name.removeprefix("self."))]
    except TracerError:
        pass
    try:
        owners = set(find_modules(trace, history, path) if path else [m.root for m in trace.modules])
    except TracerError:
        owners = set()
    changes = [change for change in trace.changes if change.registry in (*REGISTRIES, ATTRIBUTES)]
    if found := [Subject(c.module, attribute) for c in changes if c.module in owners and c.name == attribute]:
        return list(dict.fromkeys(found))
    known = dict.fromkeys(".".join(filter(None, (trace.modules[c.module].path, c.name))) for c in changes)
    close = near_misses(name, known, n=3) or [each for each in known if each.endswith(f".{attribute}")][:3]
    advice = f"Try {', '.join(close)}." if close else "Give a name such as conv2.weight, or a step's number."
    raise TracerError(f"there is no module or attribute {shorten(name, 60)!r} in this trace. {advice}")


class SubjectHistory:
    def __init__(self, trace: Trace, history: RegistryHistory, labels: Labels, subject: Subject) -> None:
        self._trace, self._history, self._labels, self._subject = trace, history, labels, subject
        self.changes = [change for change in trace.changes if self._is_about(change)]
        self._tensors = {tensor.tensor for change in self.changes for tensor in tensors_in(change.value)}

    def entries(self) -> list[HistoryEntry]:
        found = [*self._registry_changes(), *self._writes(), *self._uses(), *self._parent_changes()]
        return sorted(found, key=lambda entry: entry.event.step)

    def _is_about(self, change: Change) -> bool:
        module, attribute = self._subject
        if attribute is None:
            return change.module == module and (
                change.name == "training" or change.registry.endswith("hooks")
            )
        return (
            change.module == module
            and change.name == attribute
            and change.registry in (*REGISTRIES, ATTRIBUTES)
        )

    def _registry_changes(self) -> Iterator[HistoryEntry]:
        held: dict[tuple[str, str], Change] = {}
        for change in self.changes if self._trace.events else ():
            event = self._trace.event(change.step or min(change.after + 1, len(self._trace.events)))
            before, now = held.get((change.registry, change.name)), change.value
            was = before.value if before else None
            held[change.registry, change.name] = change
            is_noticed = change.step is None
            if self._subject.attribute is None:
                yield from self._state_change(event, change, before)
            elif now is None:
                yield HistoryEntry(event, "removed", f"from {change.registry}", None, is_noticed)
            elif isinstance(was, TensorValue) and isinstance(now, TensorValue) and was.tensor == now.tensor:
                yield from self._form_change(event, was, now)
            elif is_noticed:
                yield HistoryEntry(
                    event, "found", f"in {change.registry}: {self._labels.value(now)}", None, True
                )
            else:
                yield from self._registration(event, change, was is not None)

    def _registration(self, event: Event, change: Change, replaces: bool) -> Iterator[HistoryEntry]:
        chain = [event]
        for outer in enclosing(self._trace, event):
            if outer.kind not in ("setattr", "register") or outer.name != event.name:
                break
            chain.insert(0, outer)
        is_move = self._is_inside(event, "_apply")
        value = next((each for each in given(chain[0]) if each.tensor in self._tensors), None)
        if value is not None and not is_move:
            yield self._creation(chain[0], value)
        route = " → ".join([*map(self._labels.function, chain), change.registry])
        words = f"{route}: {self._labels.value(change.value)}" + ", not persistent" * (not change.persistent)
        if is_move:
            yield HistoryEntry(
                event, "moved", f"{self._cause(event)}: now {self._labels.value(change.value)}"
            )
        else:
            yield HistoryEntry(chain[0], "replaced" if replaces else "filed", words)

    def _creation(self, filing: Event, tensor: TensorValue) -> HistoryEntry:
        maker = filing if tensor.source is None else self._trace.event(tensor.source)
        caller = self._trace.event(maker.parent) if maker.parent else None
        words = f"by {self._labels.function(maker)}" if maker is not filing else "just before this step"
        return HistoryEntry(
            maker, "made", words + (f", in {self._labels.function(caller)}" if caller else "")
        )

    def _form_change(self, event: Event, was: TensorValue, now: TensorValue) -> Iterator[HistoryEntry]:
        if was.requires_grad != now.requires_grad:
            is_known = self._is_inside(event, "requires_grad_")
            words = (
                self._cause(event)
                if is_known
                else f"requires_grad was set to {now.requires_grad} before this step"
            )
            yield HistoryEntry(
                event, "unfrozen" if now.requires_grad else "frozen", words, None, not is_known
            )
        if tensor_label(was) != tensor_label(now):
            is_known = self._is_inside(event, "_apply")
            words = f"{self._cause(event) if is_known else 'before this step'}: now {tensor_label(now)}"
            yield HistoryEntry(event, "moved" if is_known else "changed", words, None, not is_known)

    def _state_change(self, event: Event, change: Change, before: Change | None) -> Iterator[HistoryEntry]:
        if change.registry != ATTRIBUTES:
            hook = self._labels.value(change.value or (before and before.value))
            verb, way = ("unhooked", "left") if change.value is None else ("hooked", "joined")
            yield HistoryEntry(event, verb, f"{hook} {way} {change.registry}", None, change.step is None)
        elif before is not None:
            is_training = self._labels.value(change.value) != "False"
            yield HistoryEntry(event, "train mode" if is_training else "eval mode", self._cause(event))

    def _writes(self) -> Iterator[HistoryEntry]:
        for write in self._trace.writes:
            event = self._trace.event(write.after.source or write.step)
            if write.after.tensor not in self._tensors or self._is_inside(event, "_apply"):
                continue
            outer = [event, *enclosing(self._trace, event)]
            inside = f", in {self._labels.function(outer[1])}" if outer[1:] else ""
            by = f"by {self._labels.function(event)}{inside}"
            if write.after.source is None:
                yield HistoryEntry(
                    event, "changed", "by something that was not seen, before this step", write, True
                )
            elif self._is_inside(event, "load_state_dict"):
                yield HistoryEntry(event, "loaded", self._cause(event), write)
            elif event.namespace == "nn.init" or any(each.kind == "init" for each in outer):
                yield HistoryEntry(event, "initialised", by, write)
            elif event.step != write.step and not short_name(event).endswith("_"):
                yield HistoryEntry(event, "replaced", f"its .data became a tensor made {by}", write)
            elif any(each.namespace == "optim" or each.kind == "forward" for each in outer):
                step = next((each for each in reversed(outer) if each.namespace == "optim"), event)
                yield HistoryEntry(step, "updated", f"by {self._labels.function(step)}", write)
            else:
                yield HistoryEntry(event, "changed", by, write)

    def _uses(self) -> Iterator[HistoryEntry]:
        for event in self._trace.events:
            if self._subject.attribute is None:
                yield from self._module_use(event)
            elif event.kind == "function" and not self._tensors.isdisjoint(t.tensor for t in given(event)):
                outers = list(enclosing(self._trace, event))
                is_learning = any(t.requires_grad and not t.parameter for t in tensors_in(event.result))
                is_own_op = event.namespace != "nn.init" and all(each.kind != "function" for each in outers)
                if is_own_op and (is_learning or any(map(is_module_call, outers))):
                    where = "" if event.module is None else f", in {self._labels.module(event.module)}"
                    yield HistoryEntry(event, "used", f"by {self._labels.written(event)}{where}")

    def _module_use(self, event: Event) -> Iterator[HistoryEntry]:
        module = self._subject.module
        is_replicas = event.module is not None and self._trace.modules[event.module].replica_of == module
        if is_module_call(event) and (event.module == module or is_replicas):
            outcome = self._labels.value(event.result) or f"raised {event.error}"
            shapes = ", ".join(map(tensor_label, given(event)))
            yield HistoryEntry(event, "called", "as a replica: " * is_replicas + f"{shapes} → {outcome}")
        elif event.module != module:
            return
        elif event.kind == "init" and (not event.parent or self._trace.event(event.parent).module != module):
            yield HistoryEntry(event, "made", f"by {self._labels.function(event)}")
        elif event.kind == "method" and short_name(event) == "requires_grad_":
            is_off = literal(argument(event, "requires_grad")) == "False"
            yield HistoryEntry(event, "frozen" if is_off else "unfrozen", self._cause(event))
        elif verb := {"_apply": "moved", "_load_from_state_dict": "loaded"}.get(short_name(event)):
            yield HistoryEntry(event, verb, self._cause(event))

    def _parent_changes(self) -> Iterator[HistoryEntry]:
        """How its module came into the tree, on which `parameters()` and `state_dict` depend."""
        module = self._subject.module
        for change in self._trace.changes:
            is_held = ModuleValue(module) in leaves(change.value) and change.registry in (
                "_modules",
                ATTRIBUTES,
            )
            if is_held and change.step is not None:
                event, owner = self._trace.event(change.step), self._labels.module(change.module)
                route = f"{self._labels.function(event)} → {owner}.{change.registry}"
                if self._subject.attribute is None:
                    yield HistoryEntry(event, "filed", route)
                else:
                    yield HistoryEntry(event, "its module", f"filed by {route}")

    def _is_inside(self, event: Event, function: str) -> bool:
        return any(short_name(each) == function for each in (event, *enclosing(self._trace, event)))

    def _cause(self, event: Event) -> str:
        """The call that the program made, inside which this is."""
        calls = [event, *enclosing(self._trace, event)]
        cause = next((call for call in calls if is_called_by_program(self._trace, call)), calls[-1])
        return f"by {self._labels.function(cause)}"
