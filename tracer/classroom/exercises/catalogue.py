"""Exercises as they lie on disk: one folder each, with exercise.toml, starter.py and checks.py.

The built-in exercises, a teacher's own, and the checks/ folder of a workspace all have this form.
"""

import dataclasses
import fnmatch
import json
import math
import re
import shutil
import sys
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tracer.classroom.exercises.exercise_text import Translation, read_translation
from tracer.classroom.language import current, say
from tracer.classroom.sources import read_source
from tracer.errors import TracerError, near_misses

SETTINGS = "exercise.toml"
STARTER = "starter.py"
CHECKS = "checks.py"
HIDDEN = "hidden.py"
DATA = "data"
VARIANT = "variant.py"  # makes personal starters
SOLUTION = "solution.py"
_PARTS = (STARTER, CHECKS, HIDDEN, DATA, VARIANT, SOLUTION)
KINDS = ("predict", "fix", "use", "build")

# Columns of grades.csv, and modules that a student's file of the same name would hide.
_RESERVED = {
    "student",
    "total",
    "max",
    "checks",
    "conftest",
    "torch",
    "minitorch",
    "tracer",
    "numpy",
    "pytest",
}
_TYPES: dict[str, tuple[tuple[type, ...], str]] = {
    "title": ((str,), "text in quotes"),
    "kind": ((str,), "text in quotes"),
    "lesson": ((int,), "a whole number"),
    "order": ((int, float), "a number"),
    "points": ((int, float), "a number"),
    "hints": ((list,), "a list of texts"),
    "show": ((str,), "text in quotes"),
    "own_module": ((bool,), "true or false"),
    "by_item": ((bool,), "true or false"),
    "exam": ((bool,), "true or false"),
    "zh": ((dict,), "a table"),
}


@dataclass(frozen=True)
class Exercise:
    name: str
    parts: Mapping[str, Path]  # where its files are
    title: str = ""
    kind: str = "use"
    lesson: int = 0  # 0 for none
    order: float = 1000
    points: float = 1
    hints: tuple[str, ...] = ()
    show: str = "{file}"  # the arguments of the tracer command that shows what happens; "" for none
    own_module: bool = False  # the library's Module may be neither inherited from nor run
    by_item: bool = False  # a prediction that is partly right earns a part of its points
    exam: bool = False  # a prediction's check only counts the right items
    zh: Translation = dataclasses.field(default_factory=Translation)
    personal_starter: str | None = None  # stands in for the starter's file

    @property
    def shown_title(self) -> str:
        """The title in the student's language."""
        return say(self.title, self.zh.title or self.title)

    @property
    def shown_hints(self) -> tuple[str, ...]:
        return self.zh.hints if current() == "zh" and self.zh.hints else self.hints

    @property
    def file(self) -> str:
        """What the student's file is called."""
        return f"{self.name}.py"

    @property
    def command(self) -> str:
        return f"python -m tracer {self.show.replace('{file}', self.file)} --backend minitorch"

    @property
    def has_tests(self) -> bool:
        """False for a workspace's copy of an exercise whose tests are all hidden."""
        return CHECKS in self.parts or HIDDEN in self.parts

    @property
    def shows_its_run(self) -> bool:
        """In an exam, the trace of a prediction would be its answer."""
        return bool(self.show) and not (self.exam and self.kind == "predict")

    def advice(self) -> str:
        """Where to turn after a failure."""
        lines = [say("See it happen:  ", "看看发生了什么：") + self.command] if self.shows_its_run else []
        if self.hints:
            lines.append(
                say("Get a hint:     ", "获取一条提示：  ") + f"python -m tracer exercises hint {self.name}"
            )
        if self.lesson:
            command = f"python -m tracer lesson {self.lesson}"
            lines.append(say(f"Read about it:  {command}", f"阅读相关课文：  {command} --lang zh"))
        return "\n".join(lines)

    def starter(self) -> str:
        """The file to hand out, with its task in the student's language."""
        source = self.untranslated_starter()
        return self.zh.of_starter(source) if current() == "zh" else source

    def untranslated_starter(self) -> str:
        return self.personal_starter or read_source(self.parts[STARTER])

    def is_untouched(self, source: str) -> bool:
        """In whichever language it was handed out."""
        starter = self.untranslated_starter()
        return source.strip() in (starter.strip(), self.zh.of_starter(starter).strip())


def tutorials_folder() -> Path:
    """A wheel has the tutorials inside the package; a checkout has them beside it."""
    package = Path(__file__).parents[2]
    return package / "tutorials" if (package / "tutorials").is_dir() else package.parent / "tutorials"


def built_in() -> list[Exercise]:
    return read_folder(tutorials_folder() / "exercises")


def of_lesson(lesson: int) -> list[Exercise]:
    return [exercise for exercise in built_in() if exercise.lesson == lesson]


def read_folder(folder: Path, base: Iterable[Exercise] = ()) -> list[Exercise]:
    """The exercises of `base` and of a folder, in order. The folder may amend those of `base`."""
    if not folder.is_dir():
        raise TracerError(f"there is no folder {folder}. Name the folder that holds one folder per exercise.")
    if any((folder / part).exists() for part in (SETTINGS, STARTER, CHECKS, HIDDEN)):
        raise TracerError(
            f"{folder} is one exercise. Name the folder that holds it: {folder.resolve().parent}"
        )
    exercises = {exercise.name: exercise for exercise in base}
    found = [path for path in sorted(folder.iterdir()) if path.is_dir() and path.name[0] not in "._"]
    if not found:
        raise TracerError(f"{folder} holds no exercises. Each is a folder with {STARTER} and {CHECKS}.")
    for path in found:
        exercises[path.name] = read_exercise(path, exercises.get(path.name))
    return sorted(exercises.values(), key=lambda exercise: (exercise.order, exercise.name))


