"""What an exercise says before any check runs: its title, task and hints, and their translation."""

import ast
import functools
import re
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tracer.errors import TracerError

_DOCSTRING = re.compile(r'\A((?:[ \t]*(?:#[^\n]*)?\n)*)(?:r?("""|\'\'\').*?\2\n?)?', re.DOTALL)


@dataclass(frozen=True)
class Translation:
    """The [zh] table of an exercise.toml. Whatever it leaves out is shown as the exercise has it."""

    title: str = ""
    task: str = ""  # stands under the title, in place of the starter's docstring
    hints: tuple[str, ...] = ()
    comments: Mapping[str, str] = field(default_factory=dict)  # other text of the starter, and its Chinese
    tests: Mapping[str, str] = field(default_factory=dict)  # a heading for each test, by its function's name

    def of_starter(self, source: str) -> str:
        for english, chinese in self.comments.items():
            source = source.replace(english, chinese)
        if not self.task:
            return source
        text = (f"{self.title}。\n\n" if self.title else "") + self.task.strip("\n")
        text = text.replace("\\", "\\\\").replace('"""', r"\"\"\"")
        return _DOCSTRING.sub(lambda start: f'{start[1]}"""{text}\n"""\n', source, count=1)


def task_of(starter: str) -> str:
    """Its lines up to the end of its docstring, and an empty one. "" if it has no docstring."""
    lines = starter.split("\n")[: _end_of_docstring(starter)]
    return "\n".join(lines) + "\n\n" if lines else ""


def words_of_task(source: str) -> list[str]:
    """Those of its docstring. None if Python cannot read it."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return (ast.get_docstring(ast.parse(source)) or "").split()
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []


def without_docstring(source: str) -> str:
    return "\n".join(source.split("\n")[_end_of_docstring(source) :]).strip("\n")


@functools.cache
def _end_of_docstring(source: str) -> int:
    tree = ast.parse(source)
    if ast.get_docstring(tree) is None:
        return 0
    return tree.body[0].end_lineno or 0


def read_translation(table: Mapping[str, Any], file: Path) -> dict[str, Any]:
    """The fields of a Translation that the table gives."""
    for key, value in table.items():
        if key in ("title", "task"):
            is_valid, description = isinstance(value, str), "text in quotes"
        elif key == "hints":
            is_valid = isinstance(value, list) and all(isinstance(hint, str) for hint in value)
            description = "a list of texts"
        elif key in ("comments", "tests"):
            is_valid = isinstance(value, dict) and all(isinstance(text, str) for text in value.values())
            description = "a table of texts"
        else:
            raise TracerError(
                f"{file}: [zh] has no setting {key!r}. It has title, task, hints, comments and tests."
            )
        if not is_valid:
            raise TracerError(f"{file}: in [zh], {key} must be {description}, not {value!r}.")
    return {key: tuple(value) if key == "hints" else value for key, value in table.items()}
