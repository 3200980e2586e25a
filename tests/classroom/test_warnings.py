"""A mark that may be wrong comes with a warning."""

import csv
import dataclasses
import io

import pytest

from tests.classroom.support import SOLUTIONS, grades_csv, run_here, write
from tracer.classroom.exercises.assignment import Assignment
from tracer.classroom.exercises.catalogue import VARIANT, built_in, select
from tracer.classroom.exercises.variants import holds_another_program, personal
from tracer.classroom.grading import holds
from tracer.classroom.grading.grade import Grade
from tracer.classroom.grading.warnings import class_warnings
from tracer.classroom.runner.results import Result
from tracer.classroom.submissions.matching import Pairing
from tracer.classroom.submissions.roster import Student
from tracer.classroom.workspace.handout import hand_out
from tracer.classroom.workspace.layout import Workspace

SHAPES, BUFFER = select(built_in(), ["fix_shapes", "use_buffer"])
PASSED = {"checks.py::test_it": None}


def test_a_teachers_check_that_nobody_passes_and_a_timeout(tmp_path):
    files = {
        "mine/double/starter.py": "",
        "mine/double/checks.py": "import pytest\n"
        "def test_fine(student): assert student.double(1) == 2\n"
        "def test_wrong(student): assert student.double(2) == 5\n"
        "def test_skips(student): pytest.importorskip('no_such_library')",
        "class/ann/double.py": "def double(x): return 2 * x",
        "class/bob/double.py": "while True: pass",
    }
    options = ("--add", "mine", "--only", "double", "--timeout", "1")
    said = run_here("grade", "class", "-o", "out", *options, cwd=write(tmp_path, files)).stdout
    assert "The work of bob: Time ran out in double" in said
    for check in ("wrong", "skips"):
        assert f'"{check}" of double was passed by none of 2' in said
    assert said.count("Warning:") == 3


def test_checks_that_did_not_start():
    lost = Result(SHAPES, {"checks.py::test_it": "no memory"}, was_started=False)
    (reason,) = holds.on_the_run([lost])
    assert "The checks of fix_shapes could not be started" in reason


@pytest.mark.parametrize(("with_both", "students", "start"), [(0, 1, "Nobody"), (1, 5, "Hardly"), (2, 5, "")])
def test_a_forgotten_only_shows_in_loose_files_whatever_else_is_wrong(with_both, students, start):
    results = [Result(SHAPES, PASSED), Result(BUFFER, PASSED)]
    grades = []
    for number in range(students):
        files = [SHAPES.file, BUFFER.file] if number < with_both else [SHAPES.file]
        grades.append(Grade(f"s{number}", results, differences=["Odd."], files=dict.fromkeys(files, "")))
    found = [text for text in class_warnings(grades, None, None) if "handed in use_buffer" in text]
    assert [text.split()[0] for text in found] == start.split()


def test_forgotten_hidden_tests_and_language(tmp_path):
    mine = write(tmp_path / "mine", {"fix_shapes/hidden.py": "def test_it(student): pass"})
    given = Assignment(only=("fix_shapes",), add=mine, lang="zh")
    hand_out(tmp_path / "work", given)
    origin = Workspace(tmp_path / "work").origin
    assert origin.differences(given, given.exercises()) == []
    first, second = origin.differences(Assignment(), [SHAPES])
    assert "with --add" in first and "--lang zh" in second


@pytest.mark.parametrize("exercise", [e for e in built_in() if VARIANT in e.parts], ids=lambda e: e.name)
def test_each_variant_is_told_from_the_others(exercise):
    starters = [personal(exercise, "secret", str(student)).starter() for student in range(6)]
    assert not holds_another_program(SOLUTIONS[exercise.name], exercise.starter())
    for own in starters:
        for answer in [*starters, SOLUTIONS[exercise.name]]:
            assert holds_another_program(answer, own) == (answer is not own)


@pytest.mark.parametrize(
    ("is_wide", "expected"),
    [
        (False, {"id": "2", "late": "2"}),
        (True, {"id": "7", "id (exercise)": "2", "late (exercise)": "2", "late": ""}),
    ],
)
def test_an_exercise_named_like_a_column(is_wide, expected):
    results = [Result(dataclasses.replace(SHAPES, name=name), PASSED) for name in ("id", "late")]
    grade = Grade("ann", results, pairing=Pairing(Student("7", "ann"), None))
    (row,) = csv.DictReader(io.StringIO(grades_csv([grade], ids=is_wide, lateness=is_wide)[1:]))
    assert row == {"student": "ann", **expected, "total": "4", "max": "4"}
