"""A rule declares its name and its lesson where it is written. Any file in `rules/` may hold some."""

import importlib
import os
from collections.abc import Callable, Iterable
from functools import cache
from typing import NamedTuple

from tracer.diagnoses import rules
from tracer.diagnoses.evidence import Evidence
from tracer.diagnoses.finding import Mistake

Search = Callable[[Evidence], Iterable[Mistake]]


class Rule(NamedTuple):
    name: str
    lesson: int
    search: Search
    is_last_resort: bool  # it runs only if no other rule has found an error
    explains: tuple[str, ...]  # the rules whose findings are only symptoms, if this one warns


_declared: list[Rule] = []


def rule(
    name: str, lesson: int, is_last_resort: bool = False, explains: tuple[str, ...] = ()
) -> Callable[[Search], Search]:
    def declare(search: Search) -> Search:
        _declared.append(Rule(name, lesson, search, is_last_resort, explains))
        return search

    return declare


def all_rules(trains: bool = True, raises: bool = True) -> list[Rule]:
    """With those of `rules/training/` if the program `trains`, and of `rules/crashes/` if it `raises`."""
    folders = ["", *[".training"] * trains, *[".crashes"] * raises]
    wanted = {module for folder in folders for module in _imported(rules.__name__ + folder)}
    found = [each for each in _declared if each.search.__module__ in wanted]
    return sorted(found, key=lambda each: (each.is_last_resort, each.name))


@cache
def _imported(package: str) -> set[str]:
    files = map(os.path.splitext, os.listdir(importlib.import_module(package).__path__[0]))
    names = [name for name, ending in files if ending == ".py" and name[0].isalpha()]
    return {importlib.import_module(f"{package}.{name}").__name__ for name in names}
