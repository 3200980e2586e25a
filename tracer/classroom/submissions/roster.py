"""Who is in the class: Canvas's gradebook export, Moodle's grading worksheet, or a plain list."""

import functools
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from tracer.classroom.names import plain
from tracer.classroom.tables import Row, count_headings, read_table
from tracer.errors import TracerError

System = Literal["canvas", "moodle", "list"]

# Headings, as `plain` leaves them. Of several in one table, the one that is named first here counts.
_IDS = ("id", "studentid", "学号", "studentnumber", "studentno", "idnumber", "sid", "userid")
_LOGINS = ("sisuserid", "sisloginid", "netid", "username", "login", "email", "emailaddress", "邮箱")
_NAMES = ("name", "fullname", "studentname", "student", "姓名")
_GIVEN_NAMES = ("firstname", "givenname")
_FAMILY_NAMES = ("lastname", "surname", "familyname")
_HEADINGS = _IDS + _LOGINS + _NAMES + _GIVEN_NAMES + _FAMILY_NAMES
_GROUPS = ("group", "gruppe", "groupe", "grupo", "小组")  # Moodle's, where groups hand in

_PARTICIPANT = re.compile(r"(\D{3,}?)\s*(\d+)")  # "Participant 17", in the teacher's language
_NUMBER = re.compile(r"\d+([.,]\d+)?")
_ROUNDED = re.compile(r"\d([.,]\d+)?E\+\d+", re.IGNORECASE)
_LONG_NUMBER = re.compile(r"\A\S*\d{4}\S*\Z")
_MOODLE_COLUMNS = 7
_ADVICE = "Give it a first line with the headings id and name."


@dataclass(frozen=True)
class Student:
    id: str
    name: str
    aliases: tuple[str, ...] = ()  # logins, addresses and other numbers, which a folder may be named after
    row: Row = ()
    # From Moodle's worksheet, in its language:
    status: tuple[str, ...] = ()  # such as ("Submitted for grading", "2 hours late", "Graded")
    group: str = ""

    @property
    def ids(self) -> list[str]:
        """All that stand for this student, with the logins in addresses."""
        return [self.id, *self.aliases, *(alias.partition("@")[0] for alias in self.aliases)]

    @property
    def late(self) -> str:
        """The span of time in the status."""
        second = "".join(self.status[1:2])
        return second if re.search(r"\d", second) and second != self.extension else ""

    @property
    def extension(self) -> str:
        """The part of the status that has a year."""
        return next((part for part in self.status[1:] if re.search(r"\d{4}", part)), "")


@dataclass(frozen=True)
class Roster:
    system: System
    heading: Row
    students: tuple[Student, ...]
    points_possible: Row = ()  # Canvas's row of that name

    def column(self, *headings: str) -> int | None:
        return _column(self.heading, headings)

    def find(self, id_: str) -> Student | None:
        return self._by_id.get(id_)

    @functools.cached_property
    def _by_id(self) -> dict[str, Student]:
        return {student.id: student for student in self.students}


def read_roster(file: Path) -> Roster:
    rows = read_table(file, _HEADINGS)
    try:
        return _roster(rows)
    except ValueError as error:
        raise TracerError(f"cannot use {file} as a roster: {error}") from None


def maximum_column(rows: Sequence[Row]) -> int | None:
    """In Moodle's worksheet, in any language: the last column that has one number for everybody."""
    for index in reversed(range(len(rows[0]))):
        if len({row[index] for row in rows}) == 1 and _NUMBER.fullmatch(rows[0][index]):
            return index
    return None


def _roster(rows: list[Row]) -> Roster:
    if not rows:
        raise ValueError("it is empty.")
    start = _first_row(rows)
    heading, body = rows[start], [row for row in rows[start + 1 :] if row != rows[start]]
    if participants := _participants(heading, body):
        return Roster("moodle", heading, _checked(participants))
    points = next((row for row in body if "pointspossible" in map(plain, row)), ())
    if _column(heading, ["id"]) is not None and (points or _column(heading, ["sisloginid"]) is not None):
        students = [_student(heading, row) for row in body if _cell(heading, row, ["id"])]
        return Roster("canvas", heading, _checked(students), points)
    if _column(heading, _IDS + _LOGINS) is None:
        heading, body = _find_ids(heading, body)
    return Roster("list", heading, _checked(_student(heading, row) for row in body))


def _first_row(rows: Sequence[Row]) -> int:
    """A title may stand above the table."""
    counts = [count_headings(row, _HEADINGS) for row in rows]
    if max(counts):
        return counts.index(max(counts))
    return next((index for index, row in enumerate(rows) if sum(map(bool, row)) > 1), 0)


