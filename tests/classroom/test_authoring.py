"""What keeps an author's mistakes from costing students points."""

import pytest

from tests.classroom.support import snapshot, write
from tracer.classroom.exercises.assignment import Assignment
from tracer.classroom.runner.check_runner import open_runner
from tracer.classroom.runner.processes import Limits
from tracer.cli import main

STARTER = "def double(x):\n    raise NotImplementedError\n"
SOLUTION = "def double(x):\n    return 2 * x\n"
GOOD = "def test_it(student):\n    assert student.double(2) == 4\n"


@pytest.fixture
def tracer(tmp_path, monkeypatch, capsys):
    def run(command, cwd="."):
        monkeypatch.chdir(tmp_path / cwd)
        return main(command.split()), "".join(capsys.readouterr())

    return run


def test_a_new_exercise_is_sound_and_its_solution_stays_with_the_teacher(tracer, tmp_path):
    assert tracer("exercises new my_task mine")[0] == 0
    assert tracer("exercises verify my_task --add mine") == (0, "my_task  ok\n\n1 of 1 verified.\n")
    tracer("exercises init work --add mine --only my_task")
    handed_out = {path.name for path in (tmp_path / "work/checks/my_task").iterdir()}
    assert handed_out == {"checks.py", "exercise.toml", "starter.py"}
    before = snapshot(tmp_path)
    for name, words in [("my_task", "exists"), ("fix_shapes", "is built in"), ("../x", "cannot name")]:
        status, said = tracer(f"exercises new {name} mine")
        assert status == 2 and words in said and snapshot(tmp_path) == before


def test_verify_finds_each_kind_of_bad_exercise(tracer, tmp_path):
    checks = {
        "always": GOOD + "def test_more(student):\n    assert student.double\n",
        "blind": "def test_it(student):\n    student.double(2) == 4\n",
        "strict": GOOD.replace("4", "5"),
        "typo": GOOD + "    asert(True)\n",
        "unsolved": GOOD,
        "sound": GOOD,
    }
    for name, text in checks.items():
        write(tmp_path, {f"mine/{name}/starter.py": STARTER, f"mine/{name}/hidden.py": text})
    write(tmp_path, {f"answers/{name}.py": SOLUTION for name in checks if name != "unsolved"})
    status, said = tracer(f"exercises verify --add mine --solutions answers --only {','.join(checks)}")
    assert status == 1 and "sound     ok" in said and "1 of 6 verified" in said
    for words in [
        "always    FAILED\n  The starter passes hidden.py::test_more",
        "blind     FAILED\n  hidden.py::test_it passes when the unwritten functions do nothing",
        "strict    FAILED\n  The solution fails hidden.py::test_it",
        "typo      FAILED\n  hidden.py::test_it has an error of its own:\n    hidden.py, line 3: NameError",
        "unsolved  FAILED\n  It has no solution",
    ]:
        assert words in said


def test_verify_tries_an_authors_variants(tracer, tmp_path, monkeypatch):
    files = {
        "exercise.toml": 'kind = "predict"\nby_item = true',
        "starter.py": '"""Predict."""\n\nRUN = ["a", "b"]\nNAMES = []',
        "checks.py": "from tracer.classroom import expect_prediction\n"
        "def test_it(student, starter): expect_prediction(student, 'NAMES', starter.RUN)",
        "variant.py": "def program(dice): return f'RUN = {dice.names(2)}\\nNAMES = []'",
    }
    write(tmp_path / "mine/guess", files)
    assert tracer("exercises verify guess --add mine")[0] == 0
    monkeypatch.setattr(
        "tracer.classroom.exercises.authoring._SAMPLE_STUDENTS", ["1"]
    )  # each costs two processes
    write(tmp_path / "mine/guess", {"variant.py": "def program(dice): return 'RUN = []\\nNAMES = []'"})
    assert (
        "In the variant of --student 1: The starter passes" in tracer("exercises verify guess --add mine")[1]
    )


def test_an_exercise_may_have_hidden_tests_only(tracer, tmp_path):
    write(tmp_path, {"mine/double/starter.py": STARTER})
    assert "lacks checks.py or hidden.py" in tracer("exercises list --add mine")[1]
    write(tmp_path, {"mine/double/hidden.py": GOOD})
    tracer("exercises init work --add mine --only double,fix_shapes,fix_device")
    status, said = tracer("exercises check double", "work")
    assert status == 0 and "has no checks here" in said and "solved" not in said
    assert "0 of 2 solved, 0 of 4 points" in tracer("exercises check", "work")[1]


TEACHERS = {
    "name": "student.double(2); undefined",
    "module": "student.double(2); import no_such_module",
    "attribute": "student.double(2); nn.Linaer",
    "arguments": "expect_equal(student.double(2), 4)",
    "data": "student.double(2); open(__file__ + '.csv')",
    "before": "1 / 0; student.double(2)",
}
STUDENTS = {
    "own_name": "student.broken()",
    "missing": "student.triple(2)",
    "wrong": "expect_equal('it', student.double(2), 5)",
    "imported": "from double import triple",
}
UNCLEAR = {"value": "student.double(2).shape", "call": "student.double(2, 3)"}


def test_an_error_in_a_check_is_the_teachers(tmp_path):
    tests = [f"def test_{name}(student): {line}" for name, line in (TEACHERS | UNCLEAR).items()]
    tests += [f"def test_{n}({'' if n == 'imported' else 'student'}): {line}" for n, line in STUDENTS.items()]
    imports = ["from torch import nn", "from tracer.classroom import expect_equal"]
    checks = "\n".join([*imports, *tests, "def test_fixture(studnet): pass"])
    write(tmp_path, {"double/starter.py": STARTER, "double/checks.py": checks})
    exercises = Assignment(only=("double",), points=(("double", 13),), add=tmp_path).exercises()
    with open_runner(exercises, Limits()) as runner:
        (result,) = runner.run({"double.py": SOLUTION + "def broken(): undefined"}, exercises)

    def names(tests):
        return {test.partition("::test_")[2] for test in tests}

    assert names(result.faults) == {*TEACHERS, "fixture"} and result.score == 7
    assert names(result.doubts) == {*UNCLEAR, "imported"}
    assert (
        result.faults["checks.py::test_name"]
        == "checks.py, line 3: NameError: name 'undefined' is not defined"
    )
