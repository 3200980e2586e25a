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

from tracer.classroom import gradescope, reports, similarity, summary
from tracer.classroom.answers import exercise_of
from tracer.classroom.assignment import Assignment
from tracer.classroom.catalogue import tutorials_folder
from tracer.classroom.edition_vote import edition_of
from tracer.classroom.enrolment import Seat, seat
from tracer.classroom.examiner import examining
from tracer.classroom.gradebook import Gradebook, feedback_zip, gradebook_of
from tracer.classroom.grading import Grade, Grader
from tracer.classroom.language import speaking
from tracer.classroom.processes import Limits
from tracer.classroom.roster import Roster, Student, read_roster
from tracer.classroom.submissions import MAX_MEGABYTES, Submission, open_submissions
from tracer.cli.assignment import add_assignment_options, assignment_from, tolerate_any_text
from tracer.errors import TracerError
from tracer.output import check_writable, write_whole
from tracer.ui.options import Parser

_UPLOADS = ("canvas-import.csv", "moodle-import.csv", "feedback.zip")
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
    _check_paths(options)
    with _terminating_like_ctrl_c(), speaking(assignment.lang or "en"):
        edition, grades = _grade(options, assignment, roster)
        files = _files(grades, roster, gradebook)
        if options.gradescope:
            files["results.json"] = gradescope.results_json(grades[0])
        for name, grade in zip(reports.feedback_names(grades), grades, strict=True):
            write_whole(options.output / "feedback" / name, reports.feedback(grade))
    is_certain = assignment.edition or assignment.secret or assignment.exam
    advice = "" if is_certain else " If the class was handed another, name it with --edition."
    on_edition = f"Graded on edition {edition} of the exercises.{advice}"
    warnings = [*summary.warnings_about(grades), *_on_uploads(grades, roster, gradebook)]
    matches, caveats = _compare(grades, options.solutions)
    files["summary.md"] = summary.summary(grades, on_edition, warnings, matches, caveats)
    for name, content in files.items():
        write_whole(options.output / name, content)

    _sum_up(grades, len(matches))
    print(on_edition)
    for remark in gradebook.remarks(grades) if gradebook else ():
        print(remark)
    _print_some([f"Warning: {warning}" for warning in warnings])
    print(f"Wrote {', '.join(files)}, feedback/ in {options.output}")
    _point_out_older(options.output, [name for name in _UPLOADS if name not in files])
    _point_out_older_feedback(grades, options.output / "feedback")
    return 0


def _grade(
    options: argparse.Namespace, assignment: Assignment, roster: Roster | None
) -> tuple[int, list[Grade]]:
    editions = {edition: assignment.known(edition) for edition in assignment.possible_editions()}
    names = [exercise.name for exercise in editions[max(editions)]]
    recognise = functools.cache(lambda file: exercise_of(file, names))
    with open_submissions(options.submissions, recognise, single=_is_single(options)) as submissions:
        seats = _seats(submissions, roster, options)
        handed_in = [each.submission for each in seats if each.submission]
        edition = edition_of(handed_in, editions, options.max_archive)
        exercises = assignment.choose(editions[edition])
        with examining(exercises, Limits(options.timeout, options.memory)) as examiner:
            _prepare(options.output)
            grader = Grader(examiner, assignment, edition, names, options.max_archive)
            console = Console(stderr=True)
            columns = (*Progress.get_default_columns(), MofNCompleteColumn())
            with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
                task = bar.add_task("Grading", total=len(seats))
                return edition, grader.grade_all(seats, options.jobs, lambda: bar.advance(task))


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


def _check_paths(options: argparse.Namespace) -> None:
    source, folder = options.submissions, options.output
    if folder.resolve().is_relative_to(source.resolve()):
        raise TracerError(
            f"{folder} is inside {source}, and submissions are never changed. Choose another -o."
        )
    if options.roster and options.roster.resolve() in [
        folder.resolve() / n for n in ("grades.csv", *_UPLOADS)
    ]:
        raise TracerError(f"the results would replace the roster, {options.roster}. Choose another -o.")
    if options.solutions and not options.solutions.is_dir():
        raise TracerError(f"there is no folder {options.solutions}.")


def _prepare(folder: Path) -> None:
    """Find out now, not after the grading, that the results cannot be written."""
    try:
        (folder / "feedback").mkdir(parents=True, exist_ok=True)
        check_writable(folder / "grades.csv")
        for name in ("grades.csv", *_UPLOADS):
            if (folder / name).exists():
                (folder / name).open("ab").close()  # on Windows, Excel locks an open file
    except OSError as error:
        advice = "Close it if it is open, or choose another -o."
        raise TracerError(f"cannot write {error.filename}: {error.strerror}. {advice}") from None


def _files(
    grades: Sequence[Grade], roster: Roster | None, gradebook: Gradebook | None
) -> dict[str, str | bytes]:
    is_moodle = roster is not None and roster.system == "moodle"
    lateness = is_moodle or any(
        upload.system == "canvas" for grade in grades for upload in grade.seat.uploads
    )
    files: dict[str, str | bytes] = {
        "grades.csv": reports.grades_csv(grades, ids=roster is not None, lateness=lateness),
        "junit.xml": reports.junit_xml(grades),
    }
    if gradebook:
        files[gradebook.file] = gradebook.csv(grades)
    if feedback := feedback_zip(grades, roster):
        files["feedback.zip"] = feedback
    return files


def _on_uploads(grades: Sequence[Grade], roster: Roster | None, gradebook: Gradebook | None) -> list[str]:
    warnings = []
    if roster and (strangers := [grade.student for grade in grades if not grade.id]):
        warnings.append(f"Not matched to the roster: {summary.some(strangers)}.")
        if roster.system == "moodle":
            warnings[-1] += " Is it this assignment's worksheet? Each has its own participant numbers."
    if roster and roster.system == "moodle" and gradebook is None and len(grades) > 1:
        warnings.append("The worksheet has no maximum grade, as with a scale. No file to import was written.")
    return warnings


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


def _point_out_older(folder: Path, names: Sequence[str]) -> None:
    """They are not removed: the teacher may have written in them."""
    if older := [name for name in names if (folder / name).exists()]:
        more = f" and {len(older) - _LISTED} more" * (len(older) > _LISTED)
        print(f"Not from this grading, and left in {folder}: {', '.join(older[:_LISTED])}{more}")


def _point_out_older_feedback(grades: Sequence[Grade], folder: Path) -> None:
    current = set(map(reports.file_key, reports.feedback_names(grades)))
    _point_out_older(
        folder, sorted(f.name for f in folder.glob("*.txt") if reports.file_key(f.name) not in current)
    )


def _sum_up(grades: Sequence[Grade], matches: int) -> None:
    print(summary.overview(grades))
    counts = {
        r[0].exercise.name: sum(not result.is_solved for result in r) for r in summary.most_missed(grades)[:3]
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


def seconds(text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not 0 < value <= 86_400:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of seconds, above 0 and up to a day")
    return value


def count(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1 up")
    return int(text)
