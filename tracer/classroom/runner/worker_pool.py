"""Starting workers, handing them jobs, and ending them."""

import contextlib
import dataclasses
import json
import os
import pickle
import select
import site
import socket
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import CancelledError
from pathlib import Path

from tracer.classroom.runner import processes
from tracer.classroom.runner.jobs import Job, Suite
from tracer.errors import TracerError

_STARTUP_SECONDS = 120  # Python, numpy and pytest on a busy machine; not charged to the student
_TAIL_BYTES = 1500
# All that a confined process inherits. Python may not start without them.
_NEEDED_VARIABLES = ("PYTHONHOME", "PYTHONNOUSERSITE", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH")


class WorkerPool:
    """The workers for one suite. Those that fork are kept for later jobs. Threads may share a pool."""

    def __init__(self, suite: Suite, folder: Path, cancelled: threading.Event, *, fork: bool) -> None:
        self.suite, self.folder, self._cancelled, self._fork = suite, folder, cancelled, fork
        self._idle: list[_Worker] = []

    def list_tests(self) -> dict[str, list[str]]:
        """The names of the tests, by exercise."""
        self._idle.append(worker := self._start(self.suite))
        if self._fork:
            worker.answer(_STARTUP_SECONDS)
        else:
            any(worker.wait(seconds) is not None for seconds in processes.polls(_STARTUP_SECONDS))
        if not (worker.folder / "tests.json").exists():
            log = worker.log().replace(f"{self.suite.checks}{os.sep}", "")
            raise TracerError(f"the checks do not run.\n{log}")
        tests: dict[str, list[str]] = json.loads((worker.folder / "tests.json").read_bytes())
        return tests

    def run(self, job: Job) -> str:
        """Run a job to its end, and say why any of its checks did not finish."""
        return self._run_in_fork(job) if self._fork else self._run_in_new_worker(job)

    def close(self) -> None:
        while self._idle:
            self._idle.pop().end()

    def _run_in_fork(self, job: Job) -> str:
        with contextlib.ExitStack() as stack:
            try:
                worker = self._idle.pop()
                stack.callback(worker.end)
            except IndexError:
                worker = self._start(self.suite)
                stack.callback(worker.end)
                worker.answer(_STARTUP_SECONDS)
            worker.send(job)
            ending = worker.answer(self.suite.limits.clock_seconds + _STARTUP_SECONDS)
            if not ending:
                return worker.log()
            stack.pop_all()
        self._idle.append(worker)
        return ending

    def _run_in_new_worker(self, job: Job) -> str:
        worker = self._start(dataclasses.replace(self.suite, exercises=(job.exercise,)), job)
        try:
            for seconds in processes.polls(_STARTUP_SECONDS):
                has_ended = worker.wait(seconds) is not None
                if job.facts.exists():
                    return processes.supervise(worker.wait, self.suite.limits, job.output)
                if has_ended:
                    break
            return worker.log()
        finally:
            worker.end()

    def _start(self, suite: Suite, job: Job | None = None) -> "_Worker":
        folder = Path(tempfile.mkdtemp(dir=job.folder if job else self.folder))
        return _Worker(suite, folder, self._cancelled, job, fork=self._fork)


class _Worker:
    """The grader's end of a worker."""

    def __init__(
        self, suite: Suite, folder: Path, cancelled: threading.Event, job: Job | None, *, fork: bool
    ) -> None:
        self.folder, self._cancelled = folder, cancelled
        (folder / "suite.pickle").write_bytes(pickle.dumps(suite))
        command = [sys.executable, "-P", "-u", "-m", "tracer.classroom.runner.worker", str(folder)]
        self._channel: socket.socket | None
        self._channel, its_end = socket.socketpair() if fork else (None, None)
        with (folder / "log").open("ab") as log, its_end or contextlib.nullcontext():
            self._process = subprocess.Popen(
                [*command, job.to_json()] if job else command,
                stdin=its_end.fileno() if its_end else subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=folder,
                env=_environment(folder, is_clean=suite.confinement is not None),
                start_new_session=True,
            )

    def send(self, job: Job) -> None:
        assert self._channel
        with contextlib.suppress(ConnectionError):  # the worker has ended, and so does not answer
            self._channel.sendall(f"{job.to_json()}\n".encode())

    def answer(self, seconds: float) -> str:
        """The worker's next line, or "" if it has ended or takes too long."""
        assert self._channel
        for moment in processes.polls(seconds):
            self._check_cancelled()
            if select.select([self._channel], [], [], moment)[0]:
                with contextlib.suppress(ConnectionError), self._channel.makefile(encoding="utf-8") as lines:
                    return lines.readline().strip()
        return ""

    def wait(self, seconds: float) -> int | None:
        self._check_cancelled()
        try:
            return self._process.wait(seconds)
        except subprocess.TimeoutExpired:
            return None

    def log(self) -> str:
        return tail(self.folder / "log")

    def end(self) -> None:
        processes.end_worker(self._process)
        if self._channel:
            self._channel.close()

    def _check_cancelled(self) -> None:
        if self._cancelled.is_set():
            raise CancelledError


def _environment(folder: Path, *, is_clean: bool) -> dict[str, str]:
    """Nothing in the user's own pytest settings changes a grade."""
    if is_clean:
        inherited = {name: os.environ[name] for name in _NEEDED_VARIABLES if name in os.environ}
        inherited |= {"HOME": str(folder), "USER": "student", "PYTHONUSERBASE": site.getuserbase()}
    else:
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
        for name in ("PYTHONOPTIMIZE", "PYTHONWARNINGS", "PYTHONINSPECT"):
            inherited.pop(name, None)
    paths = [
        str(Path(__file__).parents[3]),
        *filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep)),
    ]
    return (
        inherited
        | dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
        | dict.fromkeys(["PYTEST_DISABLE_PLUGIN_AUTOLOAD", "PYTHONUTF8", "NO_COLOR"], "1")
        | dict.fromkeys(["PYTHONBREAKPOINT", "PYTHONHASHSEED", "PY_COLORS"], "0")
        | dict.fromkeys(["TMPDIR", "TEMP", "TMP"], str(folder))
        | {
            "PYTHONPATH": os.pathsep.join(map(os.path.abspath, paths)),
            "PYTHONIOENCODING": "utf-8",
            "MPLBACKEND": "Agg",
        }
    )


def tail(file: Path) -> str:
    try:
        with file.open("rb") as stream:
            skipped = stream.seek(max(0, file.stat().st_size - _TAIL_BYTES))
            text = stream.read(_TAIL_BYTES).decode("utf-8", "replace")
    except OSError:
        return ""
    return (f"...\n{text}" if skipped else text).strip()
