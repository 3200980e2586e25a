"""The runner: accidents, limits, and the processes that are left."""

import signal
import subprocess
import sys
import time

import pytest

from tests.classroom.support import (
    SOLUTIONS,
    environment,
    solutions,
    write,
)
from tracer.classroom.exercises.catalogue import built_in, read_folder, select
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
    command.append("--unconfined")  # or it could neither start a process nor note the ids
    with subprocess.Popen(command, cwd=tmp_path, env=environment() | {"TMPDIR": str(scratch)}) as grader:
        while grader.poll() is None and not (ids.exists() and ids.read_text()):
            time.sleep(0.05)
        grader.send_signal(interruption)
        assert grader.wait(20) == 130
    assert [is_running(pid) for pid in ids.read_text().split()] == [False, False]
    assert not list(scratch.iterdir())


def run_patiently(tmp_path, code, seconds, fork=CAN_FORK):
    """`code` can ask which `attempt` this is. Gives the result, and how many attempts there were."""
    exercises, count = select(built_in(), ["fix_shapes"]), tmp_path / "attempts"
    start = f"import os, time\nwith open({str(count)!r}, 'a') as f: f.write('x'); attempt = f.tell()\n"
    with open_runner(exercises, Limits(seconds, is_patient=True), fork=fork) as runner:
        (result,) = runner.run({"fix_shapes.py": f"{start}{code}\n{TWO['fix_shapes.py']}"}, exercises)
    return result, len(count.read_text())


def test_time_off_the_processor_is_not_charged(tmp_path):
    result, attempts = run_patiently(tmp_path, "time.sleep(1.1)", seconds=1)
    assert result.is_solved and attempts == 1


@linux_only
def test_an_exercise_that_was_suspended_is_tried_again(tmp_path):
    result, attempts = run_patiently(tmp_path, "if attempt == 1: os.kill(os.getpid(), 19)  # SIGSTOP", 0.5)
    assert result.is_solved and not result.is_out_of_time and attempts == 2


@pytest.mark.parametrize("loop", ["while True: pass", "time.sleep(60)"])
def test_an_endless_loop_is_tried_only_twice(tmp_path, loop):
    result, attempts = run_patiently(tmp_path, loop, seconds=0.2)
    assert result.is_out_of_time and attempts == 2 and "still running after 0.2 seconds" in failures(result)
    assert "line 3" in failures(result) or sys.platform == "win32"


@linux_only
def test_a_worker_that_was_killed_is_replaced(tmp_path):
    exercises = select(built_in(), ["fix_shapes", "use_buffer"])
    with open_runner(exercises, Limits()) as runner:
        results = runner.run(TWO | {"fix_shapes.py": "import os; os.kill(os.getppid(), 9); 1 / 0"}, exercises)
    assert [result.is_solved for result in results] == [False, True]


def test_a_file_that_the_checks_keep_open_is_whole_for_each_submission(tmp_path):
    checks = "FILE = open(__file__)\ndef test_reads(student):\n    assert FILE.read() and student.x"
    exercises = read_folder(write(tmp_path, {"job/starter.py": "", "job/checks.py": checks}))
    with open_runner(exercises, Limits()) as runner:
        assert [runner.run({"job.py": "x = 1"}, exercises)[0].is_solved for _ in range(2)] == [True, True]
