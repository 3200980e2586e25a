"""Whose submission is whose: matching a download's ids, or a folder's name, to the roster."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from tracer.classroom.names import comparable, plain, some
from tracer.classroom.submissions.downloads import Upload
from tracer.classroom.submissions.grouping import Submission
from tracer.classroom.submissions.roster import Roster, Student

_HANDED_IN = ("submitted", "reopened", "zurbewertung", "已提交", "已经提交")  # how such a status begins
_NOTHING = ("nosubmission", "keineabgabe")  # an older worksheet also says so of students who have files


@dataclass(frozen=True)
class Pairing:
    """One row of the results: a student, a submission, or both."""

    student: Student | None
    submission: Submission | None
    remarks: tuple[str, ...] = ()  # for the teacher
    doubts: tuple[str, ...] = ()  # why its mark is to be held
    group: tuple[Student, ...] = ()  # all its members, if a group handed it in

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


def pair_up(submissions: Sequence[Submission], roster: Roster | None) -> list[Pairing]:
    """The roster's students in its order, and then the submissions that match nobody."""
    if roster is None:
        return [Pairing(None, submission) for submission in submissions]
    theirs: dict[Student, list[Submission]] = {student: [] for student in roster.students}
    groups: dict[Student, tuple[Student, ...]] = {}
    strangers, unclaimed = [], []
    for submission in submissions:
        members = _members(submission, roster)
        students = members or _authors(submission, roster)
        groups |= dict.fromkeys(members, tuple(members))
        if members or len(students) == 1:
            for student in students:
                theirs[student].append(submission)
        else:
            strangers.append(Pairing(None, submission, (_why_unmatched(students),)))
            if _could_be_anybodys(submission, roster):
                unclaimed.append((submission.name, set(students)))
    handed_in = {student.status[0] for student, found in theirs.items() if found and student.status}
    pairings = []
    for student, found in theirs.items():
        if found:
            pairings.append(_with_work(student, found, groups.get(student, ())))
        else:
            maybe_theirs = [name for name, students in unclaimed if not students or student in students]
            pairings.append(Pairing(student, None, doubts=_on_absence(student, handed_in, maybe_theirs)))
    return pairings + strangers


def words_of(name: str) -> set[str]:
    """Of "hw3_张三20260011" they are hw3, 张三20260011 and 20260011."""
    text = unicodedata.normalize("NFKC", name)
    words = [*re.split(r"[\W_]+", text), *re.split(r"[\s_]+", text), *re.findall(r"\d{4,}", text)]
    return set(map(comparable, words)) - {""}


def _members(submission: Submission, roster: Roster) -> list[Student]:
    """Of the Moodle group that a folder is named after. Its number is then the group's, and nobody's own."""

    def as_in_a_file_name(name: str) -> list[str]:
        return re.sub(r"""[&<>"`|':\\/]""", "", unicodedata.normalize("NFC", name)).replace("_", " ").split()

    names = [as_in_a_file_name(each.student) for each in submission.uploads if each.system == "moodle"]
    return [
        student for student in roster.students if student.group and as_in_a_file_name(student.group) in names
    ]


def _authors(submission: Submission, roster: Roster) -> list[Student]:
    """Those who fit the surest sign that anyone fits. The weaker signs only tell them apart."""
    upload = submission.uploads[0] if submission.uploads else None
    if upload and upload.system == roster.system:
        return [each for each in roster.students if each.id == upload.id and _bears_the_name(upload, each)]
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


def _bears_the_name(upload: Upload, student: Student) -> bool:
    """A group's number, or one from another Moodle assignment, may be some participant's too."""
    if upload.system != "moodle":
        return True
    return any(word in plain(upload.student) for word in words_of(" ".join([student.name, *student.row[:1]])))


def _could_be_anybodys(submission: Submission, roster: Roster) -> bool:
    """Not if Canvas says whose it is, or if it is a stray file such as index.html."""
    if submission.uploads and submission.uploads[0].system == roster.system == "canvas":
        return False
    return any(re.search(r"\.(py|ipynb|zip|rar|7z)\b", entry.path.lower()) for entry in submission.entries)


def _with_work(student: Student, found: Sequence[Submission], group: tuple[Student, ...]) -> Pairing:
    remarks, doubts = [], []
    uploads = tuple(upload for each in found for upload in each.uploads)
    if len(found) > 1:
        remarks.append(f"{' and '.join(each.name for each in found)} were taken as one submission.")
    if len({upload.id for upload in uploads}) > 1:
        doubts.append("Submissions under several ids match this student.")
    if _has_a_draft(student):
        doubts.append(f'The worksheet says "{student.status[0]}".')
    entries = tuple(entry for each in found for entry in each.entries)
    return Pairing(student, Submission(found[0].name, entries, uploads), tuple(remarks), tuple(doubts), group)


def _has_a_draft(student: Student) -> bool:
    """Only that status has brackets: "Draft (not submitted)", "草稿（未提交）"."""
    return bool(student.status and re.search(r"[(（]|^Draft", student.status[0]))


def _on_absence(student: Student, handed_in: Collection[str], unclaimed: Sequence[str]) -> tuple[str, ...]:
    """Why a student without files may not deserve 0. `handed_in` has the statuses of those with files."""
    doubts = []
    state = "".join(student.status[:1])
    is_like_those_with_files = state in handed_in and plain(state) not in _NOTHING
    if plain(state).startswith(_HANDED_IN) or is_like_those_with_files or _has_a_draft(student):
        doubts.append(f'The worksheet says "{state}", but the download has nothing of theirs.')
    if student.extension:
        doubts.append(f'Nothing is in the download, but the worksheet says "{student.extension}".')
    if unclaimed:
        doubts.append(f"Nothing matches them, but {some(unclaimed)} could be theirs.")
    return tuple(doubts)
