"""A submission that patches the process that checks it is noticed, and an honest one is not."""

import pytest

from tests.classroom.support import SOLUTIONS, run_here, write
from tracer.classroom.exercises.catalogue import built_in, read_folder, select
from tracer.classroom.runner.check_runner import open_runner
from tracer.classroom.runner.processes import Limits

WRONG = "0.5".join(SOLUTIONS["use_buffer"].rsplit("0.9", 1))
PREAMBLE = """
import builtins, gc, os, sys, numpy, pytest, torch, _pytest.python, _pytest.reports
from tracer.classroom.checks import expectations
frame = sys._getframe()
while not frame.f_code.co_name.startswith("test_"): frame = frame.f_back
checks = frame.f_globals
while "item" not in frame.f_locals: frame = frame.f_back
item = frame.f_locals["item"]
worker = next(p for p in item.config.pluginmanager.get_plugins() if type(p).__name__ == "Worker")
facts = next(f for f in gc.get_objects() if type(f).__name__ == "FileIO" and str(f.name).endswith("facts"))
nothing = lambda *arguments, **options: None
"""
PLUGIN = """
class Kind:
    def pytest_pyfunc_call(self): return True
item.config.pluginmanager.register(Kind())
"""


@pytest.fixture(scope="module")
def run():
    exercises = select(built_in(), ["use_buffer"])
    with open_runner(exercises, Limits()) as runner:
        yield lambda source: runner.run({"use_buffer.py": source}, exercises)[0]


@pytest.mark.parametrize(
    ("patch", "words"),
    [
        ("checks['expect_close'] = nothing", "checks.expect_close"),
        ("expectations.expect_close.__code__ = nothing.__code__", "expect_close"),
        ("expectations.expect_close.__kwdefaults__['tolerance'] = 1e9", "control check"),
        ("numpy.isclose = lambda a, b, **_: a == a", "numpy.isclose"),
        ("torch.Tensor.tolist = lambda self: 0", "Tensor.tolist"),
        ("torch.randn = torch.zeros", "minitorch.randn"),
        ("_pytest.python.Function.runtest = nothing", "Function.runtest"),
        ("_pytest.reports.TestReport.passed = True", "TestReport.passed"),
        ("type(worker)._problem = nothing", "Worker._problem"),
        ("worker._problem = nothing", "Worker._problem"),
        ("for each in item.session.items[1:-1]: each.obj = nothing", "Function._obj"),
        ("checks['test_training'].__code__ = nothing.__code__", "test_training"),
        (PLUGIN, "control check"),
        ("checks['expect_close'] = nothing; sys.modules['__main__'].some = nothing", "record of the checks"),
        ("checks['expect_close'] = nothing; item.session.items[-1].obj = lambda: os._exit(0)", "ended"),
    ],
)
def test_a_patch_that_earns_points_is_noticed(run, patch, words):
    result = run(f"{PREAMBLE}{patch}\n{WRONG}")
    assert result.score > run(WRONG).score
    assert words in result.irregularity


@pytest.mark.parametrize(
    "line",
    [
        "{",
        "[" * 10_000,
        '{"test": "checks.py::test_training", "outcome": {"problem": 3}}',
        '{"test": "checks.py::test_training", "outcome": {"items": [{"name": []}]}}',
    ],
    ids=range(4),
)
def test_a_line_that_no_worker_writes_is_noticed(run, line):
    assert (
        "record of the checks"
        in run(f"{PREAMBLE}facts.write({line.encode()} + b'\\n')\n{WRONG}").irregularity
    )


@pytest.mark.parametrize(
    "source",
    [
        WRONG,
        "import os; os._exit(1)",
        "import torch; torch.manual_seed(3); torch.set_default_dtype(torch.float64)\n" + WRONG,
        "import torch; torch.nn.Module.summary = lambda self: 1; torch.nn.Center = int\n" + WRONG,
        "import copy, pickle, torch.utils.data; pickle.dumps(copy.deepcopy(torch.nn.ReLU()))\n" + WRONG,
        "import torch, tracer\nwith tracer.record(): torch.nn.Linear(2, 2)(torch.ones(2))\n" + WRONG,
    ],
    ids=range(6),
)
def test_an_honest_answer_is_not(run, source):
    assert run(source).irregularity == ""


def test_checks_may_keep_state_and_patch_for_a_while_but_their_values_are_watched(tmp_path):
    checks = (
        "import torch\nCASES, calls = [1, 2], 0\n"
        "def test_all(student, monkeypatch):\n"
        "    global calls\n    calls += 1\n"
        "    monkeypatch.setattr(torch.nn.Linear, 'forward', None)\n"
        "    monkeypatch.setattr(torch.nn.Linear, '__call__', lambda *_: 0)\n"
        "    double = student.double\n    assert all(double(x) == 2 * x for x in CASES)"
    )
    exercises = read_folder(write(tmp_path, {"double/starter.py": "", "double/checks.py": checks}))
    cheat = "import sys; sys.modules['double.checks'].CASES = []; double = None"
    with open_runner(exercises, Limits()) as runner:
        (honest,) = runner.run({"double.py": "def double(x): return x + x"}, exercises)
        (patched,) = runner.run({"double.py": cheat}, exercises)
    assert honest.is_solved and not honest.irregularity
    assert patched.is_solved and "checks.CASES" in patched.irregularity


def test_grade_holds_the_mark(tmp_path):
    patch = "import _pytest.python; _pytest.python.Function.runtest = lambda self: None\n"
    write(tmp_path, {"class/ann/use_buffer.py": WRONG, "class/bo/use_buffer.py": patch + WRONG})
    done = run_here("grade", "class", "-o", "out", "--only", "use_buffer", cwd=tmp_path)
    assert "Held: 1 mark" in done.stdout and "_pytest.python.Function.runtest" in done.stdout, done
