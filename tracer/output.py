"""Our output: files are replaced whole or not at all, and text starts on a line of its own."""

import contextlib
import errno
import os
import sys
from pathlib import Path
from typing import TextIO

from tracer.errors import TracerError

left_mid_line: list[TextIO] = []  # the streams on which the program left a line unfinished


def finish_line(stream: TextIO) -> None:
    """Before we write there. Output that is only the program's stays as it is."""
    if stream in left_mid_line:
        left_mid_line.remove(stream)
        with contextlib.suppress(OSError):
            print(file=stream, flush=True)


def is_closed_pipe(error: BaseException | None) -> bool:
    """Whether a write failed because its reader, such as `| head`, has had enough."""
    if sys.platform == "win32" and isinstance(error, OSError) and error.errno == errno.EINVAL:
        return error.filename is None
    return isinstance(error, BrokenPipeError)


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
