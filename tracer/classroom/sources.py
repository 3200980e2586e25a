"""Reading text as students' editors and archivers write it."""

import codecs
import re
from pathlib import Path

_DECLARATION = re.compile(r"\A((?:[^\n]*\n)??[ \t]*#[^\n]*?coding[:=][ \t]*)([-\w.]+)")


def read_source(path: Path) -> str:
    return decode_source(path.read_bytes())


def sources_in(folder: Path) -> dict[str, str]:
    """The text of its Python files, by name."""
    return {path.name: read_source(path) for path in folder.glob("*.py") if path.is_file()}


def decode_source(data: bytes) -> str:
    """The text of a source file, fit to be saved as UTF-8, with its line numbers unchanged."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        text = data.decode("utf-16", "replace")
    else:
        data = data.removeprefix(codecs.BOM_UTF8)
        # UTF-8 goes first: other encodings are hardly ever valid UTF-8, and declarations go stale.
        declared = _DECLARATION.match(data[:400].decode("latin-1"))
        text = _first_that_fits(
            data, ["utf-8", *([declared[2]] if declared else []), *_older_encodings(data)]
        )
    text = re.sub(r"\r*\n|\r", "\n", text).rstrip("\x1a\x00")
    return _DECLARATION.sub(r"\1utf-8", text)


def decode_name(data: bytes) -> str:
    """A file name whose encoding nobody recorded. Chinese Windows writes GBK, and western Windows cp437."""
    return _first_that_fits(data, ["utf-8", "gbk", "cp437"])


def _older_encodings(data: bytes) -> list[str]:
    """Müller in cp1252 is valid GBK too. But there a character has two high bytes, and here it has one."""
    runs = re.findall(rb"[\x80-\xff]+", data)
    is_western = 2 * sum(len(run) == 1 for run in runs) > len(runs)
    return ["cp1252", "gb18030"] if is_western else ["gb18030", "cp1252"]


def _first_that_fits(data: bytes, encodings: list[str]) -> str:
    for encoding in encodings:
        try:
            return data.decode(encoding)
        except (UnicodeError, LookupError):
            continue
    return data.decode("latin-1")
