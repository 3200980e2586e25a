"""Naming each module by its path in the tree, as the tree stood when the recording ended."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tracer.capture.registries import Shadow
from tracer.trace.values import ModuleValue


class Place(NamedTuple):
    root: int
    path: str
    detached: bool = False


def place_modules(shadows: Sequence[Shadow]) -> list[Place]:
    """A module in two trees is named in the one that was called, else the larger, else the older."""
    places: dict[int, Place] = {}

    def claim(top: Shadow, place: Place) -> None:
        for shadow, below in _walk(top, shadows, places):
            places[shadow.number] = place._replace(path=".".join(filter(None, (place.path, below))))

    def preference(shadow: Shadow) -> tuple[bool, int]:
        return shadow.first_call is None, -sum(1 for _ in _walk(shadow, shadows, {}))

    originals = [shadow for shadow in shadows if shadow.replica_of is None]
    tops = [shadow for shadow in originals if not shadow.parents]
    for top in sorted((top for top in tops if top.last_place is None), key=preference):
        claim(top, Place(top.number, ""))
    removed = [top for top in reversed(tops) if top.last_place]  # replaced or deleted
    while ready := [top for top in removed if top.last_place and top.last_place[0].number in places]:
        for top in ready:
            parent, name = top.last_place or (top, "")
            above = places[parent.number]
            claim(top, Place(above.root, ".".join(filter(None, (above.path, name))), detached=True))
        removed = [top for top in removed if top.number not in places]
    for shadow in originals:  # what is left hangs in a cycle
        if shadow.number not in places:
            claim(shadow, Place(shadow.number, ""))
    for shadow in shadows:
        if shadow.replica_of is not None:
            places[shadow.number] = places.get(shadow.replica_of.number, Place(shadow.number, ""))
    return [places[shadow.number] for shadow in shadows]


def _walk(top: Shadow, shadows: Sequence[Shadow], taken: dict[int, Place]) -> Iterator[tuple[Shadow, str]]:
    """The order and the names of `named_modules`, without recursion."""
    seen: set[int] = set()
    pending = [(top, "")]
    while pending:
        shadow, path = pending.pop()
        if shadow.number in seen or shadow.number in taken:
            continue
        seen.add(shadow.number)
        yield shadow, path
        for name, child in reversed(shadow.entries["_modules"].items()):
            if isinstance(child, ModuleValue):
                pending.append((shadows[child.module], f"{path}.{name}" if path else name))
