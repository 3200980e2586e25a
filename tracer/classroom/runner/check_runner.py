"""Running checks on a student's files in other processes, and counting them against the expected tests."""

import contextlib
import dataclasses
import json
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from pathlib import Path
from typing import Any

from tracer.classroom.checks.items import Item
from tracer.classroom.exercises.catalogue import Exercise, write_exercise
from tracer.classroom.language import say
from tracer.classroom.runner import processes
from tracer.classroom.runner.jobs import PYTEST_SETTINGS, Job
from tracer.classroom.runner.processes import Limits
from tracer.classroom.runner.results import Outcome, Result
from tracer.errors import TracerError

_STARTUP_SECONDS = 120  # Python, numpy and pytest on a busy machine; not charged to the student
_OUTPUT_KEPT = 1500
_LINES_KEPT = 12


class CheckRunner:
    """Made by `open_runner`. Several threads may call `run` at once."""

    def __init__(self, exercises: Sequence[Exercise], limits: Limits, folder: Path, fork: bool) -> None:
        self.exercises, self._limits, self._folder, self._fork = exercises, limits, folder, fork
        self._checks = folder / "checks"
        self._cancelled = threading.Event()
        for exercise in exercises:
            write_exercise(exercise, self._checks / exercise.name, hidden=True)
        (self._checks / "pytest.ini").write_text(PYTEST_SETTINGS, encoding="utf-8")
        self._expected = self._list_tests()

    def run(self, files: Mapping[str, str], exercises: Sequence[Exercise]) -> list[Result]:
        """Check these exercises. `files` has the text of each of the student's files, by name."""
        with self._job(exercises) as job:
            for name, source in files.items():
                (job.code / name).write_bytes(source.encode("utf-8", "replace"))
            for exercise in exercises:
                if exercise.personal_starter:
                    (job.starters / exercise.file).write_text(exercise.personal_starter, encoding="utf-8")
            pending = job.exercises
            while pending:
                batch = pending if self._fork else pending[:1]
                ending = self._run_worker(dataclasses.replace(job, exercises=batch))
                pending = tuple(name for name in pending if not _has(job, name, "ending"))
                if pending and pending[0] in batch:  # the worker got no further than this one
                    job.record(pending[0], {"ending": ending})
                    pending = pending[1:]
            return [self._result(job, exercise) for exercise in exercises]

    def not_run(self, exercise: Exercise, reason: str) -> Result:
        return Result(exercise, dict.fromkeys(self._expected[exercise.name], reason), was_run=False)

    def cancel(self) -> None:
        """Make every running and later `run` end its worker and raise CancelledError."""
        self._cancelled.set()

    def _list_tests(self) -> dict[str, list[str]]:
        with self._job(self.exercises) as job:
            self._run_worker(dataclasses.replace(job, list_only=True))
            expected = {name: facts[0]["expected"] for name in job.exercises if (facts := job.facts(name))}
            if not expected and (
                log := _tail(job.folder / "worker.log").replace(f"{self._checks}{os.sep}", "")
            ):
                raise TracerError(f"the checks do not run.\n{log}")
        for exercise in self.exercises:
            if exercise.name not in expected:
                raise TracerError(
                    f"{exercise.name} has no tests. A test is a function whose name begins with test_."
                )
        return expected

    @contextlib.contextmanager
    def _job(self, exercises: Sequence[Exercise]) -> Iterator[Job]:
        with tempfile.TemporaryDirectory(dir=self._folder, ignore_cleanup_errors=True) as folder:
            job = Job(self._checks, Path(folder), tuple(e.name for e in exercises), self._limits, self._fork)
            job.code.mkdir()
            job.starters.mkdir()
            yield job

    def _run_worker(self, job: Job) -> str:
        job_file = job.folder / "job.json"
        job_file.write_text(json.dumps(job.to_json()), encoding="utf-8")
        with (job.folder / "worker.log").open("wb") as log:
            worker = subprocess.Popen(
                [sys.executable, "-P", "-u", "-m", "tracer.classroom.runner.worker", str(job_file)],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=job.folder,
                env=_environment(job.folder),
                start_new_session=True,
            )

        def wait(seconds: float) -> int | None:
            if self._cancelled.is_set():
                raise CancelledError
            try:
                return worker.wait(seconds)
            except subprocess.TimeoutExpired:
                return None

        first, allowed = job.exercises[0], job.limits.seconds + processes.GRACE_SECONDS
        try:
            if job.fork or job.list_only:  # the worker itself keeps each exercise to its limits
                seconds = _STARTUP_SECONDS + (allowed + 1) * len(job.exercises)
                return processes.supervise(wait, seconds, job.limits, None)
            processes.supervise(
                lambda s: 0 if job.facts(first) else wait(s), _STARTUP_SECONDS, job.limits, None
            )
            return processes.supervise(wait, allowed, job.limits, job.output(first))
        finally:
            processes.end_worker(worker)

    def _result(self, job: Job, exercise: Exercise) -> Result:
        facts = job.facts(exercise.name)
        unfinished = say("The checks did not finish.", "检查没有运行完。")
        ending = next((fact["ending"] for fact in facts if "ending" in fact), unfinished)
        was_started = _has(job, exercise.name, "started")
        if not was_started:
            log = _tail(job.folder / "worker.log")
            ending = say(
                f"The checks could not be started, through no fault of this file.\n{log}",
                f"检查无法启动，原因不在这个文件。\n{log}",
            )
        reported = {fact["test"]: _outcome(fact["outcome"]) for fact in facts if "test" in fact}
        outcomes = {test: reported.get(test, Outcome(ending)) for test in self._expected[exercise.name]}
        lines = _tail(job.output(exercise.name)).replace(str(job.code), ".").splitlines()
        shown = lines if len(lines) <= _LINES_KEPT else ["...", *lines[-_LINES_KEPT:]]
        late = self._limits.out_of_time()
        is_out_of_time = any(late in (outcome.problem or "") for outcome in outcomes.values())
        result = Result.of(exercise, outcomes, "\n".join(shown))
        return dataclasses.replace(result, was_started=was_started, is_out_of_time=is_out_of_time)


@contextlib.contextmanager
def open_runner(
    exercises: Sequence[Exercise], limits: Limits, *, fork: bool = processes.CAN_FORK
) -> Iterator[CheckRunner]:
    with tempfile.TemporaryDirectory(prefix="tracer-", ignore_cleanup_errors=True) as folder:
        yield CheckRunner(exercises, limits, Path(folder).resolve(), fork)


def _outcome(data: dict[str, Any]) -> Outcome:
    return dataclasses.replace(Outcome(**data), items=[Item(**item) for item in data["items"]])


def _has(job: Job, exercise: str, key: str) -> bool:
    return any(key in fact for fact in job.facts(exercise))


def _environment(folder: Path) -> dict[str, str]:
    """Nothing in the user's own pytest settings changes a grade."""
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


def _tail(file: Path) -> str:
    try:
        with file.open("rb") as stream:
            skipped = stream.seek(max(0, file.stat().st_size - _OUTPUT_KEPT))
            text = stream.read(_OUTPUT_KEPT).decode("utf-8", "replace")
    except OSError:
        return ""
    return (f"...\n{text}" if skipped else text).strip()
