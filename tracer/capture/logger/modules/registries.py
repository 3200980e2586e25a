"""Modules' identities and registries: a snapshot of each, compared with the real one around its methods.

`by` is the step to which a change is put down.
"""

import operator
import threading
import weakref
from collections import OrderedDict
from collections.abc import Callable, Sequence, Sized
from typing import Any

from tracer.capture import names, own_modules
from tracer.capture.backends import Backend
from tracer.capture.inspection import class_dict, dict_items, dict_size, instance_dict, is_subclass
from tracer.capture.logger.functions.describer import Describer, contents, key_text
from tracer.capture.logger.tensors.provenance import Provenance
from tracer.trace.tables import ATTRIBUTES, REGISTRIES, Change
from tracer.trace.values import NONE, GroupValue, ModuleValue, TensorValue, Value, leaves, make

# Comparing N entries around each of N calls would cost N². So a module with more entries than this is
# compared in full only once the events since its last comparison have paid for it.
SMALL = 64
ENTRIES_PER_EVENT = 2

_HOOK_DICTS = tuple(names.HOOK_DICTS.values())
_hook_dicts_in = operator.itemgetter(*_HOOK_DICTS)
_ALL_REGISTRIES = (*REGISTRIES, *_HOOK_DICTS)
_REGISTRY_NAMES = frozenset(_ALL_REGISTRIES)
_PLACES = (*REGISTRIES, ATTRIBUTES)
_NOTHING: dict[str, Any] = {}


class ModuleSnapshot:
    """What was last seen of one module. It outlives the module and does not keep it alive."""

    def __init__(self, number: int, module: object, backend: Backend) -> None:
        self.number = number
        self.value = ModuleValue(number)
        self.reference = weakref.ref(module)
        self.backend = backend
        self.cls = type(module)
        self.first_cls: type | None = None
        self.cls_since = 0
        self.is_own = not is_subclass(backend.module_class, self.cls)  # its class is under `as_module`
        self.vars: Callable[[object], dict[str, Any]] = (
            instance_dict if self.is_own else class_dict(backend.module_class)["__dict__"].__get__
        )
        self.entries: dict[str, dict[str, Value]] = {name: {} for name in _PLACES}
        self.registries = [(name, self.entries[name]) for name in REGISTRIES]
        self.training: bool | None = None
        self.transient: set[str] = set()  # the buffers that are not persistent
        self.compared_at = -(2**62)
        self.parents = 0
        # As in the log's Module.
        self.holder: tuple[int, str] | None = None
        self.replica_of: int | None = None
        self.first_call: int | None = None
        self.first_init: int | None = None


