"""Texts and runs of numbers repeat a great deal, so the page has each once, and refers to it by its place."""

import operator
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

from tracer.analysis.labels.formatting import printable
from tracer.views.rows import Line

Json = dict[str, object]
Key = TypeVar("Key", bound=Hashable)

_PIECE = 64  # numbers


class Pool:
    def __init__(self) -> None:
        self.values: list[object] = [None]
        self._places: dict[Hashable, int] = {None: 0}

    def place(self, key: Key | None, make: Callable[[Key], object] | None = None) -> int:
        """The key is the value, unless there is something to `make` it from the key."""
        if (place := self._places.get(key)) is None:
            value = key if make is None or key is None else make(key)
            place = self._places[key] = len(self.values)
            self.values.append(value)
        return place

    def places(self, keys: Sequence[Key | None], make: Callable[[Key], object]) -> list[int]:
        known = self._places.get
        return [known(key) or self.place(key, make) if key is not None else 0 for key in keys]

    def line(self, line: Line) -> int:
        return self.place(tuple([(printable(text), role) for text, role in line]))

    def columns(self, names: Sequence[str], numbers: Iterable[Sequence[int]]) -> dict[str, list[int]]:
        """Each column as the places of its pieces. dom.js puts them together again.

        A piece has each number's difference from the one before, so that a loop's pieces are all alike.
        """
        found: dict[str, list[int]] = {name: [] for name in names}
        for name, column in zip(names, numbers, strict=False):  # an empty table may have no columns
            differences = tuple(map(operator.sub, column, [0, *column]))
            found[name] = [self.place(differences[at : at + _PIECE]) for at in range(0, len(column), _PIECE)]
        return found