def _participants(heading: Row, body: Sequence[Row]) -> list[Student]:
    """Nobody, unless this is Moodle's worksheet. If it is not in English, it is known by its shape."""
    index = _column(heading, ["identifier"]) or 0
    matches = {row: match for row in body if (match := _PARTICIPANT.fullmatch(row[index]))}
    words = {match[1] for match in matches.values()}
    is_wide = len(heading) >= _MOODLE_COLUMNS and len(matches) == len(body)
    if words != {"Participant"} and not (is_wide and len(words) == 1 and maximum_column(body) is not None):
        return []
    students = []
    for row, match in matches.items():
        name = _name(heading, row) or ("" if _column(heading, ["status"]) == 1 else "".join(row[1:2]))
        addresses = [cell for cell in row if re.fullmatch(r"\S+@\S+", cell)]
        aliases = tuple(dict.fromkeys([*_aliases(heading, row), *addresses]))
        status, group = _status(heading, row), _cell(heading, row, _GROUPS)
        students.append(Student(match[2], name or row[index], aliases, row, status, group))
    return students


def _status(heading: Row, row: Row) -> tuple[str, ...]:
    """Moodle joins its parts with dashes."""
    status = _cell(heading, row, ["status", "状态"]) or next((cell for cell in row[2:] if " - " in cell), "")
    return tuple(filter(None, re.split(" [-–—] ", status)))


def _find_ids(first: Row, body: list[Row]) -> tuple[Row, list[Row]]:
    """Where no heading says so, the ids are the one column of long numbers, or else the names."""
    has_heading = count_headings(first, _HEADINGS) > 0
    columns = zip(*(body or [first]), strict=True)
    numbers = [i for i, cells in enumerate(columns) if all(_LONG_NUMBER.search(_id(c)) for c in cells)]
    if has_heading:
        return tuple("id" if [index] == numbers else title for index, title in enumerate(first)), body
    if len(first) == 1:
        is_heading = numbers and not re.search(r"\d", first[0])
        return ("id",), body if is_heading else [first, *body]
    if len(first) == 2 and len(numbers) == 1:
        return ("id", "name") if numbers == [0] else ("name", "id"), [first, *body]
    raise ValueError(f"it does not say which column has the students' ids. {_ADVICE}")


def _student(heading: Row, row: Row) -> Student:
    name = _name(heading, row)
    id_ = name if _column(heading, _IDS + _LOGINS) is None else _id(_cell(heading, row, _IDS + _LOGINS))
    if not plain(id_):
        raise ValueError(f"the row {', '.join(filter(None, row))!r} has no id. Give it one, or delete it.")
    return Student(id_, name or id_, _aliases(heading, row), row)


def _name(heading: Row, row: Row) -> str:
    parts = _cell(heading, row, _GIVEN_NAMES), _cell(heading, row, _FAMILY_NAMES)
    return " ".join((_cell(heading, row, _NAMES) or " ".join(parts)).split())


def _id(cell: str) -> str:
    """Without what a spreadsheet does to a number: ="007", '007, 7.00 and 20,260,011."""
    text = unicodedata.normalize("NFKC", cell)
    if _ROUNDED.fullmatch(text):
        raise ValueError(
            f"a spreadsheet has rounded an id to {text}. Format that column as text, and save it again."
        )
    text = re.sub(r"""\A(?:="(.*)"|'(.*)|([\d., ]+)[.,]00?)\Z""", r"\1\2\3", text)
    return re.sub(r"\D", "", text) if re.fullmatch(r"\d{1,3}([., ]\d{3})+", text) else text


def _aliases(heading: Row, row: Row) -> tuple[str, ...]:
    return tuple(
        cell for title, cell in zip(heading, row, strict=True) if cell and plain(title) in _IDS + _LOGINS
    )


def _checked(students: Iterable[Student]) -> tuple[Student, ...]:
    """A student who is listed twice, as for two sections, counts once."""
    by_id: dict[str, Student] = {}
    for student in students:
        first = by_id.setdefault(student.id.casefold(), student)
        if first.name != student.name:
            raise ValueError(f"{first.name} and {student.name} both have the id {student.id}.")
    if not by_id:
        raise ValueError("it lists no student.")
    return tuple(by_id.values())


def _column(heading: Row, wanted: Sequence[str]) -> int | None:
    titles = list(map(plain, heading))
    return next((titles.index(title) for title in wanted if title in titles), None)


def _cell(heading: Row, row: Row, wanted: Sequence[str]) -> str:
    index = _column(heading, wanted)
    return "" if index is None else row[index]
