"""What a results folder remembers of earlier runs, so that a later one can add to them."""

import dataclasses
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from tracer.classroom.checks.items import Item
from tracer.classroom.exercises.catalogue import Exercise
from tracer.classroom.grading.grade import Grade
from tracer.classroom.runner.results import Result
from tracer.classroom.submissions.downloads import Upload
from tracer.classroom.submissions.grouping import Submission
from tracer.classroom.submissions.matching import Pairing
from tracer.classroom.submissions.roster import Student
from tracer.errors import TracerError

FILE = "record.json"
_FORMAT, _VERSION = "minitorch-results", 1

Cells = dict[str, str]  # of one row, by heading


@dataclass
class StudentRecord:
    grade: Grade  # as the grader gave it
    best_earlier: float = 0  # the highest total of other files of this student's
    # What the grader wrote. Whatever differs from it now is the teacher's edit.
    rows: dict[str, Cells] = field(default_factory=dict)  # by file
    feedback_file: str = ""
    feedback_hash: str = ""
    teachers_mark: str = ""
    replaceable: list[str] = field(default_factory=list)  # marks in the gradebook that came from these files


@dataclass
class Record:
    points: Mapping[str, float] = field(default_factory=dict)  # of each exercise
    system: str = ""  # the roster's
    column: str | None = None  # Canvas's
    students: list[StudentRecord] = field(default_factory=list)

    @classmethod
    def read(cls, folder: Path, exercises: Sequence[Exercise]) -> Self:
        """Empty if the folder has none."""
        file = folder / FILE
        if not file.exists():
            return cls()
        try:
            data = json.loads(file.read_bytes())
            if data["version"] > _VERSION:
                raise TracerError(f"{file} is from a later release. Upgrade minitorch-tracer.")
            known = {name: Exercise(name, {}, points=points) for name, points in data["points"].items()}
            known |= {e.name: e for e in exercises if data["points"].get(e.name) == e.points}
            students = [StudentRecord(**s | {"grade": _grade(s["grade"], known)}) for s in data["students"]]
            return cls(data["points"], data["system"], data["column"], students)
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            raise TracerError(f"{file} is damaged. Delete it and grade the whole class again.") from None

    def to_json(self) -> str:
        return json.dumps({"format": _FORMAT, "version": _VERSION, **vars(self)}, default=_as_json) + "\n"


def _as_json(value: Any) -> object:
    """Exercises go by name, and of a submission the record keeps only what was checked."""
    if isinstance(value, Exercise):
        return value.name
    if isinstance(value, Submission):
        return {"name": value.name, "uploads": value.uploads}
    if isinstance(value, Student):
        return {"id": value.id, "name": value.name, "status": value.status, "group": value.group}
    return {each.name: getattr(value, each.name) for each in dataclasses.fields(value)}


def _grade(data: dict[str, Any], exercises: Mapping[str, Exercise]) -> Grade:
    data["results"] = [_result(result, exercises) for result in data["results"]]
    data["pairing"] = _pairing(data["pairing"])
    return Grade(**data)


def _result(data: dict[str, Any], exercises: Mapping[str, Exercise]) -> Result:
    data["items"] = {test: [Item(**item) for item in items] for test, items in data["items"].items()}
    data["exercise"] = exercises[data["exercise"]]
    return Result(**data)


def _pairing(data: dict[str, Any]) -> Pairing:
    student, work = data["student"], data["submission"]
    return Pairing(
        student and _student(student),
        work and Submission(work["name"], (), tuple(Upload(**upload) for upload in work["uploads"])),
        tuple(data["remarks"]),
        tuple(data["doubts"]),
        tuple(map(_student, data["group"])),
    )


def _student(data: dict[str, Any]) -> Student:
    return Student(data["id"], data["name"], status=tuple(data["status"]), group=data["group"])
