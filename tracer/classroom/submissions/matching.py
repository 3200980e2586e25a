"""Whose submission is whose: matching a download's ids, or a folder's name, to the roster."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from tracer.classroom.submissions.downloads import Upload
from tracer.classroom.submissions.grouping import Submission
from tracer.classroom.submissions.roster import Roster, Student, plain


@dataclass(frozen=True)
class Seat:
    """One row of the results: a student, a submission, or both."""

    student: Student | None
    submission: Submission | None
    remarks: tuple[str, ...] = ()  # for the teacher

    @property
    def name(self) -> str:
        return self.student.name if self.student else self.submission.name if self.submission else ""

    @property
    def uploads(self) -> tuple[Upload, ...]:
        return self.submission.uploads if self.submission else ()

    @property
    def late(self) -> str:
        """How late it came, in the system's words. "" if it did not, or if nobody says."""
        if any(upload.is_late for upload in self.uploads):
            return "late"
        return self.student.late if self.student and self.submission else ""


def seat(submissions: Sequence[Submission], roster: Roster | None) -> list[Seat]:
    """The roster's students in its order, and then the submissions that match nobody."""
    if roster is None:
        return [Seat(None, submission) for submission in submissions]
    theirs: dict[Student, list[Submission]] = {student: [] for student in roster.students}
    strangers = []
    for submission in submissions:
        students = _authors(submission, roster)
        if len(students) == 1:
            theirs[students[0]].append(submission)
        else:
            strangers.append(Seat(None, submission, (_why_unmatched(students),)))
    return [_seat_of(student, found) for student, found in theirs.items()] + strangers


def words_of(name: str) -> set[str]:
    """Of "hw3_张三20260011" they are hw3, 张三20260011 and 20260011."""
    text = unicodedata.normalize("NFKC", name)
    words = [*re.split(r"[\W_]+", text), *re.split(r"[\s_]+", text), *re.findall(r"\d{4,}", text)]
    return set(map(comparable, words)) - {""}


def comparable(text: str) -> str:
    """A spreadsheet may have dropped a number's leading zeros."""
    return plain(text).lstrip("0") or plain(text)


def _authors(submission: Submission, roster: Roster) -> list[Student]:
    """Those who fit the surest sign that anyone fits. The weaker signs only tell them apart."""
    upload = submission.uploads[0] if submission.uploads else None
    if upload and upload.system == roster.system:
        return [student for student in roster.students if student.id == upload.id]
    name = upload.student if upload else submission.name
    whole, words = comparable(name), words_of(name)

    def signs(student: Student) -> list[bool]:
        id_, aliases = comparable(student.id), set(map(comparable, student.aliases))
        logins = {comparable(alias.partition("@")[0]) for alias in student.aliases}
        parts = set(map(comparable, student.name.split())) - {""}
        return [
            whole == id_,
            whole in aliases,
            plain(name) in _spellings(student.name),
            upload is not None and upload.id == id_ and (len(id_) > 2 or student.name == student.id),
            any(len(word) > 2 and word in words for word in {id_} | aliases | logins),
            bool(parts) and parts <= words and student.name != student.id,
            id_ in words,  # never enough alone: the 3 of ann_hw_3 is not student number 3
        ]

    found = {student: signs(student) for student in roster.students}
    best = max(found.values())
    return [student for student, fit in found.items() if fit == best and any(fit[:-1])]


def _spellings(name: str) -> set[str]:
    """Canvas writes Ann Marie Lee as leeannmarie."""
    words = re.split(r"[\s,]+", name)
    return {plain("".join(words[start:] + words[:start])) for start in range(len(words))} - {""}


def _why_unmatched(students: Sequence[Student]) -> str:
    if not students:
        return "matches nobody on the roster. It has a row without an id."
    names = " or ".join(f"{student.name} ({student.id})" for student in students)
    return f"could be from {names}. Put the id into its name. It has a row without an id."


def _seat_of(student: Student, found: Sequence[Submission]) -> Seat:
    if not found:
        return Seat(student, None)
    remarks = []
    if len(found) > 1:
        remarks.append(f"{' and '.join(each.name for each in found)} were taken as one submission.")
    uploads = tuple(upload for each in found for upload in each.uploads)
    if others := _other_names(student, (u.student for u in uploads if u.system == "moodle")):
        remarks.append(f"Moodle's folder with this number is named after {others[0]}. Is it a group's?")
    entries = tuple(entry for each in found for entry in each.entries)
    return Seat(student, Submission(found[0].name, entries, uploads), tuple(remarks))


def _other_names(student: Student, names: Iterable[str]) -> list[str]:
    """Moodle numbers a group's folder by the group, and that number may be a participant's too."""
    own = words_of(" ".join([student.name, *student.row[:1]]))
    return [
        name for name in names if not any(word in plain(name) for word in own) and student.name != student.id
    ]