class RegistryWatcher:
    def __init__(self, backends: Sequence[Backend], calls: Sized, provenance: Provenance) -> None:
        self.describer = Describer(backends, provenance, self.find)
        self.snapshots: list[ModuleSnapshot] = []
        self.changes: list[Change] = []
        self.parameter_owners: dict[int, ModuleSnapshot] = {}
        self._backends = backends
        self._calls = calls
        self._known: dict[int, ModuleSnapshot] = {}  # by the module's id, which a later one may get again
        self._hook_owners: dict[str, ModuleSnapshot] = {}
        self._unread: list[tuple[ModuleSnapshot, object]] = []
        self._meeting = threading.RLock()

    def backend_of(self, obj: object) -> Backend | None:
        """The library whose Module this is an instance of, if any."""
        for backend in self._backends:
            if is_subclass(backend.module_class, type(obj)):
                return backend
        return self._backends[0] if own_modules.MARKED and own_modules.is_marked(type(obj)) else None

    def find(self, obj: object) -> ModuleSnapshot | None:
        snapshot = self._known.get(id(obj))
        if snapshot is not None and snapshot.reference() is obj:
            return snapshot
        return None if (backend := self.backend_of(obj)) is None else self._meet(obj, backend)

    def met(self, obj: object) -> ModuleSnapshot | None:
        """Unlike `find`, this reads no module that is new to it."""
        snapshot = self._known.get(id(obj))
        return snapshot if snapshot is not None and snapshot.reference() is obj else None

    def snapshot_of(self, module: object) -> ModuleSnapshot:
        snapshot = self.find(module)
        assert snapshot is not None
        return snapshot

    def owner_of_hook(self, handle_id: object) -> ModuleSnapshot | None:
        return self._hook_owners.get(key_text(handle_id))

    def clear(self) -> None:
        for table in (self.snapshots, self.changes, self.parameter_owners, self._known, self._hook_owners):
            table.clear()

    def _meet(self, module: object, backend: Backend) -> ModuleSnapshot:
        """Read a module seen for the first time, and its whole tree: with a queue, as trees can be deep."""
        with self._meeting:
            if (snapshot := self._known.get(id(module))) is not None and snapshot.reference() is module:
                return snapshot  # another thread was quicker
            backend.used = True
            snapshot = ModuleSnapshot(len(self.snapshots), module, backend)
            self.snapshots.append(snapshot)
            self._known[id(module)] = snapshot
            if not snapshot.vars(module):  # about to be initialised
                return snapshot
            self._unread.append((snapshot, module))
            if len(self._unread) == 1:
                try:
                    for unread_snapshot, unread in self._unread:
                        self.compare(unread_snapshot, unread, None)
                        self.read_attributes(unread_snapshot, unread, None)
                finally:
                    self._unread.clear()
            return snapshot

    def compare_sizes(self, snapshot: ModuleSnapshot, module: object, by: int | None) -> None:
        """Constant time unless an entry came or went behind Module's back."""
        attributes = snapshot.vars(module)
        for registry, known in snapshot.registries:
            live = attributes.get(registry, _NOTHING)
            if type(live) is dict and len(live) == len(known):
                continue
            if dict_size(live) != len(known) and not self._read_appended(snapshot, registry, live, by):
                self._compare_registry(snapshot, registry, attributes, by)

    def compare_if_affordable(self, snapshot: ModuleSnapshot, module: object, by: int | None) -> None:
        size = sum(map(len, snapshot.entries.values()))
        if size <= SMALL + ENTRIES_PER_EVENT * (len(self._calls) - snapshot.compared_at):
            self.compare(snapshot, module, by)
        else:
            self.compare_sizes(snapshot, module, by)

    def compare(self, snapshot: ModuleSnapshot, module: object, by: int | None) -> None:
        attributes, entries = snapshot.vars(module), snapshot.entries
        if type(module) is not snapshot.cls:  # a lazy layer changes its class
            snapshot.first_cls = snapshot.cls if snapshot.first_cls is None else snapshot.first_cls
            snapshot.cls, snapshot.cls_since = type(module), len(self._calls)
        snapshot.compared_at = len(self._calls)
        has_no_hooks = len(entries) == len(_PLACES) and _has_no_hooks(attributes)
        for registry in REGISTRIES if has_no_hooks else _ALL_REGISTRIES:
            live = attributes.get(registry)
            cls = type(live)
            if (live if cls is OrderedDict or cls is dict else dict_size(live)) or entries.get(registry):
                self._compare_registry(snapshot, registry, attributes, by)
        if "training" in attributes and attributes["training"] is not snapshot.training:
            self._note_attribute(snapshot, "training", attributes["training"], by)

    def compare_tree(self, top: ModuleSnapshot, by: int) -> None:
        pending, seen = [top], {top.number}
        for snapshot in pending:
            if (module := snapshot.reference()) is not None:
                self.compare(snapshot, module, by)
            children = {
                each.module for each in snapshot.entries["_modules"].values() if type(each) is ModuleValue
            }
            pending += [self.snapshots[number] for number in sorted(children - seen)]
            seen |= children

    def compare_all(self) -> None:
        for snapshot in list(self._known.values()):
            if (module := snapshot.reference()) is not None:
                self.compare(snapshot, module, None)

    def read_entry(self, snapshot: ModuleSnapshot, module: object, name: str, by: int) -> str | None:
        """Note what became of one name, and say where it is now."""
        attributes = snapshot.vars(module)
        if name in _REGISTRY_NAMES:  # a whole registry was replaced
            self.compare(snapshot, module, by)
            return ATTRIBUTES
        place = None
        for registry, known in snapshot.registries:
            live: Any = attributes.get(registry)
            if name in live if type(live) is dict else dict_size(live) and dict.__contains__(live, name):
                place = place or registry
                value = self.describer.describe(dict.get(live, name), "state")
                self._put(snapshot, registry, name, value, attributes, by)
            elif name in known:
                self._remove(snapshot, registry, name, by)
        if place is None and name in attributes:
            self._note_attribute(snapshot, name, attributes[name], by)
            return ATTRIBUTES
        if name in snapshot.entries[ATTRIBUTES] and name not in attributes:
            self._remove(snapshot, ATTRIBUTES, name, by)
        return place

    def find_holder(
        self, snapshot: ModuleSnapshot, module: object, enclosing: Sequence[ModuleSnapshot]
    ) -> None:
        """Look for an unregistered module in the lists and dicts of the modules that are calling it."""
        for owner in enclosing:
            if (live := owner.reference()) is not None and owner is not snapshot:
                for name, value in dict_items(owner.vars(live)):
                    if name not in REGISTRIES and (index := _index_of(module, value, 3)) is not None:
                        snapshot.holder = (owner.number, key_text(name) + index)
                        return

    def read_attributes(self, snapshot: ModuleSnapshot, module: object, by: int | None) -> None:
        """The public attributes of a module that was built before we looked, or filled as a copy."""
        for name, value in dict_items(snapshot.vars(module)):
            if type(name) is str and name[:1] != "_":
                self._note_attribute(snapshot, name, value, by)

    def read_filled_containers(self, snapshot: ModuleSnapshot, module: object, by: int) -> None:
        """Plain lists and dicts that were assigned first, and given Parameters or modules afterwards."""
        for name, known in list(snapshot.entries[ATTRIBUTES].items()):
            if isinstance(known, GroupValue):
                value = snapshot.vars(module).get(name)
                held = leaves(self.describer.describe(value))
                if any(type(v) is ModuleValue or (type(v) is TensorValue and v.parameter) for v in held):
                    self._note_attribute(snapshot, name, value, by)

    def _read_appended(self, snapshot: ModuleSnapshot, registry: str, live: Any, by: int | None) -> bool:
        """The usual direct write, one new entry at the end, needs no walk over the others."""
        known = snapshot.entries[registry]
        if len(known) <= SMALL or dict_size(live) != len(known) + 1:
            return False
        newest = reversed(dict.items(live))
        (name, value), (previous_name, previous) = next(newest), next(newest)
        if (key_text(previous_name), self.describer.describe(previous, "state")) != next(
            reversed(known.items())
        ):
            return False
        attributes = snapshot.vars(snapshot.reference())
        self._put(snapshot, registry, key_text(name), self.describer.describe(value, "state"), attributes, by)
        return True

    def _compare_registry(
        self, snapshot: ModuleSnapshot, registry: str, attributes: dict[str, Any], by: int | None
    ) -> None:
        live, known = {}, snapshot.entries.setdefault(registry, {})
        for name, value in dict_items(attributes.get(registry)):
            live[key_text(name)] = self.describer.describe(value, "state")
        if known and [*known] != [*live]:
            self._remove_misplaced(snapshot, registry, live, by)
        if known != live or (registry == "_buffers" and _transient(attributes) != snapshot.transient):
            for name, value in live.items():
                self._put(snapshot, registry, name, value, attributes, by)

    def _remove_misplaced(
        self, snapshot: ModuleSnapshot, registry: str, live: dict[str, Value], by: int | None
    ) -> None:
        """Remove the entries that are gone, and those out of order, since `_put` cannot move one."""
        known = snapshot.entries[registry]
        for name in [name for name in known if name not in live]:
            self._remove(snapshot, registry, name, by)
        for position, (was, now) in enumerate(zip(list(known), live, strict=False)):
            if was != now:
                for name in list(known)[position:]:
                    self._remove(snapshot, registry, name, by)
                break

    def _note_attribute(self, snapshot: ModuleSnapshot, name: str, value: object, by: int | None) -> None:
        if name == "training":
            snapshot.training = value if type(value) is bool else None
        described = self.describer.describe(value, "form")
        if (known := snapshot.entries[ATTRIBUTES]).get(name) != described:
            known[name] = described
            self.changes.append(
                make(Change, (snapshot.number, ATTRIBUTES, name, len(self._calls), by, described, True))
            )

    def _put(
        self,
        snapshot: ModuleSnapshot,
        registry: str,
        name: str,
        value: Value,
        attributes: dict[str, Any],
        by: int | None,
    ) -> None:
        known = snapshot.entries[registry]
        persistent = True
        if registry == "_buffers":
            persistent = name not in _transient(attributes)
            if persistent == (name in snapshot.transient):
                snapshot.transient ^= {name}
            elif known.get(name) == value:
                return
        elif known.get(name) == value:
            return
        if registry == "_modules":
            self._count_parent(known.get(name, NONE), -1)
            self._count_parent(value, +1)
        elif registry == "_parameters" and isinstance(value, TensorValue):
            self.parameter_owners.setdefault(value.tensor, snapshot)
        elif registry in _HOOK_DICTS:
            self._hook_owners.setdefault(name, snapshot)
        known[name] = value
        self.changes.append(
            make(Change, (snapshot.number, registry, name, len(self._calls), by, value, persistent))
        )

    def _remove(self, snapshot: ModuleSnapshot, registry: str, name: str, by: int | None) -> None:
        value = snapshot.entries[registry].pop(name, NONE)
        if registry == "_modules":
            self._count_parent(value, -1)
        self.changes.append(Change(snapshot.number, registry, name, len(self._calls), by))

    def _count_parent(self, value: Value, difference: int) -> None:
        if isinstance(value, ModuleValue):
            self.snapshots[value.module].parents += difference


def _has_no_hooks(attributes: dict[str, Any]) -> bool:
    try:
        for hooks in _hook_dicts_in(attributes):
            if type(hooks) is not OrderedDict or hooks:
                return False
    except KeyError:  # before Module.__init__
        return False
    return True


def _transient(attributes: dict[str, Any]) -> set[Any]:
    transient = attributes.get(names.NON_PERSISTENT)
    return transient if type(transient) is set else set()


def _index_of(wanted: object, holder: object, depth: int) -> str | None:
    """How to index from `holder` to `wanted`, such as "[0]['a']"."""
    if holder is wanted:
        return ""
    keys, items, _ = contents(holder) if depth else (None, [], 0)
    for position, item in enumerate(items):
        if (rest := _index_of(wanted, item, depth - 1)) is not None:
            key = position if keys is None else keys[position]
            return f"[{key!r}]{rest}" if type(key) in (str, int) else f"[{key_text(key)}]{rest}"
    return None
