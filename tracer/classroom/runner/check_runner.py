"""Running checks on a student's files in other processes, and counting them against the expected tests."""

import contextlib
import dataclasses
import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from tracer.classroom import language
from tracer.classroom.exercises.catalogue import CHECKS, HIDDEN, Exercise, write_exercise
from tracer.classroom.language import say
from tracer.classroom.runner import processes
from tracer.classroom.runner.code_folder import CodeFolder
from tracer.classroom.runner.confinement import Confinement
from tracer.classroom.runner.jobs import CONTROL, PYTEST_SETTINGS, Job, Report, Suite, temporary_folder
from tracer.classroom.runner.processes import Limits
from tracer.classroom.runner.results import Outcome, Result
from tracer.classroom.runner.worker_pool import WorkerPool, tail
from tracer.errors import TracerError

_LINES_KEPT = 12


@dataclass(frozen=True)
class _Run:
    """How the visible tests of an exercise went, or its hidden ones."""

    outcomes: Mapping[str, Outcome]
    output: str
    was_started: bool
    is_out_of_time: bool
    irregularity: str


class CheckRunner:
    """Made by `open_runner`. Several threads may call `run` at once."""

    def __init__(
        self, exercises: Sequence[Exercise], pools: Sequence[WorkerPool], cancelled: threading.Event
    ) -> None:
        self.exercises, self._pools, self._cancelled = exercises, pools, cancelled
        self._may_have_leaked = False
        self._expected: dict[str, dict[WorkerPool, list[str]]] = {each.name: {} for each in exercises}
        for pool in pools:
            for name, tests in pool.list_tests().items():
                self._expected[name][pool] = tests
        for name, expected in self._expected.items():
            if not expected:
                raise TracerError(f"{name} has no tests. A test is a function whose name begins with test_.")

    def run(self, files: Mapping[str, str], exercises: Sequence[Exercise]) -> list[Result]:
        """Check these exercises. `files` has the text of each of the student's files, by name.

        All visible tests run before the first hidden one, so that nothing learned there can be shown.
        """
        runs: dict[str, list[_Run]] = {exercise.name: [] for exercise in exercises}
        may_quote_hidden = self._may_have_leaked
        for pool in self._pools:
            with temporary_folder(pool.folder) as folder:
                code = CodeFolder(files, folder / "code")
                for exercise in (each for each in exercises if pool in self._expected[each.name]):
                    run = self._run_once(pool, exercise, code)
                    if pool.suite.limits.is_patient and (run.is_out_of_time or not run.was_started):
                        run = self._run_once(pool, exercise, code)
                    runs[exercise.name].append(run)
        return [_result(exercise, runs[exercise.name], may_quote_hidden) for exercise in exercises]

    def not_run(self, exercise: Exercise, reason: str) -> Result:
        tests = [test for tests in self._expected[exercise.name].values() for test in tests]
        return Result(exercise, dict.fromkeys(tests, reason), was_run=False)

    def cancel(self) -> None:
        """Make every running and later `run` end its worker and raise CancelledError."""
        self._cancelled.set()

    def _run_once(self, pool: WorkerPool, exercise: Exercise, code: CodeFolder) -> _Run:
        confinement = pool.suite.confinement
        if pool.suite.file == HIDDEN and confinement and confinement.shares_files:
            self._may_have_leaked = True
        with _folder_in(pool.folder, confinement) as folder:
            job = _lay_out(Job(exercise.name, folder), exercise)
            with code.placed_at(job.code):
                ending = pool.run(job)
            report, output = job.report(), tail(job.output).replace(str(job.code), ".")
        if not report.was_started:
            ending, output = _not_started(output or ending), ""
        unfinished = Outcome(ending or say("The checks did not finish.", "检查没有运行完。"))
        tests = self._expected[exercise.name][pool]
        outcomes = {test: report.outcomes.get(test, unfinished) for test in tests}
        limits, irregularity = pool.suite.limits, _irregularity(report)
        late = limits.out_of_time()
        is_cut_short = report.changes is None and ending not in (late, limits.too_much_output())
        if confinement and report.was_started and is_cut_short:
            irregularity = irregularity or "Python ended abruptly, as a library may when it is confined."
        return _Run(
            outcomes,
            "" if pool.suite.file == HIDDEN else output,  # it could tell a hidden test's input
            report.was_started,
            any(late in (outcome.problem or "") for outcome in outcomes.values()),
            irregularity,
        )


