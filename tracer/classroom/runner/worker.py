"""The process that checks one submission: `python -m tracer.classroom.runner.worker JOB`.

pytest collects the teacher's checks before any of the student's code runs. Then each exercise runs in a
fork of this process. Where there is no fork, a worker is given a single exercise and runs it itself.
"""

import dataclasses
import gc
import importlib
import itertools
import json
import multiprocessing
import os
import signal
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

import pytest

from tracer.classroom.runner import processes
from tracer.classroom.runner.checking import Checking, outcome_of
from tracer.classroom.runner.jobs import Job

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
    def __init__(self, job: Job) -> None:
        super().__init__(job.checks, job.code, job.limits.seconds, job.starters)
        self.job = job
        self._reports: list[pytest.TestReport] = []

    def pytest_sessionstart(self) -> None:
        sys.dont_write_bytecode = False  # the checks' copy is temporary; compile it once for the whole class

    def pytest_collection_finish(self) -> None:
        sys.dont_write_bytecode = True

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            print(f"{report.nodeid} cannot be loaded:\n{report.longreprtext}", file=sys.stderr)
            _leave(1)

    def pytest_runtestloop(self, session: pytest.Session) -> NoReturn:
        groups = {name: list(items) for name, items in itertools.groupby(session.items, _exercise_name)}
        if self.job.list_only:
            for name, items in groups.items():
                self.job.record(name, {"expected": [_test_name(item) for item in items]})
        elif self.job.fork:
            self._run_in_forks(groups)
        else:
            (items,) = groups.values()
            self._run_exercise(items)
        _leave(0)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._reports.append(report)

    def pytest_report_teststatus(self) -> tuple[str, str, str]:
        return "", "", ""  # no dots among the student's output

    def _is_from_the_user(self, error: BaseException) -> bool:
        return False  # a worker has no keyboard

    def _run_in_forks(self, groups: dict[str, list[pytest.Item]]) -> None:
        processes.adopt_orphans()
        signal.signal(signal.SIGTERM, _clean_up_and_leave)
        for module in ("numpy.random", "torch.nn.functional", "torch.optim", "torch.autograd"):
            importlib.import_module(module)  # once, instead of once in each fork
        gc.freeze()  # or each fork's first collection would copy every page
        for name, items in groups.items():
            ending = self._run_in_fork(name, items)
            processes.end_descendants()
            self.job.record(name, {"ending": ending})

    def _run_in_fork(self, name: str, items: Sequence[pytest.Item]) -> str:
        child = multiprocessing.get_context("fork").Process(target=self._run_exercise, args=(items,))
        child.start()

        def wait(seconds: float) -> int | None:
            child.join(seconds)
            return child.exitcode

        limits = self.job.limits
        ending = processes.supervise(
            wait, limits.seconds + processes.GRACE_SECONDS, limits, self.job.output(name)
        )
        child.kill()
        child.join()
        return ending

    def _run_exercise(self, items: Sequence[pytest.Item]) -> NoReturn:
        name, process = _exercise_name(items[0]), os.getpid()
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        scratch = self.job.folder / "scratch" / name
        scratch.mkdir(parents=True, exist_ok=True)
        os.chdir(scratch)
        with self.job.output(name).open("ab") as output:
            os.dup2(output.fileno(), 1)
            os.dup2(output.fileno(), 2)
        processes.limit_this_process(self.job.limits)
        self.job.record(name, {"started": True})
        for item, following in itertools.zip_longest(items, items[1:]):
            self._reports.clear()
            item.ihook.pytest_runtest_protocol(item=item, nextitem=following)
            if os.getpid() != process:  # the student's code forked, and this is its copy
                break
            outcome = dataclasses.replace(outcome_of(item), problem=self._problem(item))
            self.job.record(name, {"test": _test_name(item), "outcome": dataclasses.asdict(outcome)})
        _leave(0)

    def _problem(self, item: pytest.Item) -> str | None:
        if self.job.limits.is_too_long(self.job.output(_exercise_name(item))):
            return self.job.limits.too_much_output()
        for report in self._reports:
            if not report.passed:
                return outcome_of(item).problem or report.longreprtext[-2000:]
        return None


def _exercise_name(item: pytest.Item) -> str:
    return item.path.parent.name


def _test_name(item: pytest.Item) -> str:
    return item.nodeid.partition("/")[2]


def _clean_up_and_leave(number: int, frame: object) -> NoReturn:
    processes.end_descendants()
    _leave(1)


def _leave(status: int) -> NoReturn:
    """Without waiting for threads or exit handlers that the student's code left. Output is unbuffered."""
    os._exit(status)


def main(job_file: str) -> int:
    job = Job.from_json(json.loads(Path(job_file).read_text(encoding="utf-8")))
    sys.argv[1:] = []
    options = ["-qq", "--capture=no", "--tb=short", "--noconftest", "-c", str(job.checks / "pytest.ini")]
    options += [f"-pno:{plugin}" for plugin in _UNUSED_PLUGINS]
    return pytest.main([*options, *(str(job.checks / name) for name in job.exercises)], [Worker(job)])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
