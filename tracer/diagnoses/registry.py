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


_declared: list[Rule] = []


def rule(name: str, lesson: int, is_last_resort: bool = False) -> Callable[[Search], Search]:
    def declare(search: Search) -> Search:
        _declared.append(Rule(name, lesson, search, is_last_resort))
        return search

    return declare


@cache
def all_rules() -> list[Rule]:
    for name, ending in map(os.path.splitext, os.listdir(rules.__path__[0])):
        if ending == ".py" and name[0].isalpha():
            importlib.import_module(f"{rules.__name__}.{name}")
    return sorted(_declared, key=lambda each: (each.is_last_resort, each.name))
