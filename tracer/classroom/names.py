"""Names of students and exercises, as sentences and file systems can take them."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)


def some(names: Sequence[str], most: int = 5, between: str = ", ") -> str:
    """The first few, and how many follow."""
    listed = between.join(names[:most])
    return f"{listed} and {len(names) - most} more" if len(names) > most else listed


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


def file_key(name: str) -> str:
    """Equal for names that Windows or macOS takes for one file."""
    return unicodedata.normalize("NFC", name).casefold()
