"""What a workspace says about how it was made. Students can edit it, so it never earns points."""

import json
import tomllib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Self

from tracer.classroom.exercises.assignment import Assignment
from tracer.classroom.exercises.catalogue import SETTINGS, Exercise
from tracer.classroom.exercises.variants import plain_id, read_stamp, seal
from tracer.classroom.names import some
from tracer.classroom.sources import decode_source
from tracer.classroom.submissions.entries import Entry, Refused

MARKER = "tracer-workspace.json"
NOTEBOOK_KEY = "minitorch_tracer"  # in a notebook's metadata

_LARGEST_FILE = 2**24
_DAMAGE = (Refused, ValueError, KeyError, TypeError, AttributeError, RecursionError, OverflowError)


@dataclass(frozen=True)
class Origin:
    student: str | None = None  # None if it is everybody's version
    seal: str = ""
    points: Mapping[str, float] = field(default_factory=dict)  # of each exercise; empty if unknown
    exam: bool = False
    lang: str = "en"
    notebooks: bool = False
    pip: str = ""  # what its notebooks install
    has_additions: bool = False  # the teacher's own exercises or tests

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        student = data.get("student")
        return cls(
            None if student is None else str(student),
            str(data.get("seal", "")),
            {
                name: points if type(points) is int else float(points)
                for name, points in data.get("points", {}).items()
            },
            bool(data.get("exam")),
            str(data.get("lang", "en")),
            bool(data.get("notebooks")),
            str(data.get("pip", "")),
            bool(data.get("has_additions")),
        )

    @classmethod
    def from_marker(cls, marker: Mapping[str, Any]) -> Self:
        """Version 1 recorded nothing."""
        return cls.from_json(marker["made_with"] if marker["version"] > 1 else marker.get("made_with", {}))

    def is_for(self, student: str) -> bool:
        return self.student is not None and plain_id(self.student) == plain_id(student)

    def differences(self, assignment: Assignment, exercises: Sequence[Exercise]) -> list[str]:
        """Where the grader's options are not this workspace's. No sentence names the student."""
        found = []
        graded = {exercise.name: exercise.points for exercise in exercises}
        if self.points and (added := [name for name in graded if name not in self.points]):
            found.append(f"It was handed out without {some(added, 3)}, which the grade counts.")
        if left_out := [name for name in self.points if name not in graded]:
            found.append(f"It was handed out with {some(left_out, 3)}, which the grade leaves out.")
        if changed := [name for name in graded if self.points.get(name, graded[name]) != graded[name]]:
            found.append(f"It was handed out with other points for {some(changed, 3)}.")
        if self.has_additions and not assignment.add:
            found.append("It was handed out with --add, but is graded without your own checks and tests.")
        if self.lang != "en" and not assignment.lang:
            found.append(f"It was made with --lang {self.lang}, and this feedback is not in that language.")
        if self.student is None:
            if assignment.secret:
                found.append("It was made without --student, but the assignment has a secret.")
        elif self.seal != seal(assignment.secret, self.student):
            which = "another secret than the assignment's" if assignment.secret else "an assignment's secret"
            found.append(f"Its personal exercises were made with {which}.")
        if self.exam and not assignment.exam:
            found.append("It was handed out as an exam, but this feedback gives right answers away.")
        return found


def read_origin(entries: Sequence[Entry]) -> Origin | None:
    """From a submission's marker, or else from a notebook or a personal file that was handed in alone."""
    readable = sorted((e for e in entries if e.size <= _LARGEST_FILE), key=lambda e: (len(e.parts), e.parts))
    for ending, read in [(MARKER, _from_marker), (".ipynb", _from_notebook), (".py", _from_stamp)]:
        for entry in readable:
            if entry.parts[-1].lower().endswith(ending):
                with suppress(*_DAMAGE):
                    return read(decode_source(entry.read()), readable)
    return None


def _from_marker(text: str, entries: Sequence[Entry]) -> Origin:
    origin = Origin.from_marker(json.loads(text))
    # The checks tell of exercises that were added later, and of all those in a workspace of version 1.
    points = dict(origin.points)
    for entry in entries:
        if entry.parts[-3::2] == ("checks", SETTINGS) and len(entry.parts) > 2:
            with suppress(*_DAMAGE):
                points[entry.parts[-2]] = float(tomllib.loads(decode_source(entry.read()))["points"])
    return replace(origin, points=points)


def _from_notebook(text: str, entries: Sequence[Entry]) -> Origin:
    return Origin.from_json(json.loads(text)["metadata"][NOTEBOOK_KEY])


def _from_stamp(text: str, entries: Sequence[Entry]) -> Origin:
    stamp = read_stamp(text)
    if stamp is None:
        raise ValueError("no personal file")
    return Origin(*stamp)
