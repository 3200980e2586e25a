"""Checking a workspace, and telling the student where they stand."""

import time
from collections.abc import Iterator, Sequence

from tracer.classroom.catalogue import Exercise
from tracer.classroom.examiner import Examiner, Result
from tracer.classroom.reports import failures, number
from tracer.classroom.workspace import Workspace

_POLL_SECONDS = 0.3


def check(
    workspace: Workspace, examiner: Examiner, exercises: Sequence[Exercise], *, starters: bool
) -> list[Result]:
    """Unchanged starters are run only on request: they are known to fail."""
    files = workspace.files()
    wanted = [e for e in exercises if starters or e.file not in files or not e.is_untouched(files[e.file])]
    results = {result.exercise.name: result for result in examiner.examine(files, wanted)}
    return [results.get(e.name) or examiner.not_run(e, "Not started.") for e in exercises]


def next_up(results: Sequence[Result]) -> Result | None:
    """The first exercise that is begun and unsolved, or else the first that is not begun."""
    unsolved = [result for result in results if not result.is_solved]
    return min(unsolved, key=lambda result: not result.was_run, default=None)


def saves(workspace: Workspace) -> Iterator[set[str]]:
    """The names of the Python files that changed: none at once, and then after each change."""
    before = _stamps(workspace)
    yield set()
    while True:
        time.sleep(_POLL_SECONDS)
        now = _stamps(workspace)
        if now != before:
            time.sleep(_POLL_SECONDS / 3)  # some editors save in several steps
            now = _stamps(workspace)
            changed, before = {name for name, _ in now.items() ^ before.items()}, now
            if changed:
                yield changed


def _stamps(workspace: Workspace) -> dict[str, tuple[int, int]]:
    stamps = {}
    for path in workspace.root.glob("*.py"):
        try:
            status = path.stat()
        except OSError:  # an editor is replacing it
            continue
        stamps[path.name] = status.st_mtime_ns, status.st_size
    return stamps


def table(results: Sequence[Result]) -> Iterator[tuple[str, str]]:
    """One line for each exercise, with its style."""
    width = max(len(result.exercise.name) for result in results)
    yield f"{'exercise':{width}}  lesson  {'points':>10}", "bold"
    for result in results:
        exercise = result.exercise
        if result.is_solved:
            state, style = "solved", "green"
        elif result.was_run:
            state, style = f"{result.passed} of {len(result.problems)} checks pass", "red"
        else:
            state, style = "not started", "dim"
        points = f"{number(result.score)} of {number(exercise.points)}"
        yield f"{exercise.name:{width}}  {exercise.lesson or '':>6}  {points:>10}  {state}", style


def tally(results: Sequence[Result]) -> str:
    solved = sum(result.is_solved for result in results)
    score, most = sum(result.score for result in results), sum(result.exercise.points for result in results)
    return f"{solved} of {len(results)} solved, {number(score)} of {number(most)} points."


def details(result: Result) -> Iterator[tuple[str, str]]:
    exercise = result.exercise
    if result.is_solved:
        yield f"{exercise.name}: solved, {number(result.score)} of {number(exercise.points)} points.", "green"
    elif result.was_run:
        yield (
            f"{exercise.name}: {exercise.title} ({result.passed} of {len(result.problems)} checks pass)",
            "bold red",
        )
        yield f"\n{failures(result)}", ""
    else:
        lesson = f" It goes with lesson {exercise.lesson}." if exercise.lesson else ""
        yield f"Next: {exercise.title}.", "bold"
        yield f"Open {exercise.file}; the task is at its top.{lesson}", ""
