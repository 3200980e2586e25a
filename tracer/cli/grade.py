"""`tracer grade SUBMISSIONS -o DIR`: the teacher's side of the classroom."""

import argparse
import contextlib
import functools
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from tracer.classroom.exercises.assignment import Assignment
from tracer.classroom.exercises.catalogue import tutorials_folder
from tracer.classroom.grading import gradescope, reports, results_folder, similarity, summary
from tracer.classroom.grading.gradebook import gradebook_of
from tracer.classroom.grading.grader import Grade, Grader
from tracer.classroom.grading.warnings import class_warnings
from tracer.classroom.language import speaking
from tracer.classroom.runner.check_runner import open_runner
from tracer.classroom.runner.processes import Limits
from tracer.classroom.submissions.answers import exercise_of
from tracer.classroom.submissions.entries import MAX_MEGABYTES
from tracer.classroom.submissions.grouping import Submission, open_submissions
from tracer.classroom.submissions.matching import Seat, seat
from tracer.classroom.submissions.roster import Roster, Student, read_roster
from tracer.cli.assignment import add_assignment_options, assignment_from, seconds, tolerate_any_text
from tracer.errors import TracerError
from tracer.output import write_whole
from tracer.ui.options import Parser, count

_LISTED = 10
EPILOG = """\
SUBMISSIONS is a folder with one subfolder or zip for each student, one zip of those, or what Canvas or
Moodle downloads.
The limits keep an accident from spreading. They are no sandbox: the students' code runs with your rights."""


def main(arguments: Sequence[str]) -> int:
    options = _parser().parse(arguments)
    tolerate_any_text()
    assignment = assignment_from(options)
    roster = read_roster(options.roster) if options.roster else None
    gradebook = None if _is_single(options) else gradebook_of(roster, options.column)
    results_folder.check_place(options.output, options.submissions, options.roster)
    if options.solutions and not options.solutions.is_dir():
        raise TracerError(f"there is no folder {options.solutions}.")
    with _terminating_like_ctrl_c(), speaking(assignment.lang or "en"):
        grades = _grade(options, assignment, roster)
        files = results_folder.class_files(grades, roster, gradebook)
        if options.gradescope:
            files["results.json"] = gradescope.results_json(grades[0])
        results_folder.write(options.output, files, grades)

    warnings = class_warnings(grades, roster, gradebook)
    matches, caveats = _compare(grades, options.solutions)
    files["summary.md"] = summary.summary(grades, warnings, matches, caveats)
    write_whole(options.output / "summary.md", files["summary.md"])

    _sum_up(grades, len(matches))
    for remark in gradebook.remarks(grades) if gradebook else ():
        print(remark)
    _print_some([f"Warning: {warning}" for warning in warnings])
    print(f"Wrote {', '.join(files)}, feedback/ in {options.output}")
    for remark in results_folder.on_older_files(options.output, files, grades):
        print(remark)
    return 0


def _grade(options: argparse.Namespace, assignment: Assignment, roster: Roster | None) -> list[Grade]:
    known = assignment.known()
    names, exercises = [exercise.name for exercise in known], assignment.choose(known)
    recognise = functools.cache(lambda file: exercise_of(file, names))
    with open_submissions(options.submissions, recognise, single=_is_single(options)) as submissions:
        seats = _seats(submissions, roster, options)
        with open_runner(exercises, Limits(options.timeout, options.memory)) as runner:
            results_folder.prepare(options.output)
            grader = Grader(runner, assignment, names, options.max_archive)
            console = Console(stderr=True)
            columns = (*Progress.get_default_columns(), MofNCompleteColumn())
            with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
                task = bar.add_task("Grading", total=len(seats))
                return grader.grade_all(seats, options.jobs, lambda: bar.advance(task))


def _is_single(options: argparse.Namespace) -> bool:
    return bool(options.single or options.gradescope or options.student)


def _seats(
    submissions: Sequence[Submission], roster: Roster | None, options: argparse.Namespace
) -> list[Seat]:
    if not _is_single(options):
        if options.roster and options.roster.resolve().parent == options.submissions.resolve():
            submissions = [each for each in submissions if each.name != options.roster.name]
        return seat(submissions, roster)
    if options.student:
        return [Seat(_student(options.student.strip(), submissions[0].name, roster), submissions[0])]
    if options.gradescope and (student := gradescope.submitter(options.submissions, roster)):
        return [Seat(student, submissions[0])]
    return [each for each in seat(submissions, roster) if each.submission]


def _student(id_: str, name: str, roster: Roster | None) -> Student:
    if roster is None:
        return Student(id_, name)
    for student in roster.students:
        if student.id.casefold() == id_.casefold():
            return student
    raise TracerError(f"nobody on the roster has the id {id_}.")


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
    parser.add_argument("--student", metavar="ID", help="as --single, and it is this student's")
    parser.add_argument(
        "--roster", type=Path, metavar="F.csv", help="Canvas's gradebook, Moodle's worksheet, or a list"
    )
    parser.add_argument("--column", metavar="TITLE", help="the assignment in Canvas that takes the marks")
    parser.add_argument(
        "--solutions", type=Path, metavar="DIR", help="your own solutions, to compare the answers with too"
    )
    add_assignment_options(parser)
    group = parser.add_argument_group("limits")
    for flag, kind, default, metavar, meaning in [
        ("--timeout", seconds, Limits.seconds, "SECONDS", "for each exercise"),
        ("--memory", count, Limits.megabytes, "MB", "for each exercise, on Linux"),
        ("--max-archive", count, MAX_MEGABYTES, "MB", "for one student's zip, unpacked"),
        ("--jobs", count, _cores(), "N", "submissions graded at once"),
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


def _compare(grades: Sequence[Grade], own: Path | None) -> tuple[list[str], list[str]]:
    """The matches, and what could not be compared."""
    public = tutorials_folder() / "solutions"
    by_name = dict(zip(reports.names_of(grades), grades, strict=True))
    matches = summary.describe(similarity.matches(by_name, [public, *filter(None, [own])]))
    if public.is_dir() or own:
        return matches, []
    return matches, [
        "The public solutions are not installed. Name a checkout's tutorials/solutions with --solutions."
    ]


def _sum_up(grades: Sequence[Grade], matches: int) -> None:
    print(summary.overview(grades))
    counts = {
        results[0].exercise.name: sum(not result.is_solved for result in results)
        for results in summary.most_missed(grades)[:3]
    }
    if missed := [f"{name} (by {n})" for name, n in counts.items() if n]:
        print(f"Most missed: {', '.join(missed)}.")
    _print_some([f"  {remark}" for remark in summary.attention(grades)])
    if matches:
        print(f"Similar answers to look at: {matches}, in summary.md.")


def _print_some(lines: Sequence[str]) -> None:
    for line in lines[:_LISTED]:
        print(line)
    if len(lines) > _LISTED:
        print(f"  ... and {len(lines) - _LISTED} more in summary.md")


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
