"""Output files are replaced whole or not at all."""

import contextlib
import errno
import os
from pathlib import Path

from tracer.errors import TracerError


def check_writable(path: str | os.PathLike[str]) -> None:
    """Refuse a hopeless path early, before a long program has run for nothing."""
    file = Path(path)
    try:
        file.lstat()
    except OSError as error:
        if error.errno == errno.ENAMETOOLONG:
            raise TracerError(f"cannot write {str(file)[:60]}…: the name is too long.") from None
    if os.path.isdir(file):
        raise TracerError(f"cannot write {file}: it is a folder. Name a file inside it.")
    if not os.path.isdir(file.parent):
        raise TracerError(f"cannot write {file}: there is no folder {file.parent}. Create it first.")
    if not os.access(file.parent, os.W_OK):
        raise TracerError(f"cannot write {file}: the folder {file.parent} is read-only. Choose another.")


def write_whole(path: str | os.PathLike[str], content: str | bytes) -> None:
    check_writable(path)
    file = Path(os.path.realpath(path))
    # backslashreplace: a name may hold a lone surrogate, which UTF-8 cannot.
    data = content.encode("utf-8", "backslashreplace") if isinstance(content, str) else content
    draft = file.with_name(f".tracer-{os.urandom(6).hex()}.tmp")
    try:
        draft.write_bytes(data)
        draft.replace(file)
    except OSError as error:
        raise TracerError(f"cannot write {os.fspath(path)}: {error.strerror}.") from error
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()
