"""A student's folder: one file for each exercise, the checks, and a marker that says which layout it has."""

import json
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from tracer.classroom.catalogue import Exercise, read_folder, write_exercise
from tracer.classroom.jobs import PYTEST_SETTINGS
from tracer.classroom.origin import MARKER as MARKER
from tracer.classroom.sources import read_source
from tracer.errors import TracerError
from tracer.output import write_whole

FORMAT = "minitorch-workspace"
VERSION = 1

_PYTEST_INI = f"{PYTEST_SETTINGS} -p tracer.classroom.plugin -rN\ntestpaths = checks\n"
_README = """\
# Exercises on nn.Module

Each .py file here is one exercise, and begins with its task. Edit it, and run in this folder:

    python -m tracer exercises check         your progress, and what to do next
    python -m tracer exercises check NAME    one exercise, in full
    python -m tracer exercises watch         check again at each save
    python -m tracer exercises hint NAME     one more hint
    pytest                                   the same checks, through pytest

In the checks, `import torch` means minitorch. To run a file by itself: python -m minitorch NAME.py

Leave checks/ as it is: a teacher grades with their own copy. To start an exercise again, rename or delete
its file and run `python -m tracer exercises init .` To hand in your work, zip this folder.
"""


class Workspace:
    def __init__(self, root: Path) -> None:
        self.root, self.checks = root, root / "checks"
        marker = root / MARKER
        try:
            self._state = json.loads(read_source(marker))
            version, is_ours = self._state["version"], self._state["format"] == FORMAT
            self._hints_shown = {name: int(n) for name, n in self._state.get("hints_shown", {}).items()}
        except (OSError, ValueError, KeyError, TypeError, AttributeError):
            is_ours = False
        if not is_ours or not isinstance(version, int):
            raise TracerError(
                f"{marker} is damaged. Delete it and run `python -m tracer exercises init` on that folder; "
                "your own files stay as they are."
            )
        if version > VERSION:
            raise TracerError(
                f"{root} was laid out by a later release (version {version}). Upgrade minitorch-tracer."
            )

    @classmethod
    def around(cls, folder: Path) -> Self:
        for candidate in (folder, *folder.parents):
            if (candidate / MARKER).exists():
                return cls(candidate)
        if below := sorted(folder.glob(f"*/{MARKER}")):
            raise TracerError(
                f"this folder is no workspace, but {below[0].parent.name} is. Go into it with cd."
            )
        raise TracerError("this folder is no workspace. Make one with `python -m tracer exercises init DIR`.")

    def exercises(self) -> list[Exercise]:
        if not self.checks.is_dir():
            raise TracerError(
                f"{self.checks} is missing. `python -m tracer exercises init .` brings it back."
            )
        return read_folder(self.checks)

    def files(self) -> dict[str, str]:
        """The text of the student's Python files, by name."""
        return {path.name: read_source(path) for path in self.root.glob("*.py") if path.is_file()}

    def take_hint(self, exercise: Exercise) -> Sequence[str]:
        """The hints that were shown before, and one more."""
        count = min(self._hints_shown.get(exercise.name, 0) + 1, len(exercise.hints))
        self._hints_shown[exercise.name] = count
        write_whole(
            self.root / MARKER, json.dumps(self._state | {"hints_shown": self._hints_shown}, indent=2) + "\n"
        )
        return exercise.hints[:count]


def lay_out(root: Path, exercises: Sequence[Exercise]) -> list[Exercise]:
    """Add what the folder lacks, and give the exercises that got a new file. Nothing is ever overwritten."""
    if root.exists() and not root.is_dir():
        raise TracerError(f"{root} is a file. Name a folder for the workspace.")
    if (root / MARKER).exists():
        Workspace(root)  # refuses a layout that this release does not know
    settings = root / "pytest.ini"
    if settings.is_file() and "tracer.classroom.plugin" not in read_source(settings):
        raise TracerError(
            f"{root} has a pytest.ini of its own, and a workspace needs that name. Choose a new folder."
        )
    try:
        root.mkdir(parents=True, exist_ok=True)
        _add(root / MARKER, json.dumps({"format": FORMAT, "version": VERSION}, indent=2) + "\n")
        _add(settings, _PYTEST_INI)
        _add(root / "README.md", _README)
        return [exercise for exercise in exercises if _add_exercise(root, exercise)]
    except OSError as error:
        raise TracerError(f"cannot write {error.filename or root}: {error.strerror}.") from None


def _add_exercise(root: Path, exercise: Exercise) -> bool:
    folder = root / "checks" / exercise.name
    if not folder.exists():
        draft = folder.with_name(
            f".{exercise.name}.draft"
        )  # an interrupted copy must not pass for a whole one
        shutil.rmtree(draft, ignore_errors=True)
        write_exercise(exercise, draft, hidden=False)
        draft.rename(folder)
    return _add(root / exercise.file, exercise.starter())


def _add(path: Path, text: str) -> bool:
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        return False
    return True
