"""The way back into Canvas and Moodle: the CSV that each imports, and all the feedback in one zip."""

import html
import io
import json
import re
import unicodedata
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from tracer.classroom.grading.grade import Grade, number
from tracer.classroom.grading.reports import feedback
from tracer.classroom.names import plain
from tracer.classroom.submissions.downloads import Upload
from tracer.classroom.submissions.roster import Roster, Student, maximum_column
from tracer.classroom.tables import Row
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

    @property
    def heading(self) -> Row:
        return (
            self.roster.heading
            if self.roster.system == "moodle"
            else ("Student", "ID", *_CANVAS_IDS, self.title)
        )

    def rows_above(self, grade: Grade) -> list[Row]:
        """What stands between the heading and the students."""
        if self.roster.system == "moodle":
            return []
        is_worth_nothing = as_number(self.maximum) == 0  # importing another number would change that
        return [
            ("    Points Possible", "", "", "", "", number(0 if is_worth_nothing else self._out_of(grade)))
        ]

    def row(self, student: Student, mark: str) -> Row:
        if self.roster.system == "moodle":
            return tuple(mark if index == self.index else cell for index, cell in enumerate(student.row))
        places = [self.roster.column(plain(heading)) for heading in _CANVAS_IDS]
        return (student.name, student.id, *("" if at is None else student.row[at] for at in places), mark)

    def entered(self, student: Student) -> str:
        """The mark that the system had when the roster was exported."""
        cell = "" if self.index is None else student.row[self.index]
        return "" if cell == "-" else cell

    def scaled(self, grade: Grade) -> str:
        """The grade's mark, as this column counts. Only Canvas can excuse a student."""
        points = as_number(grade.mark)
        if points is None:
            return grade.mark if self.roster.system == "canvas" else ""
        mark = number(points * self._out_of(grade) / grade.maximum if grade.maximum else 0)
        return mark.replace(".", ",") if self.roster.system == "moodle" and "," in self.maximum else mark

    def remarks(self, grades: Sequence[Grade]) -> list[str]:
        ours, theirs = number(grades[0].maximum), number(self._out_of(grades[0]))
        if self.index is None:
            return [f'{self.file} has a new column, "{self.title}". To fill one that exists, use --column.']
        if ours != theirs:
            return [f'"{self.title}" is out of {theirs}, so the marks in {self.file} are scaled from {ours}.']
        return []

    def _out_of(self, grade: Grade) -> float:
        return as_number(self.maximum) or grade.maximum


def gradebook_of(roster: Roster | None, column: str | None) -> Gradebook | None:
    if roster and roster.system == "canvas":
        was_imported = any(heading.startswith(f"{NEW_COLUMN} (") for heading in roster.heading)
        return (
            _canvas_column(roster, column or NEW_COLUMN)
            if column or was_imported
            else Gradebook(roster, NEW_COLUMN)
        )
    if column:
        raise TracerError("--column names a column of Canvas's gradebook. Give its export as --roster.")
    if roster is None or roster.system != "moodle":
        return None
    rows = [student.row for student in roster.students]
    grade, maximum = roster.column("grade"), roster.column("maximumgrade") or maximum_column(rows)
    if maximum is None or roster.column("scale") is not None or not as_number(rows[0][maximum]):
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


def as_number(text: str) -> float | None:
    """Both systems write two decimals, in the teacher's language: 1,000.00 or 1.000,00."""
    match = re.fullmatch(r"(\d[\d., ']*?)(?:[.,](\d+))?", unicodedata.normalize("NFKC", text))
    return float(re.sub(r"\D", "", match[1]) + "." + (match[2] or "0")) if match else None


def feedback_zip(grades: Sequence[Grade], texts: Sequence[str], roster: Roster | None) -> bytes | None:
    """`texts` has each grade's feedback. None if the submissions are from neither system."""
    files, is_wanted = {}, False
    for grade, text in zip(grades, texts, strict=True):
        if named := _feedback_file(grade, text, roster):
            is_wanted = True
            if not grade.is_held:
                files[named[0]] = named[1]
    return zipped(files) if is_wanted else None


def _feedback_file(grade: Grade, text: str, roster: Roster | None) -> tuple[str, bytes] | None:
    pairing = grade.pairing
    if attached := [upload for upload in pairing.uploads if upload.file_id]:
        upload = min(attached, key=lambda upload: (_kind(upload) not in _READABLE, upload.key))
        return upload.key, _as_the_file(upload, text)
    numbers = [upload.id for upload in pairing.uploads if upload.system == "moodle"]
    name = grade.student
    if pairing.group:  # Moodle gives one file to all members, so it tells nobody's own mark
        name = pairing.group[0].group
        text = feedback(replace(grade, student=name, teachers_mark=""), is_for_a_group=True)
    elif roster and roster.system == "moodle":
        is_by_group = any(student.group for student in roster.students)
        numbers = [] if pairing.submission is None or (is_by_group and not numbers) else [grade.id]
    if not any(numbers):
        return None
    name = "".join(c if c.isalnum() else " " for c in name[:60])  # Moodle splits at each _
    return f"{name}_{numbers[0]}_assignsubmission_file_feedback.txt", text.encode()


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
