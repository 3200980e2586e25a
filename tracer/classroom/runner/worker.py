"""The process that runs checks: `python -m tracer.classroom.runner.worker FOLDER [JOB]`.

pytest collects the teacher's checks before any of a student's code runs. Then the worker takes jobs from its
standard input, and runs each in a fork, which confines itself. The worker never reads a submission, so its
forks learn nothing of each other. Where there is no fork, a worker is given one JOB and runs it itself.
"""

import contextlib
import dataclasses
import errno
import gc
import importlib
import itertools
import json
import os
import pickle
import signal
import socket
import stat
import sys
import tempfile
import time
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import NoReturn

import pytest

from tracer.classroom.language import speaking
from tracer.classroom.names import some
from tracer.classroom.runner import processes, tampering
from tracer.classroom.runner.checking import Checking, outcome_of
from tracer.classroom.runner.jobs import CONTROL, Job, Suite

_UNUSED_PLUGINS = (
    "cacheprovider",
    "debugging",
    "doctest",
    "faulthandler",
    "junitxml",
    "pastebin",
    "stepwise",
)


class Worker(Checking):
    def __init__(self, suite: Suite, folder: Path, jobs: Job | socket.socket | None) -> None:
        super().__init__(suite.checks, folder / "code", suite.limits.seconds)
        self._suite, self._folder, self._jobs = suite, folder, jobs
        self._tests: dict[str, dict[str, pytest.Item]] = {}  # by exercise, and then by name
        self._reports: list[pytest.TestReport] = []
        self._processor_deadline = 0.0

    def pytest_sessionstart(self) -> None:
        sys.dont_write_bytecode = False  # the checks' copy is temporary; compile it once for the whole class

    def pytest_collection_finish(self) -> None:
        sys.dont_write_bytecode = True

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            print(f"{report.nodeid} cannot be loaded:\n{report.longreprtext}", file=sys.stderr)
            _leave(1)

    def pytest_runtestloop(self, session: pytest.Session) -> NoReturn:
        for item in session.items:
            self._tests.setdefault(item.path.parent.name, {})[item.nodeid.partition("/")[2]] = item
        names = {exercise: list(tests) for exercise, tests in self._tests.items()}
        (self._folder / "tests.json").write_text(json.dumps(names), encoding="ascii")
        if self._jobs is not None:
            self._prepare(session)
            if isinstance(self._jobs, Job):
                self._run(self._jobs)
            self._serve(self._jobs)
        _leave(0)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._reports.append(report)

    def pytest_report_teststatus(self) -> tuple[str, str, str]:
        return "", "", ""  # no dots among the student's output

    def _prepare(self, session: pytest.Session) -> None:
        """Do what is the same for every job."""
        for module in ("numpy.random", "torch.nn.functional", "torch.optim", "torch.autograd"):
            importlib.import_module(module)
        if self._suite.confinement:
            self._suite.confinement.prepare()
        self._snapshots = {}
        for exercise, tests in self._tests.items():
            file = next(iter(tests.values())).getparent(pytest.Module)
            assert file is not None
            tests[CONTROL] = tampering.Control.from_parent(file, name=CONTROL, callobj=tampering.control)
            session.items.append(tests[CONTROL])  # so that a patch for all tests reaches it
            for item in tests.values():
                _ = item.location  # pytest keeps it
            self._snapshots[exercise] = tampering.Snapshot.of_checks(file.obj, [self, *tests.values()])
        self._snapshot = tampering.Snapshot.of_libraries()

    def _serve(self, channel: socket.socket) -> None:
        """Answer each job with why any of its checks did not finish. An empty answer says "ready"."""
        assert sys.platform == "linux"
        processes.adopt_orphans()
        signal.signal(signal.SIGTERM, _clean_up_and_leave)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])  # so that it can be waited for
        gc.freeze()  # or each fork's first collection would copy every page
        channel.sendall(b"\n")
        for line in channel.makefile():
            with processes.keeping_file_positions():
                ending = self._run_in_fork(Job.from_json(line), channel)
                processes.end_descendants()
            channel.sendall(f"{ending}\n".encode())

    def _run_in_fork(self, job: Job, channel: socket.socket) -> str:
        assert sys.platform == "linux"
        grader = os.getppid()
        if (child := os.fork()) == 0:
            os.close(channel.detach())
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGCHLD])
            self._run(job)

        def wait(seconds: float) -> int | None:
            if os.getppid() != grader:
                _clean_up_and_leave()
            signal.sigtimedwait([signal.SIGCHLD], seconds)
            ended, status = os.waitpid(child, os.WNOHANG)
            return os.waitstatus_to_exitcode(status) if ended else None

        return processes.supervise(wait, self._suite.limits, job.output)

    def _run(self, job: Job) -> NoReturn:
        try:
            with job.facts.open("ab", buffering=0) as facts:
                self._enter(job)
                process = os.getpid()
                for fact in self._facts(job):
                    if os.getpid() != process:  # the student's code forked, and this is its copy
                        break
                    facts.write(f"{json.dumps(fact)}\n".encode())
        except BaseException as error:
            traceback.print_exception(error, limit=0)
            _leave(1)
        _leave(0)

    def _enter(self, job: Job) -> None:
        """Make this process the job's: its output, its folders, its limits and its confinement."""
        with job.output.open("ab") as output:
            os.dup2(output.fileno(), 1)
            os.dup2(output.fileno(), 2)
        os.chdir(job.scratch)
        tempfile.tempdir = str(job.scratch)
        os.environ.update(dict.fromkeys(["TMPDIR", "TEMP", "TMP"], tempfile.tempdir))
        self.code, self.starters = job.code, job.starters
        sys.path.append(str(job.code))
        self._output = job.output
        self._processor_deadline = time.process_time() + self.seconds
        processes.limit_this_process(self._suite.limits)
        if self._suite.confinement:
            os.environ["HOME"] = str(job.scratch)
            self._suite.confinement.apply(job.own, [self.checks, job.starters])

    def _facts(self, job: Job) -> Iterator[object]:
        # Taken now, so that the student's code does not replace them unnoticed.
        comparisons = [self._snapshot.changes, self._snapshots[job.exercise].changes]
        tests = self._tests[job.exercise]
        yield "started"
        for (name, item), following in itertools.zip_longest(tests.items(), list(tests.values())[1:]):
            self._reports.clear()
            item.ihook.pytest_runtest_protocol(item=item, nextitem=following)
            outcome = dataclasses.replace(outcome_of(item), problem=self._problem(item))
            yield {"test": name, "outcome": dataclasses.asdict(outcome)}
        yield {"changes": some(sorted({name for compare in comparisons for name in compare()}))}

    def _problem(self, item: pytest.Item) -> str | None:
        if self._suite.limits.is_too_long(self._output):
            return self._suite.limits.too_much_output()
        for report in self._reports:
            if not report.passed:
                return outcome_of(item).problem or report.longreprtext[-2000:]
        return None

    def _note_failure(self, item: pytest.Item, error: BaseException) -> str:
        if self._suite.confinement:
            outcome_of(item).denial = _denial(error)
        return super()._note_failure(item, error)

    def _is_from_the_user(self, error: BaseException) -> bool:
        return False  # a worker has no keyboard

    @contextlib.contextmanager
    def _alarm(self, seconds: float) -> Iterator[None]:
        """`seconds` are left by the clock. Patient limits add to them, and count processor time instead."""
        with super()._alarm(seconds + self._suite.limits.clock_seconds - self.seconds):
            if sys.platform == "win32":
                yield
            else:
                left = self._processor_deadline - time.process_time()
                with self._timer(signal.ITIMER_PROF, signal.SIGPROF, left):
                    yield


