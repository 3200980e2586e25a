"""The way back into Canvas and Moodle: the CSV that each imports, and all the feedback in one zip."""

import html
import io
import json
import re
import unicodedata
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tracer.classroom.grading.grader import Grade
from tracer.classroom.grading.reports import as_csv, feedback, number
from tracer.classroom.submissions.downloads import Upload
from tracer.classroom.submissions.roster import Roster, Student, maximum_column, plain
from tracer.errors import TracerError

NEW_COLUMN = "nn.Module exercises"
_READABLE = ("py", "txt", "ipynb", "zip")
_CANVAS_IDS = ("SIS User ID", "SIS Login ID", "Section")


@dataclass(frozen=True)
class Gradebook:
    """The column that takes the marks. It is found before the grading, so that a wrong name costs no time."""

    roster: Roster
    title: str
    index: int | None = None  # None for a column that Canvas does not have yet
    maximum: str = ""  # as the system wrote it

    @property
    def file(self) -> str:
        return f"{self.roster.system}-import.csv"

    def csv(self, grades: Sequence[Grade]) -> str:
        marks = {grade.seat.student: self._mark(grade) for grade in grades if grade.seat.student}
        if self.roster.system == "moodle":
            return self._worksheet(marks)
        places = [self.roster.column(plain(heading)) for heading in _CANVAS_IDS]
        is_worth_nothing = _as_number(self.maximum) == 0  # importing another number would change that
        possible = number(0 if is_worth_nothing else self._out_of(grades[0]))
        rows = [
            ["Student", "ID", *_CANVAS_IDS, self.title],
            ["    Points Possible", "", "", "", "", possible],
        ]
        for student, mark in marks.items():
            ids = ["" if place is None else student.row[place] for place in places]
            rows.append([student.name, student.id, *ids, mark])
        return as_csv(rows)

    def remarks(self, grades: Sequence[Grade]) -> list[str]:
        ours, theirs = number(grades[0].maximum), number(self._out_of(grades[0]))
        if self.index is None:
            return [f'{self.file} has a new column, "{self.title}". To fill one that exists, use --column.']
        if ours != theirs:
            return [f'"{self.title}" is out of {theirs}, so the marks in {self.file} are scaled from {ours}.']
        return []

    def _worksheet(self, marks: Mapping[Student, str]) -> str:
        rows = [list(self.roster.heading)]
        for student, mark in marks.items():
            mark = mark.replace(".", ",") if "," in self.maximum else mark
            rows.append([mark if index == self.index else cell for index, cell in enumerate(student.row)])
        return as_csv(rows)

    def _mark(self, grade: Grade) -> str:
        """Who is excused stays so, and who has a mark without a submission keeps it."""
        before = grade.seat.student.row[self.index] if grade.seat.student and self.index is not None else ""
        if before.upper() in ("EX", "N/A") or (before and grade.is_missing):
            return before
        return number(grade.total * self._out_of(grade) / grade.maximum if grade.maximum else 0)

    def _out_of(self, grade: Grade) -> float:
        return _as_number(self.maximum) or grade.maximum


def gradebook_of(roster: Roster | None, column: str | None) -> Gradebook | None:
    if roster and roster.system == "canvas":
        return _canvas_column(roster, column) if column else Gradebook(roster, NEW_COLUMN)
    if column:
        raise TracerError("--column names a column of Canvas's gradebook. Give its export as --roster.")
    if roster is None or roster.system != "moodle":
        return None
    rows = [student.row for student in roster.students]
    grade, maximum = roster.column("grade"), roster.column("maximumgrade") or maximum_column(rows)
    if maximum is None or roster.column("scale") is not None or not _as_number(rows[0][maximum]):
        return None
    index = maximum - 1 if grade is None else grade
    return Gradebook(roster, roster.heading[index], index, rows[0][maximum])


def _canvas_column(roster: Roster, wanted: str) -> Gradebook:
    """An assignment's heading is its title and its id: "Homework 3 (912)"."""
    found, headings = [], []
    for index, heading in enumerate(roster.heading):
        title, _, id_ = heading.removesuffix(")").rpartition(" (")
        if title and id_.isdecimal():
            headings.append(heading)
            if plain(wanted) in (plain(heading), plain(title), id_):
                found.append(index)
    if len(found) != 1:
        listing = f"It has: {'; '.join(headings)}." if headings else "It has none."
        count = "more than one assignment" if found else "no assignment"
        raise TracerError(f"--column: the roster has {count} called {wanted!r}. {listing}")
    (index,) = found
    maximum = roster.points_possible[index] if roster.points_possible else ""
    return Gradebook(roster, roster.heading[index], index, maximum)


def _as_number(text: str) -> float | None:
    """Both systems write two decimals, in the teacher's language: 1,000.00 or 1.000,00."""
    match = re.fullmatch(r"(\d[\d., ']*?)(?:[.,](\d+))?", unicodedata.normalize("NFKC", text))
    return float(re.sub(r"\D", "", match[1]) + "." + (match[2] or "0")) if match else None


def feedback_zip(grades: Sequence[Grade], roster: Roster | None) -> bytes | None:
    """None if the submissions are from neither system."""
    files = {}
    for grade in grades:
        if attached := [upload for upload in grade.seat.uploads if upload.file_id]:
            upload = min(attached, key=lambda upload: (_kind(upload) not in _READABLE, upload.key))
            files[upload.key] = _as_the_file(upload, feedback(grade))
        elif participant := _participant(grade, roster):
            name = "".join(c if c.isalnum() else " " for c in grade.student[:60])  # Moodle splits at each _
            files[f"{name}_{participant}_assignsubmission_file_feedback.txt"] = feedback(grade).encode()
    return zipped(files) if files else None


def _participant(grade: Grade, roster: Roster | None) -> str:
    if roster and roster.system == "moodle":
        return grade.id if grade.seat.submission else ""
    return next((upload.id for upload in grade.seat.uploads if upload.system == "moodle"), "")


def _kind(upload: Upload) -> str:
    _, dot, ending = upload.file.lower().rpartition(".")
    return ending if dot else "zip"  # which the teacher has unpacked


def _as_the_file(upload: Upload, text: str) -> bytes:
    """Canvas names an uploaded comment after the student's file, so it must open as one of that kind."""
    if _kind(upload) == "zip":
        return zipped({"feedback.txt": text.encode()})
    if _kind(upload) == "ipynb":
        cell = {"cell_type": "markdown", "metadata": {}, "source": f"<pre>{html.escape(text)}</pre>"}
        return json.dumps({"cells": [cell], "metadata": {}, "nbformat": 4, "nbformat_minor": 4}).encode()
    if _kind(upload) == "py":
        return "".join(f"# {line}".rstrip() + "\n" for line in text.splitlines()).encode()
    return text.encode()


def zipped(files: Mapping[str, bytes]) -> bytes:
    """A file that begins with #! can be run once it is unpacked."""
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, content in files.items():
            info = zipfile.ZipInfo(name)
            info.create_system = 3  # Unix, whose permissions these are
            info.external_attr = (0o100755 if content.startswith(b"#!") else 0o100644) << 16
            archive.writestr(info, content, zipfile.ZIP_DEFLATED)
    return data.getvalue()