@contextlib.contextmanager
def open_runner(
    exercises: Sequence[Exercise],
    limits: Limits,
    confinement: Confinement | None = None,
    *,
    fork: bool = processes.CAN_FORK,
) -> Iterator[CheckRunner]:
    """Without a confinement, as for a student's own work, the code runs with the user's rights."""
    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(_folder_in(None, confinement))
        pools, cancelled = [], threading.Event()
        # Each kind has its own copy and its own workers: a visible test has no hidden one within reach.
        for file in (CHECKS, HIDDEN):
            if chosen := [exercise for exercise in exercises if file in exercise.parts]:
                checks = stack.enter_context(_folder_in(folder, confinement)) / "checks"
                for exercise in exercises:
                    write_exercise(exercise, checks / exercise.name, hidden=file == HIDDEN)
                (checks / "pytest.ini").write_text(PYTEST_SETTINGS, encoding="utf-8")
                names = tuple(exercise.name for exercise in chosen)
                suite = Suite(checks, file, names, language.current(), limits, confinement)
                pools.append(WorkerPool(suite, folder, cancelled, fork=fork))
                stack.callback(pools[-1].close)
        yield CheckRunner(exercises, pools, cancelled)


@contextlib.contextmanager
def _folder_in(parent: Path | None, confinement: Confinement | None) -> Iterator[Path]:
    with temporary_folder(parent) as folder:
        if confinement and confinement.as_nobody:
            folder.chmod(0o711)  # that user may reach what it knows the name of, and list nothing
        yield folder


def _lay_out(job: Job, exercise: Exercise) -> Job:
    for folder in (job.own, job.scratch, job.starters):
        folder.mkdir()
    if exercise.personal_starter:
        (job.starters / exercise.file).write_text(exercise.personal_starter, encoding="utf-8")
    return job


def _not_started(error: str) -> str:
    return say(
        f"The checks could not be started, through no fault of this file.\n{error}",
        f"检查无法启动，原因不在这个文件。\n{error}",
    )


def _irregularity(report: Report) -> str:
    control = report.outcomes.get(CONTROL)
    outcomes = [outcome for test, outcome in report.outcomes.items() if test != CONTROL]
    if report.is_forged:
        return "Its code wrote into the record of the checks."
    if report.changes:
        return f"Its code changed the checking process: {report.changes[:300]}."
    if control and (control.problem is None or control.fault):
        return "A control check that must fail passed, so its code changed the checking process."
    has_points = any(outcome.problem is None or outcome.fault or outcome.items for outcome in outcomes)
    if has_points and (control is None or report.changes is None):
        return "Some checks passed, but the process ended before the control check could confirm them."
    return next((f"The confinement stopped it: {each.denial[:300]}" for each in outcomes if each.denial), "")


def _result(exercise: Exercise, runs: Sequence[_Run], may_quote_hidden: bool) -> Result:
    outcomes = {test: outcome for run in runs for test, outcome in run.outcomes.items()}
    lines = [line for run in runs for line in run.output.splitlines()]
    shown = lines if len(lines) <= _LINES_KEPT else ["...", *lines[-_LINES_KEPT:]]
    return dataclasses.replace(
        Result.of(exercise, outcomes, "\n".join(shown)),
        was_started=all(run.was_started for run in runs),
        is_out_of_time=any(run.is_out_of_time for run in runs),
        irregularity=next((run.irregularity for run in runs if run.irregularity), ""),
        may_quote_hidden=may_quote_hidden,
    )
