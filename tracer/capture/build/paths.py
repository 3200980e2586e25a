"""Naming each module by its path in the tree, as the tree stood when the recording ended."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tracer.capture.logger.modules.registries import ModuleSnapshot
from tracer.trace.values import ModuleValue


class Place(NamedTuple):
    root: int
    path: str
    detached: bool = False


def place_modules(snapshots: Sequence[ModuleSnapshot]) -> list[Place]:
    """A module in two trees is named in the one that was called, else the larger, else the older."""
    places: dict[int, Place] = {}

    def claim(top: ModuleSnapshot, place: Place) -> None:
        for snapshot, below in _walk(top, snapshots, places):
            places[snapshot.number] = place._replace(path=".".join(filter(None, (place.path, below))))

    def preference(snapshot: ModuleSnapshot) -> tuple[bool, int]:
        return snapshot.first_call is None, -sum(1 for _ in _walk(snapshot, snapshots, {}))

    originals = [snapshot for snapshot in snapshots if snapshot.replica_of is None]
    tops = [snapshot for snapshot in originals if not snapshot.parents]
    for top in sorted((top for top in tops if top.last_place is None), key=preference):
        claim(top, Place(top.number, ""))
    removed = [top for top in reversed(tops) if top.last_place]  # replaced or deleted
    while ready := [top for top in removed if top.last_place and top.last_place[0].number in places]:
        for top in ready:
            parent, name = top.last_place or (top, "")
            above = places[parent.number]
            claim(top, Place(above.root, ".".join(filter(None, (above.path, name))), detached=True))
        removed = [top for top in removed if top.number not in places]
    for snapshot in originals:  # what is left hangs in a cycle
        if snapshot.number not in places:
            claim(snapshot, Place(snapshot.number, ""))
    for snapshot in snapshots:
        if snapshot.replica_of is not None:
            places[snapshot.number] = places.get(snapshot.replica_of.number, Place(snapshot.number, ""))
    return [places[snapshot.number] for snapshot in snapshots]


def _walk(
    top: ModuleSnapshot, snapshots: Sequence[ModuleSnapshot], taken: dict[int, Place]
) -> Iterator[tuple[ModuleSnapshot, str]]:
    """The order and the names of `named_modules`, without recursion."""
    seen: set[int] = set()
    pending = [(top, "")]
    while pending:
        snapshot, path = pending.pop()
        if snapshot.number in seen or snapshot.number in taken:
            continue
        seen.add(snapshot.number)
        yield snapshot, path
        for name, child in reversed(snapshot.entries["_modules"].items()):
            if isinstance(child, ModuleValue):
                pending.append((snapshots[child.module], f"{path}.{name}" if path else name))
