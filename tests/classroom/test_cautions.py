"""A mark that may be wrong comes with a warning."""

import csv
import dataclasses
import io

import pytest

from tests.classroom.support import SOLUTIONS, run_here, write
from tracer.classroom.assignment import Assignment
from tracer.classroom.catalogue import VARIANT, built_in, select
from tracer.classroom.cautions import cautions
from tracer.classroom.edition_vote import edition_of
from tracer.classroom.enrolment import Seat
from tracer.classroom.grading import Grade
from tracer.classroom.handout import hand_out
from tracer.classroom.reports import grades_csv
from tracer.classroom.results import Result
from tracer.classroom.roster import Student
from tracer.classroom.submissions import open_submissions
from tracer.classroom.variants import holds_another_program, personal
from tracer.classroom.workspace import Workspace

EDITIONS = {edition: built_in(edition) for edition in (1, 2)}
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
    options = ("--add", "mine", "--only", "double", "--timeout", "1", "--edition", "2")
    said = run_here("grade", "class", "-o", "out", *options, cwd=write(tmp_path, files)).stdout
    assert "The work of bob: Time ran out in double" in said
    for check in ("wrong", "skips"):
        assert f'"{check}" of double was passed by none of 2' in said
    assert said.count("Warning:") == 3


def test_checks_that_did_not_start():
    lost = Result(SHAPES, {"checks.py::test_it": "no memory"}, was_started=False)
    (warning,) = cautions([Grade("ann", [lost], files={SHAPES.file: ""})], None, None)
    assert "ann: The checks of fix_shapes could not be started" in warning


@pytest.mark.parametrize(("with_both", "students", "start"), [(0, 1, "Nobody"), (1, 5, "Hardly"), (2, 5, "")])
def test_a_forgotten_only_shows_in_loose_files_whatever_else_is_wrong(with_both, students, start):
    results = [Result(SHAPES, PASSED), Result(BUFFER, PASSED)]
    grades = []
    for number in range(students):
        files = [SHAPES.file, BUFFER.file] if number < with_both else [SHAPES.file]
        grades.append(Grade(f"s{number}", results, differences=["Odd."], files=dict.fromkeys(files, "")))
    found = [text for text in cautions(grades, None, None) if "handed in use_buffer" in text]
    assert [text.split()[0] for text in found] == start.split()


def test_forgotten_hidden_tests_and_language(tmp_path):
    mine = write(tmp_path / "mine", {"fix_shapes/hidden.py": "def test_it(student): pass"})
    given = Assignment(only=("fix_shapes",), add=mine, lang="zh")
    hand_out(tmp_path / "work", given)
    origin = Workspace(tmp_path / "work").origin
    assert origin.differences(given, given.exercises()) == []
    first, second = origin.differences(Assignment(), [SHAPES])
    assert "with --add" in first and "--lang zh" in second


@pytest.mark.parametrize("edition", EDITIONS)
@pytest.mark.parametrize("name", ["predict_*", "use_buffer", "fix_eval_mode", "build_*"])
def test_a_loose_file_shows_its_edition_where_the_marks_differ_most(tmp_path, edition, name):
    for exercise in select(EDITIONS[edition], [name]):
        files = {f"{student}/{exercise.file}": exercise.starter() + "x = 1" for student in ("ann", "bob")}
        with open_submissions(write(tmp_path / exercise.name, files), lambda _: None, single=False) as found:
            assert edition_of(found, EDITIONS, 100) == edition


def test_an_edition_that_nothing_shows_is_warned_of(tmp_path):
    write(tmp_path, {f"class/{student}/fix_shapes.py": SHAPES.starter() for student in ("ann", "bob")})
    said = run_here("grade", "class", "-o", "out", "--only", "fix_shapes", cwd=tmp_path).stdout
    assert "Graded on edition 1" in said and "Warning: Neither the options nor most of a class" in said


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
    grade = Grade("ann", results, seat=Seat(Student("7", "ann"), None))
    (row,) = csv.DictReader(io.StringIO(grades_csv([grade], ids=is_wide, lateness=is_wide)[1:]))
    assert row == {"student": "ann", **expected, "total": "4", "max": "4"}
