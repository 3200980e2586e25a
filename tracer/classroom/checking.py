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
from tracer.classroom.catalogue import STARTER, Exercise, read_exercise
from tracer.classroom.student import Code, OutOfTime, explain, forbid_library_module
from tracer.errors import TracerError

PROBLEM = pytest.StashKey[str]()


class Checking:
    """A pytest plugin for the exercises in `checks`, answered in `code`. It leaves other tests alone."""

    def __init__(self, checks: Path, code: Path, seconds: float) -> None:
        self.checks, self.code, self.seconds = checks, code, seconds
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
        return Code(self.code / exercise.file, exercise.name, own_module=exercise.own_module)

    @pytest.fixture
    def starter(self, request: pytest.FixtureRequest) -> Code:
        """The file as it was handed out."""
        exercise = self._exercise_for(request)
        return Code(exercise.parts[STARTER], f"{exercise.name}_starter")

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
        if exercise and report.failed and PROBLEM in item.stash:
            report.longrepr = f"{item.stash[PROBLEM]}\n\n{exercise.advice()}"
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
            item.stash[PROBLEM] = explain(error, self.code)
            # The traceback is kept for --pdb.
            raise pytest.fail.Exception(item.stash[PROBLEM], pytrace=False).with_traceback(
                error.__traceback__
            ) from None
        finally:
            self._spent[exercise.name] += round(1000 * (time.monotonic() - started))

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

        def interrupt(number: int, frame: object) -> None:
            if not self.is_debugging and sys.gettrace() is None and "debugpy" not in sys.modules:
                raise OutOfTime(f"{self.seconds:g}")

        previous = signal.signal(signal.SIGALRM, interrupt)
        signal.setitimer(signal.ITIMER_REAL, max(seconds, min(self.seconds, 0.25)))
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, previous)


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
