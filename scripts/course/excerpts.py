"""Choosing the lines to show, by name and by pattern, so that a choice survives edits around it."""

import ast
import re
import textwrap
from collections.abc import Mapping

from scripts.course.blocks import LessonError


def definition(source: str, name: str) -> list[str]:
    """The lines of a class or function, such as "Module.train". Of overloads, the last is the real one."""
    node: ast.Module | ast.ClassDef | ast.FunctionDef = ast.parse(source)
    first, last = 1, None
    for part in name.split("."):
        found = [n for n in node.body if isinstance(n, ast.ClassDef | ast.FunctionDef) and n.name == part]
        if not found:
            raise LessonError(f"the file defines no {name}")
        node = found[-1]
        first, last = node.lineno, node.end_lineno
    return source.splitlines()[first - 1 : last]


def selected(lines: list[str], options: Mapping[str, str]) -> range:
    """From the `nth` line that matches `from`, up to but without the next that matches `to`."""
    start, stop = 0, len(lines)
    if "from" in options:
        start = _find(lines, options["from"], 0, int(options.get("nth", 1)))
    if "to" in options:
        stop = _find(lines, options["to"], start + 1, 1)
    while stop > start and not lines[stop - 1].strip():
        stop -= 1
    return range(start, stop)


def dedented(lines: list[str]) -> list[str]:
    return textwrap.dedent("\n".join(lines)).splitlines()


def _find(lines: list[str], pattern: str, start: int, nth: int) -> int:
    matches = [index for index in range(start, len(lines)) if re.search(pattern, lines[index])]
    if len(matches) < nth:
        raise LessonError(f"too few lines match {pattern!r} in:\n" + "\n".join(lines[start:]))
    return matches[nth - 1]