def check_name(place: Path, name: str) -> None:
    if not re.fullmatch(r"[a-z][a-z0-9_]*", name) or name in _RESERVED or name in sys.stdlib_module_names:
        raise TracerError(
            f"{place}: {name!r} cannot name an exercise. Use lower-case letters, digits and _, "
            "and no name that a Python module or a column of grades.csv has."
        )


def read_exercise(folder: Path, base: Exercise | None = None) -> Exercise:
    name = folder.name
    check_name(folder, name)
    own = {part: folder / part for part in _PARTS if (folder / part).exists()}
    if base and not own and not (folder / SETTINGS).exists():
        raise TracerError(f"{folder} changes nothing: it has no {HIDDEN}, {CHECKS}, {STARTER} or {SETTINGS}.")
    parts = {**(base.parts if base else {}), **own}
    if STARTER not in parts:
        missing = STARTER if CHECKS in parts else f"{STARTER} and {CHECKS}"
        raise TracerError(
            f"{folder} lacks {missing}. A new exercise needs {STARTER}, and {CHECKS} or {HIDDEN}; "
            "to add to a built-in one, give the folder exactly its name."
        )
    if VARIANT not in own and (STARTER in own or CHECKS in own):
        parts.pop(VARIANT, None)  # its programs were written for the files that these replace
    exercise = base or Exercise(name, parts, title=name.replace("_", " "))
    settings = _read_settings(folder / SETTINGS)
    # A translation goes with the text that it translates.
    outdated: dict[str, Any] = {
        key: getattr(Translation, key) for key in ("title", "hints") if key in settings
    }
    if STARTER in own:
        outdated |= {"task": "", "comments": {}}
    settings["zh"] = dataclasses.replace(exercise.zh, **(outdated | settings.get("zh", {})))
    return dataclasses.replace(exercise, parts=parts, **settings)


def write_exercise(exercise: Exercise, folder: Path, *, hidden: bool) -> None:
    """Copy an exercise into a new folder, with or without its hidden checks, and never its solution."""
    folder.mkdir(parents=True)
    lines = [f"{key} = {as_toml(getattr(exercise, key))}\n" for key in _TYPES]
    (folder / SETTINGS).write_text("".join(lines), encoding="utf-8")
    for part, path in exercise.parts.items():
        if part == DATA:
            shutil.copytree(path, folder / part)
        elif part == STARTER:
            (folder / part).write_text(exercise.untranslated_starter(), encoding="utf-8")
        elif part == CHECKS or (hidden and part == HIDDEN):
            (folder / part).write_text(read_source(path), encoding="utf-8")


def as_toml(value: object) -> str:
    if isinstance(value, Translation):
        value = vars(value)
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{as_toml(key)} = {as_toml(item)}" for key, item in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)  # JSON's strings, numbers, booleans and lists are TOML too


def select(exercises: Sequence[Exercise], patterns: Iterable[str]) -> list[Exercise]:
    """Those that match a name, a pattern such as fix_*, or lessonN."""
    chosen: set[str] = set()
    for pattern in patterns:
        wanted = (
            pattern.strip()
            .replace("\\", "/")
            .rpartition("/")[2]
            .lower()
            .removesuffix(".py")
            .replace("-", "_")
        )
        matches = {
            exercise.name
            for exercise in exercises
            if fnmatch.fnmatchcase(exercise.name, wanted) or wanted == f"lesson{exercise.lesson}"
        }
        if not matches:
            names = [exercise.name for exercise in exercises]
            close = [name for name in names if wanted in name] or near_misses(wanted, names)
            advice = f"Did you mean {close[0]}?" if close else "`python -m tracer exercises list` names them."
            raise TracerError(f"there is no exercise {pattern!r}. {advice}")
        chosen |= matches
    return [exercise for exercise in exercises if exercise.name in chosen]


def are_valid_points(points: float) -> bool:
    return math.isfinite(points) and points >= 0


def _read_settings(file: Path) -> dict[str, Any]:
    try:
        settings = tomllib.loads(read_source(file)) if file.exists() else {}
    except (OSError, tomllib.TOMLDecodeError) as error:
        raise TracerError(f"cannot read {file}: {error}") from None
    for key, value in settings.items():
        if key not in _TYPES:
            raise TracerError(f"{file}: there is no setting {key!r}. The settings are {', '.join(_TYPES)}.")
        types, description = _TYPES[key]
        if type(value) not in types or (key == "hints" and not all(isinstance(hint, str) for hint in value)):
            raise TracerError(f"{file}: {key} must be {description}, not {value!r}.")
    if settings.get("kind", KINDS[0]) not in KINDS:
        raise TracerError(f"{file}: kind must be one of {', '.join(KINDS)}, not {settings['kind']!r}.")
    if not are_valid_points(settings.get("points", 0)):
        raise TracerError(f"{file}: points must be 0 or more, not {settings['points']}.")
    if "hints" in settings:
        settings["hints"] = tuple(settings["hints"])
    if "zh" in settings:
        settings["zh"] = read_translation(settings["zh"], file)
    return settings
