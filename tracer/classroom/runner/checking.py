"""How pytest runs checks, in a workspace and in the grader alike: fixtures, a clean slate, plain failures."""

import contextlib
import random
import signal
import sys
import threading
import time
from collections import Counter
from collections.abc import Generator, Iterator
from pathlib import Path

import numpy as np
import pytest

import minitorch
from minitorch import alias
from minitorch.nn.modules import module as library
from tracer.classroom.checks import faults
from tracer.classroom.checks.explanations import OutOfTime, explain
from tracer.classroom.checks.items import Sheet
from tracer.classroom.checks.student_code import Code, forbid_library_module, was_used
from tracer.classroom.exercises.catalogue import STARTER, Exercise, read_exercise
from tracer.classroom.runner.processes import Limits
from tracer.classroom.runner.results import Outcome
from tracer.errors import TracerError

_OUTCOME = pytest.StashKey[Outcome]()
_STUDENT = pytest.StashKey[Code]()


def outcome_of(item: pytest.Item) -> Outcome:
    return item.stash.setdefault(_OUTCOME, Outcome())


class Checking:
    """A pytest plugin for the exercises in `checks`, answered in `code`. It leaves other tests alone."""

    def __init__(self, checks: Path, code: Path, seconds: float) -> None:
        self.checks, self.code, self.seconds = checks, code, seconds
        self.starters: Path | None = None  # personal ones, which go before those in `checks`
        self.is_debugging = False
        self._exercises: dict[Path, Exercise] = {}
        self._spent: Counter[str] = Counter()  # milliseconds, by exercise

    def exercise_of(self, item: pytest.Item) -> Exercise | None:
        folder = item.path.parent
        if folder.parent != self.checks:
            return None
        if folder not in self._exercises:
            self._exercises[folder] = read_exercise(folder)
        return self._exercises[folder]

    def pytest_configure(self, config: pytest.Config) -> None:
        # Another pytest plugin may have imported the real PyTorch already.
        if not alias.is_installed():
            real = {
                name: sys.modules.pop(name) for name in list(sys.modules) if name.split(".")[0] == "torch"
            }
            config.add_cleanup(lambda: sys.modules.update(real))
            alias.install()
            config.add_cleanup(alias.uninstall)
        sys.path.append(str(self.code))  # last, so that a student's random.py hides nothing
        config.add_cleanup(lambda: sys.path.remove(str(self.code)))

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        try:
            items.sort(key=lambda item: (e.order, e.name) if (e := self.exercise_of(item)) else (0, ""))
        except TracerError as error:
            raise pytest.UsageError(str(error)) from None

    @pytest.fixture
    def student(self, request: pytest.FixtureRequest) -> Code:
        """The student's file for this exercise, run afresh."""
        exercise = self._exercise_for(request)
        sheet = Sheet(exercise.by_item, exercise.exam, outcome_of(request.node).items)
        code = Code(self.code / exercise.file, exercise.name, own_module=exercise.own_module, sheet=sheet)
        request.node.stash[_STUDENT] = code
        return code

    @pytest.fixture
    def starter(self, request: pytest.FixtureRequest) -> Code:
        """The file as it was handed out."""
        exercise = self._exercise_for(request)
        personal = self.starters / exercise.file if self.starters else None
        path = personal if personal and personal.exists() else exercise.parts[STARTER]
        return Code(path, f"{exercise.name}_starter")

    def _exercise_for(self, request: pytest.FixtureRequest) -> Exercise:
        exercise = self.exercise_of(request.node)
        if exercise is None:
            raise pytest.UsageError(f"the fixture {request.fixturename} is for the tests in checks/NAME/")
        return exercise

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, object]:
        if self.exercise_of(item) is None:
            return (yield)
        with _clean_slate():
            return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None, None, None]:
        with self._watching(item):
            return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, None, None]:
        exercise = self.exercise_of(item)
        guard = forbid_library_module() if exercise and exercise.own_module else contextlib.nullcontext()
        with self._watching(item), guard:
            return (yield)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        exercise = self.exercise_of(item)
        if exercise and report.failed and (problem := outcome_of(item).problem):
            report.longrepr = f"{problem}\n\n{exercise.advice()}"
            report.location = (*report.location[:2], f"{exercise.name}: {item.name}")  # the heading
        return report

    def pytest_enter_pdb(self) -> None:
        self.is_debugging = True

    @contextlib.contextmanager
    def _watching(self, item: pytest.Item) -> Iterator[None]:
        """Whatever stops a check, an exit or a skip too, becomes a failure that is put into words."""
        exercise = self.exercise_of(item)
        if exercise is None:
            yield
            return
        started = time.monotonic()
        try:
            with self._alarm(self.seconds - self._spent[exercise.name] / 1000):
                yield
        except BaseException as error:
            if self._is_from_the_user(error):
                raise
            problem = self._note_failure(item, error)
            # The traceback is kept for --pdb.
            raise pytest.fail.Exception(problem, pytrace=False).with_traceback(error.__traceback__) from None
        finally:
            self._spent[exercise.name] += round(1000 * (time.monotonic() - started))

    def _note_failure(self, item: pytest.Item, error: BaseException) -> str:
        outcome, student = outcome_of(item), item.stash.get(_STUDENT, None)
        is_before_the_student = student is not None and not was_used(student)
        if faults.is_in_the_check(error, self.code):
            description = faults.describe(error, self.checks)
            if is_before_the_student or faults.is_surely_its_own(error, self.checks, item.path.parent.name):
                outcome.fault = description
            else:
                outcome.doubt = description
        outcome.problem = (
            faults.for_the_student(outcome.fault) if outcome.fault else explain(error, self.code)
        )
        return outcome.problem

    def _is_from_the_user(self, error: BaseException) -> bool:
        return isinstance(error, KeyboardInterrupt) or (
            self.is_debugging and isinstance(error, pytest.exit.Exception)
        )

    @contextlib.contextmanager
    def _alarm(self, seconds: float) -> Iterator[None]:
        """Interrupt the code where it is, which tells the student the line. Windows has no such signal."""
        if sys.platform == "win32" or threading.current_thread() is not threading.main_thread():
            yield
            return
        with self._timer(signal.ITIMER_REAL, signal.SIGALRM, seconds):
            yield

    @contextlib.contextmanager
    def _timer(self, timer: int, its_signal: int, seconds: float) -> Iterator[None]:
        """After the time is up, each further test still gets a moment, in case it is a quick one."""
        assert sys.platform != "win32"

        def interrupt(number: int, frame: object) -> None:
            if not (self.is_debugging or _has_debugger()):
                raise OutOfTime(Limits(self.seconds).out_of_time())

        previous = signal.signal(its_signal, interrupt)
        signal.setitimer(timer, max(seconds, min(self.seconds, 0.25)))
        try:
            yield
        finally:
            signal.setitimer(timer, 0)
            signal.signal(its_signal, previous)


def _has_debugger() -> bool:
    """A student who rests at a breakpoint is in no endless loop."""
    monitoring = getattr(sys, "monitoring", None)  # from Python 3.12
    if monitoring and monitoring.get_tool(monitoring.DEBUGGER_ID):
        return True
    return sys.gettrace() is not None or "debugpy" in sys.modules or "pydevd" in sys.modules


@contextlib.contextmanager
def _clean_slate() -> Iterator[None]:
    """Each test starts from the same seeds, and takes back the global state that it changed."""
    minitorch.manual_seed(0)
    random.seed(0)
    np.random.seed(0)
    try:
        yield
    finally:
        minitorch.set_grad_enabled(True)
        minitorch.set_default_dtype(minitorch.float32)
        minitorch.simulate_devices(0)
        for name, hooks in vars(library).items():
            if name.startswith("_global_") and isinstance(hooks, dict):
                hooks.clear()
