"""What a worker is told to do, and the files in which it answers."""

import contextlib
import dataclasses
import json
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from tracer.classroom.checks.items import Item
from tracer.classroom.runner.confinement import Confinement
from tracer.classroom.runner.processes import Limits
from tracer.classroom.runner.results import Outcome

# Shared by a workspace and the grader, so that both find the same tests.
PYTEST_SETTINGS = "[pytest]\npython_files = checks.py hidden.py\naddopts = --import-mode=importlib"
CONTROL = "control"  # in a report, the name of the test that must fail


@dataclass(frozen=True)
class Suite:
    """The tests that a worker loads, visible or hidden but never both, and how it runs them."""

    checks: Path  # a copy of the teacher's exercises
    file: str  # the one of each exercise that has these tests
    exercises: tuple[str, ...]
    language: str
    limits: Limits
    confinement: Confinement | None


@dataclass
class Report:
    """What the process of one job said of itself."""

    was_started: bool = False
    outcomes: dict[str, Outcome] = field(default_factory=dict)  # by test
    changes: str | None = None  # what was patched in the process; None if it ended before it looked
    is_forged: bool = False  # it has a line that no worker writes


@dataclass(frozen=True)
class Job:
    """One run of one exercise's tests on one submission, in a temporary folder."""

    exercise: str
    folder: Path

    @property
    def own(self) -> Path:
        """The only folder in which confined code may write."""
        return self.folder / "own"

    @property
    def code(self) -> Path:
        return self.own / "code"

    @property
    def scratch(self) -> Path:
        return self.own / "scratch"

    @property
    def starters(self) -> Path:
        """Holds this student's personal starter, under the name of the exercise's file."""
        return self.folder / "starters"

    @property
    def output(self) -> Path:
        return self.folder / "output"

    @property
    def facts(self) -> Path:
        """A line of JSON for each fact, written as it happens: the process may not live to sum up."""
        return self.folder / "facts"

    def report(self) -> Report:
        """The student's code could have written to the file, so nothing is taken for granted."""
        report = Report()
        *lines, _unfinished = (self.facts.read_bytes() if self.facts.exists() else b"").split(b"\n")
        try:
            for line in lines:
                match json.loads(line):
                    case "started":
                        report.was_started = True
                    case {"test": str(test), "outcome": dict(fields)}:
                        items = [_checked(Item(**item)) for item in fields.pop("items", ())]
                        report.outcomes[test] = _checked(Outcome(**fields, items=items))
                    case {"changes": str(changes)}:
                        report.changes = changes
                    case _:
                        raise ValueError(line)
        except (ValueError, TypeError, RecursionError):
            report.is_forged = True
        return report

    def to_json(self) -> str:
        return json.dumps([self.exercise, str(self.folder)])

    @classmethod
    def from_json(cls, text: str) -> Self:
        exercise, folder = json.loads(text)
        return cls(exercise, Path(folder))


def _checked(record: Any) -> Any:
    """Raise TypeError unless each field of a dataclass has a value of its type."""
    for each in dataclasses.fields(record):
        kind: Any = list if each.name == "items" else each.type
        if not isinstance(getattr(record, each.name), kind):
            raise TypeError(each.name)
    return record


@contextlib.contextmanager
def temporary_folder(parent: Path | None = None) -> Iterator[Path]:
    """Its name cannot be guessed. What a submission leaves in it cannot stop the grading."""
    folder = tempfile.TemporaryDirectory(prefix="tracer-", dir=parent, ignore_cleanup_errors=True)
    try:
        yield Path(folder.name).resolve()
    finally:
        with contextlib.suppress(RecursionError):  # from folders in folders, a thousand deep
            folder.cleanup()
