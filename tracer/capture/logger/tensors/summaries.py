"""The summaries of a recording."""

import contextlib
from collections.abc import Callable
from typing import Any

from tracer.capture.backends import Backend
from tracer.capture.backends.statistics import Reading, read_array, summarise
from tracer.trace.tables import Values
from tracer.trace.values import Summary

MAX_ELEMENTS = 64
_MAX_WAITING = 4096  # copies of small tensors, and readings on a device


class Summaries:
    def __init__(self, values: Values) -> None:
        self.are_wanted = values != "none"
        self._most_elements = MAX_ELEMENTS if values == "full" else 0
        self._summaries: list[Summary] = []
        self._waiting: list[tuple[int, Callable[[], Reading]]] = []

    def keeps_elements(self, size: int) -> bool:
        return size <= self._most_elements

    def of_tensor(self, backend: Backend, tensor: object, size: int) -> int | None:
        """The number of a new summary; None if there is nothing to read."""
        try:
            reading = backend.read(tensor, size <= self._most_elements) if size else None
        except (RuntimeError, BufferError):  # a device that is full, or has failed
            return None
        if not callable(reading):
            return reading and append(self._summaries, summarise(reading))
        number = append(self._summaries, Summary())
        self._waiting.append((number, reading))
        if len(self._waiting) >= _MAX_WAITING:
            self._fetch()
        return number

    def of_array(self, array: Any) -> int | None:
        reading = read_array(array, array.size <= self._most_elements) if array.size else None
        return reading and append(self._summaries, summarise(reading))

    def all(self) -> tuple[Summary, ...]:
        self._fetch()
        return tuple(self._summaries)

    def _fetch(self) -> None:
        waiting, self._waiting = self._waiting, []
        with contextlib.suppress(RuntimeError):  # the device has failed, and these stay empty
            for number, fetch in waiting:
                self._summaries[number] = summarise(fetch())


def append(items: list[Summary], item: Summary) -> int:
    items.append(item)
    index = len(items) - 1
    while items[index] is not item:  # another thread came in between
        index -= 1
    return index
