"""Reading text as students' editors and archivers write it."""

import re
from pathlib import Path

_DECLARATION = re.compile(r"\A((?:[^\n]*\n)??[ \t]*#[^\n]*?coding[:=][ \t]*)([-\w.]+)")
_WORD = re.compile(rb"(?:[\x80-\xff].?|[A-Za-z])+")


def read_source(path: Path) -> str:
    return decode_source(path.read_bytes())


def sources_in(folder: Path) -> dict[str, str]:
    """The text of its Python files, by name."""
    return {path.name: read_source(path) for path in folder.glob("*.py") if path.is_file()}


def decode_source(data: bytes) -> str:
    """The text of a file, fit to be saved as UTF-8, with its line numbers unchanged."""
    text = _decode(data, ["utf-8-sig", "utf-16", "gb18030", "cp1252"])
    text = re.sub(r"\r*\n|\r", "\n", text).rstrip("\x1a\x00")
    return _DECLARATION.sub(r"\1utf-8", text)


def decode_name(data: bytes) -> str:
    """A file name whose encoding nobody recorded. Chinese Windows writes GBK, and western Windows cp437."""
    return _decode(data, ["gb18030", "cp437"])


def _decode(data: bytes, encodings: list[str]) -> str:
    try:
        return data.decode("utf-8-sig")  # the playground has only UTF-8, and no chardet
    except UnicodeDecodeError:
        import chardet

        # Only the words that tell: a long English program would outweigh its one Chinese comment.
        sample = b" ".join(word for word in _WORD.findall(data) if not word.isascii())
        found = chardet.detect(sample, include_encodings=encodings, no_match_encoding=encodings[-1])
        return data.decode(found["encoding"] or encodings[-1], "replace")
