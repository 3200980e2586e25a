"""The folder feedback/, with one text for each student."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from tracer.classroom.grading import reports
from tracer.classroom.grading.mark_tables import StudentRow
from tracer.classroom.grading.record import StudentRecord
from tracer.classroom.names import on_disk
from tracer.classroom.sources import decode_source
from tracer.output import write_whole


def write_feedback(folder: Path, rows: Sequence[StudentRow]) -> tuple[list[str], list[str]]:
    """A file that the teacher edited stays. If the grader's text has changed, that goes into NAME.txt.new.

    Give each student's text, and the names of the files that have a newer text beside them.
    """
    texts, outdated = [], []
    edited = [_edited(folder, row.record) for row in rows]  # all before any is written: names may shift
    for row, name, own in zip(rows, reports.feedback_names([row.grade for row in rows]), edited, strict=True):
        text = reports.feedback(row.grade)
        row.record.feedback_file = name
        write_whole(folder / on_disk(name), text if own is None else own)
        if own is None:
            row.record.feedback_hash = _hash(text.encode())
        elif _hash(text.encode()) != row.record.feedback_hash:
            write_whole(folder / on_disk(f"{name}.new"), text)
            outdated.append(name)
        texts.append(text if own is None else decode_source(own))
    return texts, outdated


def _edited(folder: Path, student: StudentRecord) -> bytes | None:
    file = folder / on_disk(student.feedback_file)
    data = file.read_bytes() if file.is_file() else None
    return None if data is None or _hash(data) == student.feedback_hash else data


def _hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
