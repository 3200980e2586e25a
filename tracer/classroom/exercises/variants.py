"""Personal exercises: the same secret and student id always give the same program."""

import ast
import dataclasses
import functools
import hashlib
import hmac
import json
import random
import re
import unicodedata
import warnings
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TypeVar

from tracer.classroom.exercises.catalogue import VARIANT, Exercise
from tracer.classroom.exercises.exercise_text import task_of
from tracer.classroom.sources import read_source
from tracer.errors import TracerError

T = TypeVar("T")

# No name tells what it holds, and none is an attribute of Module. Changing them changes every variant.
_NAMES = """
    acorn agate alder amber aspen basil beech birch brook cedar clay cliff cloud coral cove crane daisy delta
    dune eagle elm ember fern finch fjord flint frost gale garnet glade grove gull hazel heath heron holly
    iris ivy jade juniper kelp lake larch lark lily lotus lynx maple marsh mint moss oak olive onyx opal
    otter owl pearl pine plum pond poppy quartz raven reed ridge robin rose rowan ruby sage slate snow spruce
    stone swan thyme tide topaz tulip vale violet willow wren yew
"""
_STAMP = re.compile(r'^# student = (".*"), seal = "([0-9a-f]*)"$', re.MULTILINE)


class Dice:
    """What a variant.py draws from. Python promises the same numbers in every version only for random()."""

    def __init__(self, seed: int) -> None:
        self._random = random.Random(seed).random
        self._unused = self.shuffled(_NAMES.split())

    def pick(self, choices: Sequence[T]) -> T:
        return choices[int(self._random() * len(choices))]

    def shuffled(self, things: Iterable[T]) -> list[T]:
        return sorted(things, key=lambda _: self._random())

    def names(self, count: int) -> list[str]:
        """Lower-case words, which these dice have not given before."""
        return [self._unused.pop() for _ in range(count)]


def plain_id(student: str) -> str:
    """Equal for two spellings of one id: spaces around it, case and full-width digits do not count."""
    return unicodedata.normalize("NFKC", student).strip().casefold()


def seal(secret: str, student: str) -> str:
    """Tells whether a workspace was made with this secret, without holding it."""
    return _digest(secret, student, "")[:4].hex()


def personal(exercise: Exercise, secret: str, student: str) -> Exercise:
    """With the student's own program under the starter's task, if the exercise has a variant.py."""
    if VARIANT not in exercise.parts:
        return exercise
    file, dice = exercise.parts[VARIANT], Dice(int.from_bytes(_digest(secret, student, exercise.name)))
    try:
        program = _generator(file, read_source(file))(dice).strip()
        task = task_of(exercise.untranslated_starter())
    except Exception as error:
        raise TracerError(f"{file} makes no program: {type(error).__name__}: {error}") from None
    stamp = f'# student = {json.dumps(plain_id(student))}, seal = "{seal(secret, student)}"'
    return dataclasses.replace(exercise, personal_starter=f"{task}{program}\n\n{stamp}\n")


def read_stamp(source: str) -> tuple[str, str] | None:
    """The student and the seal that a personal file names in its last line."""
    stamp = _STAMP.search(source)
    return (json.loads(stamp[1]), stamp[2]) if stamp else None


def holds_another_program(answer: str, starter: str) -> bool:
    """Whether lines of the starter's program are gone. Layout, added lines and one edit do not count."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return len(_program_lines(starter) - _program_lines(answer)) > 1
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False  # its check says what is wrong


def _program_lines(source: str) -> set[str]:
    """Without the task, the lines that run it, and the answers, whose names are in capitals."""
    lines: set[str] = set()
    for statement in ast.parse(source).body:
        text = ast.unparse(statement)
        if not re.match(r"""['"]|if __name__|[A-Z_]+ = """, text):
            lines.update(line.strip() for line in text.splitlines())
    return lines


@functools.cache
def _generator(file: Path, source: str) -> Callable[[Dice], str]:
    names: dict[str, Callable[[Dice], str]] = {}
    exec(compile(source, str(file), "exec"), names)
    if "program" not in names:
        raise NameError("it defines no function program(dice)")
    return names["program"]


def _digest(secret: str, student: str, purpose: str) -> bytes:
    message = f"{purpose}\n{plain_id(student)}".encode("utf-8", "replace")
    return hmac.digest(secret.encode(), message, hashlib.sha256)
