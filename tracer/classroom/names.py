"""Names of students and exercises, as they are compared, listed and written on disk."""

import os
import re
import unicodedata
from collections.abc import Iterable, Sequence

_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)


def some(names: Sequence[str], most: int = 5, between: str = ", ") -> str:
    """The first few, and how many follow."""
    listed = between.join(names[:most])
    return f"{listed} and {len(names) - most} more" if len(names) > most else listed


def plain(text: str) -> str:
    """Only the letters and digits, without case or accents: how names and headings are compared."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text).casefold()))


def comparable(text: str) -> str:
    """As `plain`, for an id: a spreadsheet may have dropped its leading zeros."""
    return plain(text).lstrip("0") or plain(text)


def distinct_file_names(stems: Iterable[str], ending: str = "") -> list[str]:
    """One for each stem, that every system accepts and tells apart."""
    names: dict[str, str] = {}
    for stem in stems:
        stem = f"_{stem}" if _WINDOWS_DEVICE.fullmatch(stem) else stem
        name, copy = f"{stem}{ending}", 1
        while file_key(name) in names:
            copy += 1
            name = f"{stem} ({copy}){ending}"
        names[file_key(name)] = name
    return list(names.values())


def on_disk(name: str) -> str:
    """The name of a file as UTF-8, which also works under a locale that lacks its letters."""
    return os.fsdecode(name.encode("utf-8", "replace"))


def file_key(name: str) -> str:
    """Equal for names that Windows or macOS takes for one file."""
    return unicodedata.normalize("NFC", name).casefold()
