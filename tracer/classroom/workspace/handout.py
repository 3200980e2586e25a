"""Handing an assignment out: which exercises a new or an existing workspace gets, and in whose version."""

import dataclasses
import re
from collections.abc import Sequence
from pathlib import Path

from tracer.classroom import language
from tracer.classroom.exercises.assignment import Assignment
from tracer.classroom.exercises.catalogue import SETTINGS, VARIANT, Exercise, read_folder
from tracer.classroom.exercises.variants import read_stamp, seal
from tracer.classroom.names import distinct_file_names, on_disk
from tracer.classroom.workspace.layout import Workspace, lay_out
from tracer.classroom.workspace.origin import MARKER, Origin
from tracer.errors import TracerError


@dataclasses.dataclass(frozen=True)
class Handout:
    """What a workspace holds now, and which of that is new."""

    exercises: Sequence[Exercise]
    added: Sequence[Exercise]
    origin: Origin


def hand_out(
    root: Path, assignment: Assignment, student: str | None = None, *, notebooks: bool = False, pip: str = ""
) -> Handout:
    """`pip` is what a notebook installs where this package is missing."""
    if student is not None and not student.strip():
        raise TracerError("--student needs an id, as the roster has it.")
    own = read_folder(root / "checks") if any(root.glob(f"checks/*/{SETTINGS}")) else []
    origin = _origin_of(root, own)
    if origin is None:
        fingerprint = seal(assignment.secret, student) if student else ""
        origin = Origin(student and student.strip(), fingerprint, exam=assignment.exam)
        new = assignment.exercises()
    else:
        new = _lacking(root, own, origin, assignment)
        _refuse_a_mixture(root, origin, assignment.secret, student, new)
    exercises = [*own, *assignment.for_student(new, origin.student)]
    if not (root / MARKER).exists():
        origin = dataclasses.replace(origin, points={e.name: e.points for e in exercises})
    origin = dataclasses.replace(
        origin,
        lang=assignment.lang or origin.lang,
        notebooks=notebooks or origin.notebooks,
        pip=pip or origin.pip,
        has_additions=bool(assignment.add) or origin.has_additions,
    )
    with language.speaking(origin.lang):
        return Handout(exercises, lay_out(root, exercises, origin), origin)


def folder_names(ids: Sequence[str]) -> list[str]:
    names = distinct_file_names(re.sub(r"[^\w@+.-]|^\.|\.$", "_", student)[:60] for student in ids)
    return list(map(on_disk, names))


def _origin_of(root: Path, own: Sequence[Exercise]) -> Origin | None:
    if (root / MARKER).exists():
        return Workspace(root).origin
    if not own:
        return None
    # The marker was lost, and the checks tell what they can.
    stamps = filter(None, (read_stamp(exercise.untranslated_starter()) for exercise in own))
    student, fingerprint = next(stamps, (None, ""))
    return Origin(student, fingerprint, exam=any(exercise.exam for exercise in own))


def _lacking(root: Path, own: Sequence[Exercise], origin: Origin, assignment: Assignment) -> list[Exercise]:
    """A workspace keeps its own versions, gets back what it lost, and grows only on request."""
    assignment = dataclasses.replace(assignment, exam=assignment.exam or origin.exam)
    is_asked = bool(assignment.only or assignment.add) or not (own or origin.points)
    names = {exercise.name for exercise in own}
    return [
        dataclasses.replace(exercise, points=origin.points.get(exercise.name, exercise.points))
        for exercise in assignment.exercises()
        if exercise.name not in names
        and (is_asked or exercise.name in origin.points or (root / exercise.file).exists())
    ]


def _refuse_a_mixture(
    root: Path, origin: Origin, secret: str, student: str | None, new: Sequence[Exercise]
) -> None:
    if student is not None and not origin.is_for(student):
        whose = f"the workspace of {origin.student}" if origin.student else "a workspace that is not personal"
        raise TracerError(f"{root} is {whose}. Choose a new folder for {student}.")
    if origin.student is None or origin.seal == seal(secret, origin.student):
        return
    if secret:
        raise TracerError(f"{root} was made with another secret. Choose a new folder.")
    if personal := [exercise.name for exercise in new if VARIANT in exercise.parts]:
        raise TracerError(
            f"{personal[0]} is personal, and only the teacher's assignment file can make it. "
            f"Take {personal[0]}.py and checks/{personal[0]} from the workspace as you got it."
        )
