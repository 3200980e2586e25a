"""The folder into which `grade` writes."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from tracer.classroom.grading import reports
from tracer.classroom.grading.gradebook import Gradebook, feedback_zip
from tracer.classroom.grading.grader import Grade
from tracer.classroom.names import file_key, some
from tracer.classroom.submissions.roster import Roster
from tracer.errors import TracerError
from tracer.output import check_writable, write_whole

Files = dict[str, str | bytes]

_UPLOADS = ("canvas-import.csv", "moodle-import.csv", "feedback.zip")
_REPLACED = ("grades.csv", *_UPLOADS)
_LISTED = 10


def check_place(folder: Path, submissions: Path, roster: Path | None) -> None:
    if folder.resolve().is_relative_to(submissions.resolve()):
        raise TracerError(
            f"{folder} is inside {submissions}, and submissions are never changed. Choose another -o."
        )
    if roster and roster.resolve() in [folder.resolve() / name for name in _REPLACED]:
        raise TracerError(f"the results would replace the roster, {roster}. Choose another -o.")


def prepare(folder: Path) -> None:
    """Find out now, not after the grading, that the results cannot be written."""
    try:
        (folder / "feedback").mkdir(parents=True, exist_ok=True)
        check_writable(folder / "grades.csv")
        for name in _REPLACED:
            if (folder / name).exists():
                (folder / name).open("ab").close()  # on Windows, Excel locks an open file
    except OSError as error:
        advice = "Close it if it is open, or choose another -o."
        raise TracerError(f"cannot write {error.filename}: {error.strerror}. {advice}") from None


def class_files(grades: Sequence[Grade], roster: Roster | None, gradebook: Gradebook | None) -> Files:
    systems = {upload.system for grade in grades for upload in grade.seat.uploads}
    tells_lateness = "canvas" in systems or (roster is not None and roster.system == "moodle")
    files: Files = {
        "grades.csv": reports.grades_csv(grades, ids=roster is not None, lateness=tells_lateness),
        "junit.xml": reports.junit_xml(grades),
    }
    if gradebook:
        files[gradebook.file] = gradebook.csv(grades)
    if feedback := feedback_zip(grades, roster):
        files["feedback.zip"] = feedback
    return files


def write(folder: Path, files: Mapping[str, str | bytes], grades: Sequence[Grade]) -> None:
    """These files, and each student's feedback."""
    for name, grade in zip(reports.feedback_names(grades), grades, strict=True):
        write_whole(folder / "feedback" / name, reports.feedback(grade))
    for name, content in files.items():
        write_whole(folder / name, content)


def on_older_files(folder: Path, files: Files, grades: Sequence[Grade]) -> Iterator[str]:
    """They are named and not removed: the teacher may have written in them."""
    uploads = [name for name in _UPLOADS if name not in files and (folder / name).exists()]
    current = set(map(file_key, reports.feedback_names(grades)))
    feedback = sorted(
        file.name for file in folder.glob("feedback/*.txt") if file_key(file.name) not in current
    )
    for place, names in [(folder, uploads), (folder / "feedback", feedback)]:
        if names:
            yield f"Not from this grading, and left in {place}: {some(names, _LISTED)}"
