"""The grader, on what a class really hands in."""

import json
import os
import signal
import subprocess
import sys
import time
from xml.etree import ElementTree

import pytest

from tests.classroom.support import (
    SOLUTIONS,
    environment,
    rows,
    run_here,
    snapshot,
    solutions,
    write,
    write_zip,
)
from tests.tracer.support import run_cli
from tracer.classroom.exercises.catalogue import built_in, select
from tracer.classroom.grading.reports import failures
from tracer.classroom.runner.check_runner import open_runner
from tracer.classroom.runner.processes import CAN_FORK, Limits

TWO = solutions("fix_shapes", "use_buffer")
ONLY = ("--only", "fix_shapes,use_buffer")
linux_only = pytest.mark.skipif(not CAN_FORK, reason="this limit exists on Linux only")

ACCIDENTS = {
    "while True: pass": "still running after 1 seconds",
    "while True:\n try:\n  while True: pass\n except BaseException: pass": "still running after 1 seconds",
    "name = input('name? ')": "waits for input()",
    "import os; os._exit(0)": "ended the process (exit status 0",
    "import sys; sys.exit(0)": "ended the program (SystemExit)",
    "raise KeyboardInterrupt": "ended the program (KeyboardInterrupt)",
    "import pytest; pytest.exit('done', returncode=0)": "ended the program",
    "import pytest; pytest.skip('no', allow_module_level=True)": "skipped check earns nothing",
    "import pytest; pytest.xfail('no')": "skipped check earns nothing",
    "def broken(:": "Python cannot read",
    "assert False": "An assert in your own code failed",
    "while True: print('x' * 1000)": "printed more than 1 MB",
    "pass": "should define",
}
if CAN_FORK:
    ACCIDENTS |= {
        "hoard = bytearray(3 * 2**30)": "ran out of memory",
        "import os; os.abort()": "Python crashed",
    }


def is_running(pid):
    try:
        with open(f"/proc/{pid}/stat") as file:
            return file.read().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def spawner(file):
    """Code that starts a process in a session of its own, and notes both ids."""
    return (
        "import os, subprocess\n"
        "child = subprocess.Popen(['sleep', '60'], start_new_session=True)\n"
        f"with open({str(file)!r}, 'a') as file: file.write(f'{{os.getpid()}} {{child.pid}} ')\n"
    )


def test_an_accident_costs_only_its_exercise():
    exercises = select(built_in(), ["fix_*"])[: len(ACCIDENTS) + 1]  # a prediction is read, not run
    files = {e.file: source for e, source in zip(exercises, ACCIDENTS, strict=False)} | solutions(
        exercises[-1].name
    )
    with open_runner(exercises, Limits(seconds=1)) as runner:
        *broken, last = runner.run(files, exercises)
    assert last.is_solved, failures(last)
    for result, explanation in zip(broken, ACCIDENTS.values(), strict=True):
        assert result.score == 0 and explanation in failures(result)
        assert len(failures(result)) < 5000
    assert "line 1, in <module>" in failures(broken[0]) or sys.platform == "win32"


@pytest.mark.parametrize("fork", sorted({False, CAN_FORK}))
def test_exercises_share_no_state(fork):
    exercises = select(built_in(), ["fix_missing_init", "fix_shapes", "use_buffer"])
    files = {
        "fix_missing_init.py": "import os; os._exit(3)",
        "fix_shapes.py": "import torch, threading, time\n"
        "torch.nn.Module.register_buffer = None\n"
        "threading.Thread(target=time.sleep, args=(600,)).start()\n" + SOLUTIONS["fix_shapes"],
    }
    with open_runner(exercises, Limits(), fork=fork) as runner:
        results = runner.run(files | solutions("use_buffer"), exercises)
    assert [result.is_solved for result in results] == [False, True, True]
    assert "exit status 3" in failures(results[0])


def test_time_is_limited_from_outside_where_there_is_no_fork():
    exercises = select(built_in(), ["fix_shapes"])
    with open_runner(exercises, Limits(seconds=0.2), fork=False) as runner:
        (result,) = runner.run({"fix_shapes.py": list(ACCIDENTS)[1]}, exercises)
    assert "still running after 0.2 seconds" in failures(result)


@linux_only
def test_no_process_is_left_and_no_other_is_touched(tmp_path):
    exercises = select(built_in(), ["fix_shapes"])
    with subprocess.Popen(["sleep", "60"]) as bystander, open_runner(exercises, Limits()) as runner:
        (result,) = runner.run({"fix_shapes.py": spawner(tmp_path / "ids") + TWO["fix_shapes.py"]}, exercises)
        is_alive = bystander.poll() is None
        bystander.kill()
    assert result.is_solved and is_alive
    assert [is_running(pid) for pid in (tmp_path / "ids").read_text().split()] == [False, False]


@linux_only
@pytest.mark.parametrize("interruption", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_grader_leaves_nothing_behind(tmp_path, interruption):
    ids, scratch = tmp_path / "ids", tmp_path / "scratch"
    scratch.mkdir()
    write(tmp_path, {"class/ann/fix_shapes.py": spawner(ids) + "import time; time.sleep(60)"})
    command = [sys.executable, "-m", "tracer", "grade", "class", "-o", "out", "--timeout", "60", *ONLY]
    with subprocess.Popen(command, cwd=tmp_path, env=environment() | {"TMPDIR": str(scratch)}) as grader:
        while grader.poll() is None and not (ids.exists() and ids.read_text()):
            time.sleep(0.05)
        grader.send_signal(interruption)
        assert grader.wait(20) == 130
    assert [is_running(pid) for pid in ids.read_text().split()] == [False, False]
    assert not list(scratch.iterdir())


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
