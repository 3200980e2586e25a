"""The folder into which `grade` writes. A later run adds to it, and keeps what the teacher changed."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from tracer.classroom.exercises.catalogue import Exercise
from tracer.classroom.grading import mark_tables, merging, record, reports
from tracer.classroom.grading.edits import Edits
from tracer.classroom.grading.feedback_files import write_feedback
from tracer.classroom.grading.grade import Grade
from tracer.classroom.grading.gradebook import Gradebook, feedback_zip, gradebook_of
from tracer.classroom.grading.mark_tables import GRADES, HELD, StudentRow
from tracer.classroom.grading.record import Record, StudentRecord
from tracer.classroom.names import file_key, plain, some
from tracer.classroom.submissions.entries import decoded
from tracer.classroom.submissions.matching import Pairing
from tracer.classroom.submissions.roster import Roster
from tracer.classroom.tables import read_table
from tracer.errors import TracerError
from tracer.output import check_writable, write_whole

_UPLOADS = ("canvas-import.csv", "moodle-import.csv", "feedback.zip")
_REPLACED = (GRADES, HELD, *_UPLOADS)
_LISTED = 10


def check_place(folder: Path, submissions: Path, roster: Path | None) -> None:
    if folder.resolve().is_relative_to(submissions.resolve()):
        raise TracerError(
            f"{folder} is inside {submissions}, and submissions are never changed. Choose another -o."
        )
    if roster and roster.resolve() in [folder.resolve() / name for name in _REPLACED]:
        raise TracerError(f"the results would replace the roster, {roster}. Choose another -o.")


@dataclass
class Written:
    grades: Sequence[Grade]  # of the whole class, with the teacher's marks
    files: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)


class ResultsFolder:
    def __init__(
        self, path: Path, exercises: Sequence[Exercise], roster: Roster | None, column: str | None
    ) -> None:
        self._path, self._roster = path, roster
        self._earlier = Record.read(path, exercises)
        system = roster.system if roster else ""
        column = column or (self._earlier.column if system == "canvas" else None)
        self._record = Record({exercise.name: exercise.points for exercise in exercises}, system, column)
        self.gradebook: Gradebook | None = gradebook_of(roster, column)

    def prepare(self, pairings: Sequence[Pairing]) -> None:
        """Find out now, not after the grading, that the results cannot be written, or would lose a mark."""
        self._refuse_a_loss(pairings)
        try:
            (self._path / "feedback").mkdir(parents=True, exist_ok=True)
            check_writable(self._path / GRADES)
            for name in _REPLACED:
                if (self._path / name).exists():
                    (self._path / name).open("ab").close()  # on Windows, Excel locks an open file
        except OSError as error:
            advice = "Close it if it is open, or choose another -o."
            raise TracerError(f"cannot write {error.filename}: {error.strerror}. {advice}") from None

    def write(self, grades: Sequence[Grade]) -> Written:
        """Join the grades with the earlier ones and with the teacher's edits, and write the class's files."""
        edits, roster = self._edits(), self._roster
        rows = self._merged(grades, edits)
        written = Written([row.grade for row in rows], remarks=list(self._on_the_merge(grades, rows)))
        if self._has_no_record():
            written.remarks.append(f"Copied the results that were there to {self._back_up()}.")
        texts, outdated = write_feedback(self._path / "feedback", rows)
        if outdated:
            written.remarks.append(
                f"Your edits in {some(outdated)} stay. The new text is beside them, as .new."
            )
        systems = {upload.system for row in rows for upload in row.grade.pairing.uploads}
        lateness = "canvas" in systems or self._record.system == "moodle"
        files: dict[str, str | bytes] = {
            GRADES: mark_tables.grades_csv(
                rows, edits[GRADES].added_rows, ids=bool(roster), lateness=lateness
            ),
            "junit.xml": reports.junit_xml(written.grades),
        }
        if any(grade.holds or grade.entered for grade in written.grades) or (self._path / HELD).exists():
            files[HELD] = mark_tables.held_csv(rows)
        if self.gradebook:
            files[self.gradebook.file] = mark_tables.import_csv(rows, self.gradebook)
        if feedback := feedback_zip(written.grades, texts, roster):
            files["feedback.zip"] = feedback
        written.files += files
        self._record.students = [row.record for row in rows]
        for name, content in (files | {record.FILE: self._record.to_json()}).items():
            write_whole(self._path / name, content)
        written.remarks += self._on_older_files(written.files)
        return written

    def _edits(self) -> dict[str, Edits]:
        return mark_tables.edits_in(self._path, self._earlier, self.gradebook)

    def _places(self, pairings: Sequence[Pairing]) -> list[int | None]:
        has_same_ids = self._earlier.system == self._record.system
        return merging.earlier_places(pairings, self._earlier.students, has_same_ids=has_same_ids)

    def _has_no_record(self) -> bool:
        """As after a release that kept none."""
        return not self._earlier.students and any((self._path / name).exists() for name in (GRADES, HELD))

    def _refuse_a_loss(self, pairings: Sequence[Pairing]) -> None:
        earlier, edits = self._earlier, self._edits()
        regraded = {
            place
            for pairing, place in zip(pairings, self._places(pairings), strict=True)
            if place is not None and not merging.keeps_its_grade(earlier.students[place], pairing)
        }
        done = regraded | self._dropped(edits)
        left = [each.grade.student for place, each in enumerate(earlier.students) if place not in done]
        is_edited = any(cells for file in edits.values() for cells in file.cells.values())
        if earlier.points != self._record.points and (left or is_edited):
            whose = some(left, 3, "; ") if left else "students whose rows you edited"
            problem = f"has marks in other exercises or points for {whose}. Give the same --assignment"
        elif left and earlier.system not in ("", self._record.system):
            problem = "was graded with another --roster. Give that one"
        elif self._has_no_record() and (left := self._unrecorded_marks(pairings)):
            problem = f"has marks for {some(left, 3, '; ')}, but no {record.FILE}. Grade the whole class once"
        else:
            return
        raise TracerError(f"{self._path} {problem}, or choose another -o.")

    def _unrecorded_marks(self, pairings: Sequence[Pairing]) -> list[str]:
        """The students who have points in grades.csv, and no submission in this run."""
        file = self._path / GRADES
        heading, *rows = (file.exists() and read_table(file, ["student", "total"])) or [()]
        names = {
            plain(name) for each in pairings if each.submission for name in (each.name, each.submission.name)
        }
        totals = [(row[0], dict(zip(heading, row, strict=True)).get("total")) for row in rows]
        return [name for name, total in totals if total != "0" and plain(name) not in names]

    def _back_up(self) -> Path:
        backup = Path(tempfile.mkdtemp(prefix="earlier-", dir=self._path))
        shutil.copytree(self._path / "feedback", backup / "feedback")
        for name in _REPLACED:
            if (self._path / name).exists():
                shutil.copy2(self._path / name, backup)
        return backup

    def _dropped(self, edits: dict[str, Edits]) -> set[int]:
        """The rows without an id that the teacher deleted, such as that of a folder that has been renamed."""
        return {place for place in edits[GRADES].deleted if not self._earlier.students[place].grade.id}

    def _merged(self, grades: Sequence[Grade], edits: dict[str, Edits]) -> list[StudentRow]:
        """The whole class, in the roster's order."""
        earlier, places = self._earlier.students, self._places([grade.pairing for grade in grades])
        students: list[tuple[StudentRecord, int | None]] = []
        for grade, place in zip(grades, places, strict=True):
            student = merging.joined(None if place is None else earlier[place], grade)
            if self._earlier.points != self._record.points:
                student = replace(student, best_earlier=0)
            students.append((student, place))
        # A submission that matched nobody may have come again under a better name.
        gone = self._dropped(edits) | {place for place in places if place is not None}
        unmatched = [n for n, each in enumerate(earlier) if not each.grade.id and n not in gone]
        renamed = {
            grade.id: n
            for grade, place in zip(grades, places, strict=True)
            if grade.id and grade.files and (place is None or earlier[place].grade.files != grade.files)
            for n in unmatched
            if grade.files == earlier[n].grade.files
        }
        gone |= set(renamed.values())
        students += [(student, place) for place, student in enumerate(earlier) if place not in gone]
        order = {student.id: n for n, student in enumerate(self._roster.students)} if self._roster else {}
        students.sort(key=lambda each: (order.get(each[0].grade.id, len(order)), each[0].grade.student))
        rows = []
        for student, place in students:
            theirs = [n for n in (renamed.get(student.grade.id), place) if n is not None]
            own = {
                file: {title: cell for n in theirs for title, cell in each.cells.get(n, {}).items()}
                for file, each in edits.items()
            }
            rows.append(
                mark_tables.with_edits(student, merging.with_its_history(student), own, self.gradebook)
            )
        return rows

    def _on_the_merge(self, grades: Sequence[Grade], rows: Sequence[StudentRow]) -> Iterator[str]:
        fresh = set(map(id, grades))
        if kept := [
            r.grade.student for r in rows if id(r.record.grade) not in fresh and not r.grade.is_missing
        ]:
            yield f"Kept from an earlier run: {some(kept, between='; ')}."
        before = {each.grade.id or each.grade.student: each.grade.files for each in self._earlier.students}
        set_by_hand = [row.grade for row in rows if row.grade.teachers_mark or row.grade.entered]
        if changed := [g.student for g in set_by_hand if before.get(g.id or g.student, g.files) != g.files]:
            yield f"There is new work from {some(changed, _LISTED, '; ')}. The marks that you set stay."

    def _on_older_files(self, files: Sequence[str]) -> Iterator[str]:
        """They are named and not removed: the teacher may have written in them."""
        uploads = [name for name in _UPLOADS if name not in files and (self._path / name).exists()]
        current = {file_key(student.feedback_file) for student in self._record.students}
        names = sorted(decoded(file.name) for file in self._path.glob("feedback/*.txt"))
        feedback = [name for name in names if file_key(name) not in current]
        for place, left in [(self._path, uploads), (self._path / "feedback", feedback)]:
            if left:
                yield f"Not from this grading, and left in {place}: {some(left, _LISTED)}"
