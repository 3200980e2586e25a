"""Checking a workspace, and telling the student where they stand."""

import tempfile
import textwrap
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from rich.cells import cell_len

from tracer.classroom.checks import faults
from tracer.classroom.exercises.catalogue import Exercise, read_folder
from tracer.classroom.grading.grade import number
from tracer.classroom.grading.reports import failures
from tracer.classroom.language import say, speaking
from tracer.classroom.runner.check_runner import CheckRunner, open_runner
from tracer.classroom.runner.processes import Limits
from tracer.classroom.runner.results import Result
from tracer.classroom.sources import sources_in
from tracer.classroom.workspace import notebooks
from tracer.classroom.workspace.layout import Workspace

_POLL_SECONDS = 0.3


def check(
    workspace: Workspace, runner: CheckRunner, exercises: Sequence[Exercise], *, starters: bool
) -> list[Result]:
    """Unchanged starters are run only on request: they are known to fail."""
    files = workspace.files()
    wanted = [e for e in exercises if starters or e.file not in files or not e.is_untouched(files[e.file])]
    results = {result.exercise.name: result for result in runner.run(files, wanted)}
    return [results.get(e.name) or runner.not_run(e, say("Not started.", "未开始。")) for e in exercises]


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


def heading(width: int, points_width: int) -> str:
    """Of the columns exercise, lesson and points. A Chinese character is two cells wide."""
    name, lesson, points = say("exercise lesson points", "练习 课 分数").split()
    gaps = width - cell_len(name) + 8 - cell_len(lesson), 2 + points_width - cell_len(points)
    return f"{name}{' ' * gaps[0]}{lesson}{' ' * gaps[1]}{points}"


def table(results: Sequence[Result]) -> Iterator[tuple[str, str]]:
    """One line for each exercise, with its style."""
    width = max(len("exercise"), *(len(result.exercise.name) for result in results))
    yield heading(width, 10), "bold"
    for result in results:
        exercise = result.exercise
        if result.faults:
            state, style = say("a check has an error of its own", "有一项检查本身出错"), "yellow"
        elif result.is_solved:
            state, style = say("solved", "已完成"), "green"
        elif result.was_run:
            state, style = result.standing, "red"
        else:
            state, style = say("not started", "未开始"), "dim"
        points = f"{number(result.score)} {say('of', '/')} {number(exercise.points)}"
        yield f"{exercise.name:{width}}  {exercise.lesson or '':>6}  {points:>10}  {state}", style


def tally(results: Sequence[Result]) -> str:
    solved, score = sum(result.is_solved for result in results), number(sum(r.score for r in results))
    most = number(sum(result.exercise.points for result in results))
    return say(
        f"{solved} of {len(results)} solved, {score} of {most} points.",
        f"{len(results)} 道练习已完成 {solved} 道，得 {score} 分，满分 {most} 分。",
    )


def details(result: Result) -> Iterator[tuple[str, str]]:
    exercise, title = result.exercise, result.exercise.shown_title
    for fault in dict.fromkeys(result.faults.values()):
        yield faults.for_the_student(fault), "yellow"
    if result.is_solved:
        score, most = number(result.score), number(exercise.points)
        verdict = say(f"solved, {score} of {most} points.", f"已完成，得 {score} 分，满分 {most} 分。")
        yield f"{exercise.name}: {verdict}", "green"
    elif result.was_run:
        yield f"{exercise.name}: {title} ({result.standing})", "bold red"
        yield f"\n{failures(result)}", ""
    else:
        text = say(
            f"Open {exercise.file}; the task is at its top.", f"打开 {exercise.file}，题目在文件开头。"
        )
        if exercise.lesson:
            text += say(f" It goes with lesson {exercise.lesson}.", f"它对应第 {exercise.lesson} 课。")
        yield say(f"Next: {title}.", f"下一题：{title}。"), "bold"
        yield text, ""


def only_graded(exercise: Exercise) -> str:
    """In place of a verdict, where all the tests are hidden."""
    points = number(exercise.points)
    return say(
        f"{exercise.name} (points: {points}) has no checks here. Your teacher's tests run when it is graded.",
        f"{exercise.name}（{points} 分）在这里没有检查。老师的测试在评分时才运行。",
    )


def hint(exercise: Exercise, index: int) -> str:
    """The first has index 0."""
    hints = exercise.shown_hints
    label = say(f"Hint {index + 1} of {len(hints)}: ", f"提示 {index + 1}/{len(hints)}：")
    return textwrap.fill(label + hints[index], 100, subsequent_indent="  ")


def check_in_notebook(checks: str, language: str, hints: int) -> None:
    """A notebook's check cell. Notebooks that were handed out call it by this name, so it stays."""
    files = sources_in(Path.cwd())
    with speaking(language), tempfile.TemporaryDirectory(prefix="tracer-") as folder:
        notebooks.unpack(checks, Path(folder))
        (exercise,) = read_folder(Path(folder))
        if exercise.file not in files:
            print(
                say(
                    "First run the cell that begins with %%writefile.",
                    "请先运行以 %%writefile 开头的单元格。",
                )
            )
        elif exercise.has_tests:
            with open_runner([exercise], Limits()) as runner:
                (result,) = runner.run(files, [exercise])
            text = "\n".join(line for line, _ in details(result))
            text = text.replace(
                f"python -m tracer exercises hint {exercise.name}", f"check(hints={hints + 1})"
            )
            print(text.replace("python -m tracer ", "!python -m tracer "))
        else:
            print(only_graded(exercise))
        for index in range(min(hints, len(exercise.shown_hints))):
            print(f"\n{hint(exercise, index)}")
