"""In the program's process: back up a file that the scan left out, just before Python changes it."""

import contextlib
import functools
import os
import stat
import sys
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

from tracer.errors import TracerError
from tracer.running.backups.scan import checkpoints_at
from tracer.running.backups.store import MAX_BYTES, Backup
from tracer.running.recording import Stopped

_SAVE = "tracer.save"
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_TRUNC
# Each audit event, with the places of the arguments that name a file.
_WRITES = {
    "open": [0], "os.truncate": [0], "os.chmod": [0], "os.utime": [0], "os.link": [0], "sqlite3.connect": [0],
    "_winapi.CopyFile2": [1], _SAVE: [0],
}  # fmt: skip
_REMOVALS = {"os.remove": [0], "os.rename": [0, 1], "shutil.rmtree": [0]}
_STARTS = {"subprocess.Popen", "os.system", "os.posix_spawn", "os.spawn", "os.exec"}
_EVENTS = {*_WRITES, *_REMOVALS, *_STARTS, "os.mkdir"}
_NOT_FILES = ("/proc/", "/sys/")
_MAX_COMMAND = 4000  # characters
_NO_FOLDER = -1  # as `dir_fd`. `rmtree` gives one, but has its own event


def audit_saves(backend: ModuleType) -> None:
    """Give `torch.save` an audit event. PyTorch opens a named file in native code, which raises none."""
    save: Callable[..., Any] = backend.save

    @functools.wraps(save)
    def audited_save(obj: object, f: Any, *args: Any, **kwargs: Any) -> Any:
        sys.audit(_SAVE, f)
        return save(obj, f, *args, **kwargs)

    vars(backend)["save"] = vars(backend.serialization)["save"] = audited_save


class Auditor:
    def __init__(self, backup: Backup) -> None:
        self._backup, self._journal = backup, backup.read()
        self._own_files = os.path.join(backup.folder, "")
        self._handled: set[str] = set()
        self._folders: set[str] = set()
        self._room = MAX_BYTES
        self._stream = sys.stderr

    def install(self) -> None:
        events, writing = _EVENTS, _WRITING  # the hook outlives this module's names

        def hook(event: str, arguments: tuple[Any, ...]) -> None:
            if event in events and (event != "open" or arguments[2] & writing):
                self._before(event, arguments)

        sys.addaudithook(hook)

    def _before(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in _STARTS:
            self._backup.note("started", repr(arguments[:2])[:_MAX_COMMAND])
        elif event == "os.mkdir":
            for folder in _paths(arguments, [0]):
                self._back_up_checkpoints(os.path.realpath(folder))
        elif event in _WRITES:
            for path in map(os.path.realpath, _paths(arguments, _WRITES[event])):
                if not path.startswith((self._own_files, *_NOT_FILES)):
                    self._back_up_checkpoints(os.path.dirname(path))
                    self._before_change(path)
        elif event != "os.remove" or arguments[1] == _NO_FOLDER:
            for name in _paths(arguments, _REMOVALS[event]):
                for path in _tree(name):
                    if path.startswith(self._own_files):
                        raise PermissionError(f"a short run may not remove its backup, {self._backup.folder}")
                    self._before_change(path)
            if event == "os.rename":
                self._note_renamed(*map(os.path.realpath, _paths(arguments, [0, 1])))

    def _note_renamed(self, old: str, new: str) -> None:
        """Under their new names, the files of a folder are new ones, though their times stay."""
        self._handled.update(new + path.removeprefix(old) for path in _tree(old))

    def _before_change(self, path: str) -> None:
        if path not in self._handled and "__pycache__" not in path:
            if self._back_up(path):
                self._backup.note("written", path)
            self._handled.add(path)

    def _back_up_checkpoints(self, folder: str) -> None:
        """Those that the scan did not reach. Native code may write there next, as in `save_pretrained`."""
        if folder not in self._folders:
            with contextlib.suppress(OSError):
                unseen = set(checkpoints_at(folder)) - self._journal.originals.keys() - self._handled
                for path in sorted(unseen, key=os.path.getmtime, reverse=True):
                    if (size := os.path.getsize(path)) <= self._room and os.access(path, os.R_OK):
                        self._room -= size
                        self._back_up(path)
            self._folders.add(folder)

    def _back_up(self, path: str) -> bool:
        """Gives False for a file that did not exist before the run."""
        original = self._journal.originals.get(path)
        if original and (original.copy or original.link):
            return True
        try:
            status = os.lstat(path)
        except OSError:
            return original is not None
        if original is None:
            is_new = status.st_ctime_ns >= self._journal.start  # an unpacked file has only its old `st_mtime`
            if is_new or not (stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode)):
                return False
        elif not original.has_size_and_time(status):  # native code has changed it, so it is too late to copy
            return True
        try:
            self._journal.originals[path] = self._backup.add(path, status)
        except (TracerError, OSError) as failure:
            print(f"tracer: {failure}", file=self._stream, flush=True)
            raise Stopped("the program was stopped, as a file could not be backed up", 2) from None
        return True


def _paths(arguments: tuple[Any, ...], places: list[int]) -> list[str]:
    """The paths among these arguments. A file that is open already was handled when it was opened."""
    return [os.fsdecode(arguments[i]) for i in places if isinstance(arguments[i], str | bytes | os.PathLike)]


def _tree(name: str) -> Iterator[str]:
    """A file, a link, or all of those in a folder."""
    if os.path.islink(name):
        folder, link = os.path.split(name)
        yield os.path.join(os.path.realpath(folder), link)
        return
    yield (top := os.path.realpath(name))
    for folder, folders, files in os.walk(top):
        yield from (os.path.join(folder, each) for each in (*folders, *files))