def _denial(error: BaseException) -> str:
    """The error that the confinement raised, if this is one or came of one."""
    cause: BaseException | None = error
    for _ in range(10):  # a chain can be a circle
        is_unknown_call = isinstance(cause, OSError) and cause.errno == errno.ENOSYS
        if is_unknown_call or isinstance(cause, PermissionError | socket.gaierror):
            return f"{type(cause).__name__}: {cause}"[:300]
        cause = cause and (cause.__cause__ or cause.__context__)
    return ""


def _clean_up_and_leave(*signal_and_frame: object) -> NoReturn:
    processes.end_descendants()
    _leave(1)


def _leave(status: int) -> NoReturn:
    """Without waiting for threads or exit handlers that the student's code left. Output is unbuffered."""
    os._exit(status)


def main(folder: Path, job: str = "") -> int:
    """Without a job, and without a socket for its standard input, the worker only lists the tests."""
    suite: Suite = pickle.loads((folder / "suite.pickle").read_bytes())
    jobs: Job | socket.socket | None = Job.from_json(job) if job else None
    if stat.S_ISSOCK(os.fstat(0).st_mode):
        jobs = socket.socket(fileno=os.dup(0))
        with open(os.devnull) as nothing:
            os.dup2(nothing.fileno(), 0)
    sys.argv[1:] = []
    options = ["-qq", "--capture=no", "--tb=short", "--noconftest", "-c", str(suite.checks / "pytest.ini")]
    options += [f"-pno:{plugin}" for plugin in _UNUSED_PLUGINS]
    files = [str(suite.checks / name / suite.file) for name in suite.exercises]
    with speaking(suite.language):
        return pytest.main([*options, *files], [Worker(suite, folder, jobs)])


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), *sys.argv[2:]))
