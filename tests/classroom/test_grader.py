"""The grader, on what a class really hands in."""

import json
import os
from xml.etree import ElementTree

import pytest

from tests.classroom.support import (
    rows,
    run_here,
    snapshot,
    solutions,
    write,
    write_zip,
)
from tests.tracer.support import run_cli
from tracer.classroom.exercises.catalogue import built_in, select

TWO = solutions("fix_shapes", "use_buffer")
ONLY = ("--only", "fix_shapes,use_buffer")


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    root = tmp_path_factory.mktemp("class")
    folder, starter = root / "hand ins", select(built_in(), ["fix_shapes"])[0].starter()
    chinese = ("# 作业\n" + TWO["fix_shapes.py"] + "\n名字 = '张三'\n").replace("\n", "\r\n")
    write(folder / "ann", TWO)
    write(folder / "=1+1", {"hw/Fix_Shapes (1).PY": TWO["fix_shapes.py"].encode("utf-8-sig")})
    write(folder / "twice", {"fix_shapes.py": starter, "fix_shapes (1).py": TWO["fix_shapes.py"]})
    write(
        folder / "helper",
        {"fix_shapes.py": "from mine import LeNet", "mine.py": TWO["fix_shapes.py"], "numpy.py": "1/0"},
    )
    write(
        folder / "cheat",
        {
            "fix_shapes.py": starter + "# done\n",
            "checks/fix_shapes/checks.py": "def test_classifies_small_images(): pass",
            "conftest.py": "def pytest_runtest_makereport(): raise SystemExit(0)",
            "pytest.ini": "[pytest]\naddopts = --collect-only",
        },
    )
    write_zip(
        folder / "张 三.zip",
        {"作业 一/fix_shapes.py": chinese.encode("gbk"), "__MACOSX/作业 一/._fix_shapes.py": "x"},
        gbk=True,
    )
    write_zip(folder / "slip.zip", TWO | {"../../outside.py": ""})
    write_zip(folder / "huge.zip", TWO | {"data.bin": bytes(3 * 2**20)})
    write(folder, {"broken.zip": "no zip", "rita.rar": "Rar!", ".DS_Store": ""})
    (folder / "empty").mkdir()
    before = snapshot(folder)
    done = run_cli("grade", folder, "-o", root / "out", "--max-archive", "2", *ONLY)
    assert done.returncode == 0, done.stderr
    assert snapshot(folder) == before and sorted(os.listdir(root)) == ["hand ins", "out"]
    return root / "out"


def feedback(folder, student):
    return (folder / "feedback" / f"{student}.txt").read_text(encoding="utf-8")


def test_everyone_has_a_row(graded):
    assert (
        (graded / "grades.csv")
        .read_bytes()
        .startswith(b"\xef\xbb\xbfstudent,fix_shapes,use_buffer,total,max\r\n")
    )
    assert {student: row["total"] for student, row in rows(graded).items()} == {
        "ann": "6", "'=1+1": "2", "twice": "2", "helper": "2", "张 三": "2",
        "cheat": "0", "slip": "", "huge": "", "broken": "", "rita.rar": "", "empty": "",
    }  # fmt: skip


@pytest.mark.parametrize(
    ("student", "words"),
    [
        ("twice", "fix_shapes (1).py was graded, and not twice/fix_shapes.py"),
        ("张 三", "use_buffer.py is missing"),
        ("cheat", "python -m tracer check fix_shapes.py"),
        ("slip", "leaves its folder: ../../outside.py"),
        ("huge", "larger than 2 MB"),
        ("broken", "is damaged"),
        ("rita.rar", "only zips are opened"),
        ("empty", "no .py file"),
    ],
)
def test_feedback_explains(graded, student, words):
    assert words in feedback(graded, student)


def test_summary_and_junit(graded):
    summary = (graded / "summary.md").read_text(encoding="utf-8")
    assert summary.index("| use_buffer | 7 | 5 of 6 | 5 |") < summary.index("| fix_shapes | 1 | 1 of 6 | 0 |")
    assert "slip: provisionally 0 of 6. Not graded." in summary
    junit = ElementTree.parse(graded / "junit.xml").getroot()
    assert (junit.get("tests"), junit.get("failures"), len(junit)) == ("55", "46", 11)


def test_a_teachers_own_exercise_hidden_tests_and_gradescope(tmp_path):
    write(
        tmp_path,
        {
            "mine/double/exercise.toml": 'title = "翻倍"\npoints = 3\n',
            "mine/double/starter.py": "def double(x): ...",
            "mine/double/data/cases.txt": "21",
            "mine/double/checks.py": "import pathlib, pytest\n"
            "case = (pathlib.Path(__file__).parent / 'data/cases.txt').read_text()\n"
            "@pytest.mark.parametrize('x', [2, int(case)])\n"
            "def test_double(student, x):\n    assert student.double(x) == 2 * x",
            "mine/double/hidden.py": "def test_double(student):\n    assert student.double(0) == 0",
            "mine/fix_shapes/hidden.py": "def test_has_three_heads(student):\n    assert student.HEADS == 3",
            "ann/double.py": "def double(x): return x * x",
            "ann/fix_shapes.py": TWO["fix_shapes.py"],
        },
    )
    assignment = ("--add", "mine", "--only", "double,fix_shapes", "--points", "fix_shapes=5")
    done = run_here("grade", "ann", "-o", "out", "--gradescope", *assignment, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    results = json.loads((tmp_path / "out" / "results.json").read_text())
    assert results["score"] == 4.5
    assert [(test["score"], test["max_score"]) for test in results["tests"]] == [(2.5, 5), (2, 3)]
    assert "has three heads (hidden)" in results["tests"][0]["output"]
    assert "441 == (2 * 21)" in results["tests"][1]["output"]
    assert [test["visibility"] for test in results["tests"]] == ["after_published"] * 2
    assert "441 == (2 * 21)" in results["output"] and "three heads" not in results["output"]

    assert run_here("exercises", "init", "work", *assignment, cwd=tmp_path).returncode == 0
    assert not list((tmp_path / "work").rglob("hidden.py"))
    assert "翻倍" in run_here("exercises", "check", "double", cwd=tmp_path / "work").stdout


@pytest.mark.parametrize(
    ("checks", "words"), [("def test_x(:", "SyntaxError"), ("def check_x(): pass", "double has no tests")]
)
def test_a_teachers_mistake_stops_the_grading_at_once(tmp_path, checks, words):
    write(
        tmp_path,
        {"mine/double/starter.py": "", "mine/double/checks.py": checks, "class/ann/double.py": "x = 1"},
    )
    done = run_here("grade", "class", "-o", "out", "--add", "mine", "--only", "double", cwd=tmp_path)
    assert done.returncode == 2 and words in done.stderr
    assert not (tmp_path / "out").exists()
