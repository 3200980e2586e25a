"""What Canvas and Moodle say in the names of the files that they download."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

_MOST_WORKSPACES = 3  # more for each "student", and the number in the names is a section's or a task's
_MOODLE = re.compile(r"(?P<name>.*?)(?:_(?P<id>\d+))?_assignsubmission_[a-z]+_?(?P<file>.*)")
_CANVAS = re.compile(
    r"(?:(?P<name>.*?)_)??(?P<late>(?:LATE|late)_)?(?P<id>[1-9]\d*|anon_[A-Za-z0-9]+)_"
    r"(?:(?P<file_id>[1-9]\d*)_(?P<file>.+)|(?P<page>(?:text|link)\.html))"
)


@dataclass(frozen=True)
class Upload:
    """A file or a folder at the top of a download."""

    system: Literal["canvas", "moodle"]
    key: str  # its whole name
    student: str
    id: str  # Canvas's user id, or Moodle's number of a participant or a group; "" for its default group
    file: str  # what the student called it; "" for Moodle's folders
    file_id: str = ""  # Canvas's; "" for typed text and links
    is_late: bool = False


def uploads_in(keys: Collection[str]) -> dict[str, Upload]:
    """Those of the names that a system wrote. A teacher may have put others beside them."""
    if moodle := [_from_moodle(match) for key in keys if (match := _MOODLE.fullmatch(key))]:
        return {upload.key: upload for upload in moodle}
    matches = [match for key in keys if (match := _CANVAS.fullmatch(key))]
    # Canvas may drop a name that has no Latin letter. If all begin with a number, it is a date: 2026_3_14_ann
    if all(re.match(r"\d+_", match[0]) for match in matches):
        return {}
    canvas = [_from_canvas(match) for match in matches if not (match["name"] or "").isdecimal()]
    if 2 * len(canvas) >= len(keys) and _could_be_from_canvas(canvas):
        return {upload.key: upload for upload in canvas}
    return {}


def _from_moodle(match: re.Match[str]) -> Upload:
    return Upload("moodle", match[0], match["name"], match["id"] or "", match["file"])


def _from_canvas(match: re.Match[str]) -> Upload:
    file, is_late = match["file"] or match["page"], bool(match["late"])
    name = match["name"] or match["id"]
    return Upload("canvas", match[0], name, match["id"], file, match["file_id"] or "", is_late)


def _could_be_from_canvas(uploads: list[Upload]) -> bool:
    """People write such names too: ann_2026_3_work.zip, or hw_3_20260011_ann.zip."""
    students = {(upload.id, upload.student) for upload in uploads}
    if len(students) != len({upload.id for upload in uploads}):
        return False  # one id has two names
    workspaces = [each for each in uploads if each.file.lower().endswith(".zip") or "." not in each.file]
    return len(workspaces) <= max(1, _MOST_WORKSPACES * (len(students) - 1))
