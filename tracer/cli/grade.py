"""`tracer grade SUBMISSIONS -o DIR`: the teacher's side of the classroom."""

import argparse
import contextlib
import functools
import math
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from tracer.classroom import reports
from tracer.classroom.answers import exercise_of
from tracer.classroom.examiner import examining
from tracer.classroom.grading import Grade, Grader, edition_of
from tracer.classroom.processes import Limits
from tracer.classroom.submissions import MAX_MEGABYTES, open_submissions
from tracer.cli.assignment import add_assignment_options, assignment_from, tolerate_any_text
from tracer.errors import TracerError
from tracer.output import check_writable, write_whole
from tracer.ui.options import Parser

_LISTED = 10
EPILOG = """\
SUBMISSIONS is a folder with one subfolder or zip for each student, or one zip of those.
The limits keep an accident from spreading. They are no sandbox: the students' code runs with your rights."""


def main(arguments: Sequence[str]) -> int:
    options = _parser().parse(arguments)
    assignment = assignment_from(options)
    editions = {edition: assignment.known(edition) for edition in assignment.possible_editions()}
    names = [exercise.name for exercise in editions[max(editions)]]
    source, folder = options.submissions, options.output
    if folder.resolve().is_relative_to(source.resolve()):
        raise TracerError(
            f"{folder} is inside {source}, and submissions are never changed. Choose another -o."
        )
    recognise = functools.cache(lambda file: exercise_of(file, names))
    with (
        _terminating_like_ctrl_c(),
        open_submissions(source, recognise, single=options.single or options.gradescope) as submissions,
        contextlib.ExitStack() as stack,
    ):
        _prepare(folder)
        edition = edition_of(submissions, editions, recognise, options.max_archive)
        exercises = assignment.choose(editions[edition])
        examiner = stack.enter_context(examining(exercises, Limits(options.timeout, options.memory)))
        console = Console(stderr=True)
        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
            task = bar.add_task("Grading", total=len(submissions))
            grader = Grader(examiner, names, options.max_archive)
            grades = grader.grade_all(submissions, options.jobs, lambda: bar.advance(task))
    written = _write(grades, folder, gradescope=options.gradescope)
    _sum_up(grades)
    advice = "" if assignment.edition else " If the class was handed another, name it with --edition."
    print(f"Graded on edition {edition} of the exercises.{advice}")
    print(f"Wrote {', '.join(written)} in {folder}")
    _point_out_older_feedback(grades, folder / "feedback")
    return 0


def _parser() -> Parser:
    parser = Parser("grade", "Grade a class's exercises.", EPILOG)
    parser.add_argument("submissions", type=Path, metavar="SUBMISSIONS")
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="DIR", help="where the results go"
    )
    parser.add_argument("--single", action="store_true", help="SUBMISSIONS is one student's folder or zip")
    parser.add_argument(
        "--gradescope", action="store_true", help="as --single, and also write DIR/results.json"
    )
    add_assignment_options(parser)
    group = parser.add_argument_group("limits")
    for flag, kind, default, metavar, meaning in [
        ("--timeout", _seconds, Limits.seconds, "SECONDS", "for each exercise"),
        ("--memory", _count, Limits.megabytes, "MB", "for each exercise, on Linux"),
        ("--max-archive", _count, MAX_MEGABYTES, "MB", "for one student's zip, unpacked"),
        ("--jobs", _count, _cores(), "N", "submissions graded at once"),
    ]:
        group.add_argument(
            flag, type=kind, default=default, metavar=metavar, help=f"{meaning} (default {default})"
        )
    return parser


@contextlib.contextmanager
def _terminating_like_ctrl_c() -> Iterator[None]:
    """A plain SIGTERM would leave the temporary folders behind."""
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)


def _prepare(folder: Path) -> None:
    """Find out now, not after the grading, that the results cannot be written."""
    try:
        (folder / "feedback").mkdir(parents=True, exist_ok=True)
        check_writable(folder / "grades.csv")
        if (folder / "grades.csv").exists():
            (folder / "grades.csv").open("ab").close()  # on Windows, Excel locks an open file
    except OSError as error:
        advice = "Close it if it is open, or choose another -o."
        raise TracerError(f"cannot write {error.filename}: {error.strerror}. {advice}") from None


def _write(grades: Sequence[Grade], folder: Path, *, gradescope: bool) -> list[str]:
    files = {
        "grades.csv": reports.grades_csv(grades),
        "summary.md": reports.summary(grades),
        "junit.xml": reports.junit_xml(grades),
    }
    if gradescope:
        files["results.json"] = reports.gradescope_json(grades[0])
    for name, grade in zip(reports.feedback_names(grades), grades, strict=True):
        write_whole(folder / "feedback" / name, reports.feedback(grade))
    for name, text in files.items():
        write_whole(folder / name, text)
    return [*files, "feedback/"]


def _point_out_older_feedback(grades: Sequence[Grade], folder: Path) -> None:
    """It is not removed: the teacher may have written in it."""
    current = set(map(reports.file_key, reports.feedback_names(grades)))
    if older := sorted(f.name for f in folder.glob("*.txt") if reports.file_key(f.name) not in current):
        more = f" and {len(older) - _LISTED} more" * (len(older) > _LISTED)
        print(f"Not from this grading, and left in {folder}: {', '.join(older[:_LISTED])}{more}")


def _sum_up(grades: Sequence[Grade]) -> None:
    tolerate_any_text()
    print(reports.overview(grades))
    counts = {
        r[0].exercise.name: sum(not result.is_solved for result in r) for r in reports.most_missed(grades)[:3]
    }
    if missed := [f"{name} (by {count})" for name, count in counts.items() if count]:
        print(f"Most missed: {', '.join(missed)}.")
    remarks = reports.attention(grades)
    for remark in remarks[:_LISTED]:
        print(f"  {remark}")
    if len(remarks) > _LISTED:
        print(f"  ... and {len(remarks) - _LISTED} more in summary.md")


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _seconds(text: str) -> float:
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds <= 86_400:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of seconds, above 0 and up to a day")
    return seconds


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1 up")
    return int(text)
