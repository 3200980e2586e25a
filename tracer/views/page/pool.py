"""Texts repeat a great deal, so the page has each once, and refers to it by its place."""

from collections.abc import Callable, Hashable

from tracer.analysis.words import printable
from tracer.views.rows import Line

Json = dict[str, object]


class Pool:
    def __init__(self) -> None:
        self.values: list[object] = [None]
        self._places: dict[Hashable, int] = {None: 0}

    def place(self, key: Hashable, make: Callable[[], object] | None = None) -> int:
        """The key is the value, unless there is something to `make` it."""
        if (place := self._places.get(key)) is None:
            value = key if make is None else make()
            place = self._places[key] = len(self.values)
            self.values.append(value)
        return place

    def line(self, line: Line) -> int:
        return self.place(tuple([(printable(text), role) for text, role in line]))
