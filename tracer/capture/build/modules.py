"""The modules: each one's path in its tree as that stood at the end, and the program's name for it."""

from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

from tracer.capture.build.events import users_site
from tracer.capture.log import Exit, Log
from tracer.capture.syntax import Syntax
from tracer.trace.tables import ModuleInfo
from tracer.trace.values import ModuleValue, Value

Children = Sequence[dict[str, Value]]  # each module's `_modules`


class Place(NamedTuple):
    root: int
    path: str
    detached: bool
    is_registered: bool  # in another module
    has_children: bool


def place_modules(log: Log) -> list[Place]:
    """A module in two trees is named in the one that was called, else the larger, else the older."""
    children, last_parents = _replay(log)
    registered = {each.module for own in children for each in own.values() if isinstance(each, ModuleValue)}
    places: dict[int, Place] = {}

    def claim(top: int, root: int, path: str = "", detached: bool = False) -> None:
        for module, own in _walk(top, path, children, places):
            places[module] = Place(root, own, detached, module in registered, bool(children[module]))

    def preference(top: int) -> tuple[bool, int]:
        return log.modules[top].first_call is None, -sum(1 for _ in _walk(top, "", children, ()))

    originals = [number for number, module in enumerate(log.modules) if module.replica_of is None]
    tops = [number for number in originals if number not in registered]
    roots = [top for top in tops if top not in last_parents]
    for top in sorted(roots, key=preference) if len(roots) > 1 else roots:
        claim(top, top)
    removed = [top for top in reversed(tops) if top in last_parents]  # replaced or deleted
    while ready := [top for top in removed if last_parents[top][0] in places]:
        for top in ready:
            parent, name = last_parents[top]
            claim(top, places[parent].root, _joined(places[parent].path, name), detached=True)
        removed = [top for top in removed if top not in places]
    for number in originals:  # what is left hangs in a cycle
        if number not in places:
            claim(number, number)
    for number, module in enumerate(log.modules):
        if module.replica_of is not None:
            where = places.get(module.replica_of, (number, "", False))[:3]
            places[number] = Place(*where, number in registered, bool(children[number]))
    return [places[number] for number in range(len(log.modules))]


def build_modules(log: Log, places: Sequence[Place], syntax: Syntax) -> tuple[ModuleInfo, ...]:
    modules, receivers = [], _receiver_names(log, syntax)
    for number, (module, place) in enumerate(zip(log.modules, places, strict=True)):
        holder, held_as = module.holder if module.holder and not place.is_registered else (None, None)
        variable = _variable(log, number, place, syntax, receivers.get(number)) if holder is None else None
        where = place.root, place.path, variable, place.detached, holder, held_as
        modules.append(ModuleInfo(module.cls, *where, module.replica_of, module.first_cls, module.cls_since))
    return tuple(modules)


def _variable(log: Log, number: int, place: Place, syntax: Syntax, receiver: str | None) -> str | None:
    """The program's own name for a root, or for a model that it also uses outside its tree."""
    init, call, is_root = log.modules[number].first_init, log.modules[number].first_call, place.root == number
    indirect = log.facts["indirect"]

    def is_outermost(step: int | None) -> bool:
        return step is not None and log.calls[step - 1].parent is None

    built = users_site(log, init) if is_root or (place.has_children and is_outermost(init)) else None
    called = users_site(log, call) if is_root or is_outermost(call) else None
    assigned = syntax.assigned_name(*built, init not in indirect) if built else None
    used = syntax.called_name(*called) if called and call not in indirect else None
    if used in (None, "self"):  # it is called only by a library, or by a method of its own
        used = receiver if is_root else None
    # Inside a factory function, every model that it makes has the same local name.
    if built and (built[0].co_name == "<module>" or (called and called[0] is built[0])):
        return assigned or used
    return used or (assigned if is_root else None)


def _receiver_names(log: Log, syntax: Syntax) -> dict[int, str]:
    """By module, the name on which the program first calls one of its methods, as in `model.generate(x)`."""
    found: dict[int, str] = {}
    step = 1
    while step <= len(log.calls):
        call = log.calls[step - 1]
        if call.kind in ("method", "forward") and call.module is not None and call.module not in found:
            site = users_site(log, step) if call.parent is None else None
            if site and (name := syntax.receiver_name(*site, call.function.rpartition(".")[2])):
                found[call.module] = name
        step = max(step, log.exits.get(step, Exit()).end or 0) + 1  # past the calls inside
    return found


def _replay(log: Log) -> tuple[Children, dict[int, tuple[int, str]]]:
    """The children at the end; and for each module, the parent and the name that it was given last."""
    children: list[dict[str, Value]] = [{} for _ in log.modules]
    last_parents = {}
    for change in log.tables.changes:
        if change.registry != "_modules":
            continue
        if change.value is None:
            children[change.module].pop(change.name, None)
        else:
            children[change.module][change.name] = change.value
            if isinstance(change.value, ModuleValue):
                last_parents[change.value.module] = change.module, change.name
    return children, last_parents


def _walk(top: int, path: str, children: Children, taken: Container[int]) -> Iterator[tuple[int, str]]:
    """The order and the names of `named_modules`, without recursion."""
    seen, pending = set[int](), [(top, path)]
    while pending:
        module, path = pending.pop()
        if module not in seen and module not in taken:
            seen.add(module)
            yield module, path
            for name, child in reversed(children[module].items()):
                if isinstance(child, ModuleValue):
                    pending.append((child.module, _joined(path, name)))


def _joined(path: str, name: str) -> str:
    return f"{path}.{name}" if path and name else path or name
