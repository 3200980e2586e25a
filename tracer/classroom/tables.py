"""Reading a table that a teacher saved, as CSV or as an Excel workbook."""

import contextlib
import csv
import io
import re
import unicodedata
import warnings
from collections.abc import Collection, Iterable
from pathlib import Path

from tracer.classroom.names import plain
from tracer.classroom.sources import decode_source
from tracer.errors import TracerError

Row = tuple[str, ...]

_DELIMITERS = "\t;,|"  # a name may hold a comma, so the first two go before it


def read_table(file: Path, headings: Collection[str]) -> list[Row]:
    """The rows that hold anything, all equally long, without the columns that hold nothing.

    `headings` are some that the table may have, as `plain` leaves them. They tell it from a title or a note.
    """
    try:
        data = file.read_bytes()
    except OSError as error:
        raise TracerError(f"cannot read {file}: {error.strerror}.") from None
    try:
        lines = (
            _from_workbook(data, headings) if data.startswith(b"PK\x03\x04") else _from_csv(data, headings)
        )
    except Exception as error:  # openpyxl passes on the errors of zipfile and of its XML parser
        raise TracerError(f"cannot read {file} as a table ({error}). Save it as CSV or .xlsx.") from None
    rows = [[unicodedata.normalize("NFC", cell).strip() for cell in line] for line in lines]
    rows = [row for row in rows if any(row) and not row[0].startswith(("# ", "```"))]
    used = sorted({index for row in rows for index, cell in enumerate(row) if cell})
    return [tuple(row[index] if index < len(row) else "" for index in used) for row in rows]


def count_headings(cells: Iterable[str], headings: Collection[str]) -> int:
    return sum(plain(cell) in headings for cell in cells)


def _from_csv(data: bytes, headings: Collection[str]) -> list[list[str]]:
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise ValueError("it is an old .xls, or has a password")
    text = re.sub(r"\Asep=.\n", "", decode_source(data))
    # The sniffer gets the start of the headings, or of the last row: titles and names would mislead it.
    lines = reversed(text.strip("\n").split("\n"))
    sample = max(lines, key=lambda line: count_headings(re.split(f"[{_DELIMITERS}]", line), headings))[:60]
    sniffer, delimiter = csv.Sniffer(), "\t"
    sniffer.preferred = list(_DELIMITERS)
    with contextlib.suppress(csv.Error):  # there is one column
        delimiter = sniffer.sniff(sample, _DELIMITERS).delimiter
    return list(csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True))


def _from_workbook(data: bytes, headings: Collection[str]) -> list[list[str]]:
    import openpyxl

    with warnings.catch_warnings(action="ignore"):  # of styles that it does not know
        book = openpyxl.load_workbook(io.BytesIO(data), data_only=True)
    sheets = {
        sheet.title: [["" if value is None else str(value) for value in row] for row in sheet.values]
        for sheet in book.worksheets
        if sheet.sheet_state == "visible"
    }
    tables = [title for title, rows in sheets.items() if any(count_headings(row, headings) for row in rows)]
    if len(tables) > 1:
        raise ValueError(f"it could be in the sheet {' or '.join(tables)}; keep one")
    return sheets[tables[0] if tables else book.active.title]
