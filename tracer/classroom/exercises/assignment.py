"""What a class is given to do. The same Assignment hands the exercises out and grades them."""

import dataclasses
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tracer.classroom.exercises import variants
from tracer.classroom.exercises.catalogue import (
    CHECKS,
    HIDDEN,
    STARTER,
    Exercise,
    are_valid_points,
    as_toml,
    built_in,
    of_lesson,
    read_folder,
    select,
)
from tracer.classroom.language import LANGUAGES
from tracer.classroom.sources import read_source
from tracer.errors import TracerError, near_misses

_KEYS = {
    "only": 'a list of names, as in ["lesson3", "fix_*"]',
    "points": 'a table of numbers from 0 up, as in { use_buffer = 10, "fix_*" = 1 }',
    "add": "a folder's name, in quotes",
    "secret": "text in quotes, and not empty",
    "exam": "true or false",
    "lang": " or ".join(map(as_toml, LANGUAGES)),
}


@dataclass(frozen=True)
class Assignment:
    only: tuple[str, ...] = ()  # names and patterns; none means all
    points: tuple[tuple[str, float], ...] = ()  # a later pattern overrides an earlier one
    add: Path | None = None
    secret: str = field(default="", repr=False)
    exam: bool = False
    lang: str | None = None

    @classmethod
    def read(cls, file: Path) -> "Assignment":
        try:
            settings = tomllib.loads(read_source(file))
        except OSError as error:
            raise TracerError(f"cannot read {file}: {error.strerror}.") from None
        except tomllib.TOMLDecodeError as error:
            raise TracerError(f"{file} is not valid TOML: {error}.") from None
        if not settings:
            raise TracerError(f'{file} sets nothing. Was it saved? For all exercises, write only = ["*"].')
        edition = settings.pop("edition", None)
        assignment = cls(**{key: _setting(file, key, value) for key, value in settings.items()})
        return _without_lesson_12(assignment) if edition == 1 else assignment

    def to_toml(self) -> str:
        """A file that `read` gives back, the secret included. `add` counts from that file's folder."""
        settings = dataclasses.asdict(self) | {"add": self.add and self.add.as_posix(), "points": None}
        lines = [f"{key} = {as_toml(value)}" for key, value in settings.items() if value]
        if self.points:
            lines += ["", "[points]"]
            last_of_each = reversed(dict(reversed(self.points)))
            lines += [f"{as_toml(pattern)} = {dict(self.points)[pattern]}" for pattern in last_of_each]
        return "".join(f"{line}\n" for line in lines or ['only = ["*"]'])

    def known(self) -> list[Exercise]:
        """Every exercise that could be chosen."""
        exercises = read_folder(self.add, built_in()) if self.add else built_in()
        for exercise in exercises:
            if not exercise.has_tests:
                raise TracerError(f"{exercise.parts[STARTER].parent} lacks {CHECKS} or {HIDDEN}.")
        return exercises

    def exercises(self) -> list[Exercise]:
        return self.choose(self.known())

    def choose(self, exercises: list[Exercise]) -> list[Exercise]:
        """The assigned ones among these, with their points."""
        for pattern, points in self.points:
            names = {exercise.name for exercise in select(exercises, [pattern])}
            exercises = [dataclasses.replace(e, points=points) if e.name in names else e for e in exercises]
        if self.exam:
            exercises = [dataclasses.replace(exercise, exam=True) for exercise in exercises]
        return select(exercises, self.only) if self.only else exercises

    def for_student(self, exercises: Sequence[Exercise], student: str | None) -> list[Exercise]:
        """The exercises as that student gets them. None is everybody's version."""
        if student is None:
            return list(exercises)
        return [variants.personal(exercise, self.secret, student) for exercise in exercises]


def _without_lesson_12(assignment: Assignment) -> Assignment:
    """Migrate a file with `edition = 1`, which stood for the exercises before that lesson's."""
    later = {exercise.name for exercise in of_lesson(12)}
    names = tuple(exercise.name for exercise in assignment.exercises() if exercise.name not in later)
    return dataclasses.replace(assignment, only=names or assignment.only)


def names_in(lists: Sequence[str]) -> tuple[str, ...]:
    """The items of texts such as "fix_*, use_buffer"."""
    return tuple(item.strip() for text in lists for item in text.split(",") if item.strip())


def points_in(lists: Sequence[str]) -> tuple[tuple[str, float], ...]:
    """The items of texts such as "use_buffer=10,fix_*=1"."""
    pairs = []
    for setting in names_in(lists):
        pattern, _, text = setting.partition("=")
        try:
            points = float(text)
        except ValueError:
            points = -1
        if not are_valid_points(points):
            raise TracerError(
                f"--points {setting}: write a name and a number from 0 up, as in use_buffer=10."
            )
        pairs.append((pattern, points))
    return tuple(pairs)


def _setting(file: Path, key: str, value: Any) -> Any:
    if key not in _KEYS:
        close = near_misses(key, _KEYS)
        advice = f"Did you mean {close[0]}?" if close else f"The keys are {', '.join(_KEYS)}."
        raise TracerError(f"{file}: there is no key {key!r}. {advice}")
    texts = [value] if isinstance(value, str) else value
    are_texts = isinstance(texts, list) and all(isinstance(text, str) for text in texts)
    match key, value:
        case "only", _ if are_texts and names_in(texts):
            return names_in(texts)
        case "points", dict() if misplaced := [name for name in value if name in _KEYS]:
            raise TracerError(f"{file}: {misplaced[0]} must stand above the line [points].")
        case "points", dict() if all(type(n) in (int, float) and are_valid_points(n) for n in value.values()):
            return tuple(value.items())
        case "points", _ if are_texts:
            try:
                return points_in(texts)
            except TracerError as error:
                raise TracerError(f"{file}: {str(error).removeprefix('--')}") from None
        case "add", str() if value:
            return file.parent / Path(value).expanduser()
        case "secret", str() if value.strip():
            return value
        case "exam", bool():
            return value
        case "lang", _ if value in LANGUAGES:
            return value
    found = "" if key == "secret" else f", not {value!r}"
    raise TracerError(f"{file}: {key} must be {_KEYS[key]}{found}.")
