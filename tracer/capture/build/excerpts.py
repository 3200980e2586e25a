"""The source lines that a trace carries, so that it can be read on another machine."""

import math
import operator
from collections.abc import Iterator
from types import CodeType

from tracer.capture.origins import Origins
from tracer.trace.tables import SourceFile

_CONTEXT_LINES = 2
_last_line = operator.itemgetter(1)


def _headers(text: list[str], line: int) -> Iterator[int]:
    """The lines that open the blocks around one, such as `with torch.no_grad():`."""
    depth = math.inf
    for number in range(min(line, len(text)), 0, -1):
        code = text[number - 1].lstrip()
        if code and not code.startswith("#") and len(text[number - 1]) - len(code) < depth:
            depth = len(text[number - 1]) - len(code)
            yield number
            if not depth:
                return


class Excerpts:
    def __init__(self, origins: Origins) -> None:
        self._origins = origins
        self._keys: dict[str, str] = {}
        self._wanted: dict[str, set[int]] = {}
        self._functions: dict[str, dict[int, int]] = {}
        self._added: set[int] = set()

    def add_code(self, code: CodeType) -> str:
        """Keep a function's whole text, and give its file's key. Top-level code is kept line by line."""
        filename = code.co_filename
        key = self._keys.get(filename) or self._new_key(filename)
        if id(code) not in self._added:
            self._added.add(id(code))
            if code.co_name != "<module>":
                first = code.co_firstlineno
                last = max(filter(None, map(_last_line, code.co_positions())), default=first)
                self._functions[filename][first] = max(last, self._functions[filename].get(first, 0))
                self._wanted[filename].update(range(first, last + 1))
        return key

    def add_lines(self, code: CodeType, first: int, last: int) -> str:
        key = self.add_code(code)
        if code.co_name == "<module>":
            self._wanted[code.co_filename].update(range(first - _CONTEXT_LINES, last + _CONTEXT_LINES + 1))
            self._wanted[code.co_filename].update(_headers(self._origins.source(code.co_filename), first))
        return key

    def files(self) -> dict[str, SourceFile]:
        files = {}
        for filename, key in self._keys.items():
            text = self._origins.source(filename)
            lines = {n: text[n - 1].rstrip() for n in sorted(self._wanted[filename]) if 1 <= n <= len(text)}
            path = self._origins.short_name(filename)
            files[key] = SourceFile(path, self._origins.of(filename), lines, self._functions[filename])
        return files

    def sources(self) -> dict[str, list[str]]:
        """All the lines of those files."""
        return {key: self._origins.source(filename) for filename, key in self._keys.items()}

    def paths(self) -> dict[str, str]:
        """Where they are on this machine."""
        return {key: filename for filename, key in self._keys.items()}

    def _new_key(self, filename: str) -> str:
        key = name = self._origins.short_name(filename)
        copies = 1
        while key in self._keys.values():
            copies += 1
            key = f"{name} ({copies})"
        self._keys[filename], self._wanted[filename], self._functions[filename] = key, set(), {}
        return key
