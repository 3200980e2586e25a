"""The backup folder: copies of the files, and a journal that says what each file was like."""

import contextlib
import json
import os
import shutil
import stat
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from tracer.errors import TracerError
from tracer.running.backups.scan import File, Scan

MAX_BYTES = 8 * 2**30
MAX_DATASET_BYTES = 2**30
MAX_DATASET_SECONDS = 1.5
_MAX_PACKED_BYTES = 2**16  # smaller files of a dataset share one copy, since making a file takes long
_PACK = "small-files"

# What the journal can say of a path: the program wrote to it through Python; another program had it open for
# writing; it is the tracer's own output; it is the command of a child process; its scan was cut.
Note = Literal["written", "busy", "output", "started", "cut"]


class Original(NamedTuple):
    """A file as it was before the run."""

    path: str
    size: int
    modified: int  # in nanoseconds, as is `changed`
    changed: int
    mode: int
    owner: tuple[int, int]
    link: str | None = None  # where it points, if it is a symbolic link
    copy: str | None = None  # a name in the backup folder
    offset: int | None = None  # where it starts in a copy that it shares

    def has_size_and_time(self, status: os.stat_result) -> bool:
        return (status.st_size, status.st_mtime_ns) == (self.size, self.modified)


class Journal(NamedTuple):
    originals: dict[str, Original]
    notes: dict[Note, set[str]]
    start: int  # in nanoseconds, by the file system's clock
    end: int  # when the run was last known to be alive


class Backup:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._journal = folder / "journal"
        self._project = os.path.join(folder.parent, "")  # paths are kept relative to it, as it may be moved

    def exists(self) -> bool:
        return self._journal.exists()

    def create(self, scanned: Scan) -> None:
        """The journal comes last, so a backup that has one is complete."""
        (self.folder / ".gitignore").write_text("*\n")
        originals = [*self._copy_outputs(scanned.files), *self._copy_datasets(scanned.files)]
        draft = self.folder / "draft"
        draft.write_bytes(self._line("originals", originals))
        draft.replace(self._journal)
        if not scanned.is_complete:
            self.note("cut", self._project)

    def add(self, path: str, status: os.stat_result) -> Original:
        """Copy one more file, while the program runs."""
        original = self._copy(_original(path, status))
        self._append(self._line("originals", [original]))
        return original

    def note(self, note: Note, *paths: str) -> None:
        self._append(self._line(note, [(path,) for path in paths]))

    def mark_alive(self) -> None:
        with contextlib.suppress(OSError):
            os.utime(self._journal)

    def read(self) -> Journal:
        originals: dict[str, Original] = {}
        notes: dict[Note, set[str]] = {
            note: set() for note in ("written", "busy", "output", "started", "cut")
        }
        for line in filter(None, self._journal.read_bytes().split(b"\n")):
            try:
                kind, rows = json.loads(line)
            except ValueError:  # it was cut short, so the file that it is about was not touched
                continue
            for name, *fields in rows:
                path = os.path.join(self._project, name)
                if kind != "originals":
                    notes[kind].add(path)
                elif path not in originals or originals[path].copy is None:
                    originals[path] = Original(path, *fields)
        start = (self.folder / ".gitignore").stat().st_mtime_ns
        return Journal(originals, notes, start, self._journal.stat().st_mtime_ns)

    def blocks(self, original: Original, size: int) -> Iterator[bytes]:
        """The content of its copy."""
        with open(self.folder / (original.copy or ""), "rb") as copy:
            copy.seek(original.offset or 0)
            for start in range(0, original.size, size):
                yield copy.read(min(size, original.size - start))

    def delete(self, but: Path) -> None:
        self._journal.unlink(missing_ok=True)
        for file in set(self.folder.iterdir()) - {but}:
            file.unlink()

    def _copy_outputs(self, files: list[File]) -> Iterator[Original]:
        room = MAX_BYTES
        for file in files:
            if not file.is_dataset:
                original = _original(file.path, file.status)
                if original.size <= room and os.access(file.path, os.R_OK):
                    original, room = self._copy(original), room - original.size
                yield original

    def _copy_datasets(self, files: list[File]) -> Iterator[Original]:
        """As many as fit. The run needs none of these copies, as the program seldom writes there."""
        room = min(MAX_DATASET_BYTES, shutil.disk_usage(self.folder).free // 2)
        deadline = time.monotonic() + MAX_DATASET_SECONDS
        with open(self.folder / _PACK, "wb", buffering=0) as pack:
            for file in (file for file in files if file.is_dataset):
                original = _original(file.path, file.status)
                if original.link is None and original.size <= room and time.monotonic() < deadline:
                    room -= original.size
                    with contextlib.suppress(OSError, TracerError):
                        if original.size > _MAX_PACKED_BYTES:
                            original = self._copy(original)
                        else:
                            with open(file.path, "rb", buffering=0) as source:
                                offset, written = pack.tell(), pack.write(source.read(original.size))
                            if written == original.size:
                                original = original._replace(copy=_PACK, offset=offset)
                yield original

    def _copy(self, original: Original) -> Original:
        if original.link is not None:
            return original
        # The last part keeps the program's own search for `*.pt` from finding it.
        copy = self.folder / f"{os.path.basename(original.path)[-50:]}.{os.urandom(6).hex()}"
        try:
            shutil.copyfile(original.path, copy)
            return original._replace(copy=copy.name, size=copy.stat().st_size)
        except OSError as error:
            if not os.path.lexists(original.path):  # another program has just removed it
                return original
            raise TracerError(
                f"cannot back up {original.path.removeprefix(self._project)}: {error.strerror}. "
                "The short run is stopped before it touches that file. Make room for a copy, or move it away."
            ) from None

    def _line(self, kind: str, rows: Iterable[tuple[object, ...]]) -> bytes:
        relative = [(str(path).removeprefix(self._project), *rest) for path, *rest in rows]
        return b"\n" + json.dumps([kind, relative]).encode()

    def _append(self, line: bytes) -> None:
        with self._journal.open("ab") as journal:  # in a finalizer at exit, the builtin `open` is gone
            journal.write(line)


def _original(path: str, status: os.stat_result) -> Original:
    link = os.readlink(path) if stat.S_ISLNK(status.st_mode) else None
    times, owner = (status.st_mtime_ns, status.st_ctime_ns), (status.st_uid, status.st_gid)
    return Original(path, status.st_size, *times, stat.S_IMODE(status.st_mode), owner, link)
