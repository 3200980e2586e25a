"""Back up, let the program run, and restore. Short runs in one folder share a backup, as torchrun's do."""

import contextlib
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from filelock import FileLock, Timeout

from tracer.errors import TracerError
from tracer.running.backups import VERSIONS_FOLDER, backup_folder
from tracer.running.backups.restore import Restoration
from tracer.running.backups.scan import scan, written_by_others
from tracer.running.backups.store import Backup, Original

_LOCK = "lock"
_RUN = ".run"  # each run holds the lock of such a file while it lives


def protect(program: Path, arguments: Sequence[str], output: str | None, run: Callable[[Backup], int]) -> int:
    """Gives the exit status of `run`. `output` is the tracer's own, which may be replaced."""
    backup = Backup(backup_folder())
    alive = FileLock(backup.folder / f"{os.urandom(6).hex()}{_RUN}")
    try:
        with _locked(backup):
            is_first = not _is_in_use(backup)
            if is_first:
                _restore(backup, was_killed=True)
                backup.create(scan(program, arguments))
            originals = backup.read().originals
            if is_first:
                backup.note("busy", *written_by_others() & originals.keys())
            backup.note("output", *_outputs(originals, output))
            alive.acquire()
    except OSError as error:
        raise TracerError(
            f"cannot make a backup in {backup.folder}: {error.strerror}. The short run was not started."
        ) from None
    try:
        return run(backup)
    finally:
        with _locked(backup):
            alive.release()
            if not backup.exists():
                _say(f"the backup in {backup.folder} was removed during the run, so NO FILE WAS RESTORED.")
            elif _is_in_use(backup):
                _say("another short run is going on in this folder. The last to end restores the files.")
            else:
                _restore(backup, was_killed=False)


def recover() -> None:
    """Finish the work of a short run that was killed."""
    backup = Backup(backup_folder())
    with _locked(backup):
        if _is_in_use(backup):
            _say(f"a short run is going on here. Files that this run changes will go to {VERSIONS_FOLDER}.")
        else:
            _restore(backup, was_killed=True)


@contextlib.contextmanager
def _locked(backup: Backup) -> Iterator[None]:
    """Afterwards, the folder is removed unless it holds a complete backup."""
    backup.folder.mkdir(0o700, parents=True, exist_ok=True)
    try:
        with FileLock(lock := backup.folder / _LOCK):
            try:
                yield
            finally:
                if not backup.exists():
                    backup.delete(but=lock)
                    with contextlib.suppress(OSError):  # on Windows, releasing the lock removes it
                        lock.unlink()
    finally:
        with contextlib.suppress(OSError):
            backup.folder.rmdir()


def _is_in_use(backup: Backup) -> bool:
    try:
        for file in backup.folder.glob(f"*{_RUN}"):
            with FileLock(file, timeout=0):
                pass
    except Timeout:
        return True
    return False


def _restore(backup: Backup, was_killed: bool) -> None:
    if backup.exists():
        restoration = Restoration(backup, was_killed)
        restoration.run()
        for line in restoration.report():
            _say(line)
        if restoration.failures:
            raise TracerError(
                f"the copies of those files are in {backup.folder}. Remove the cause and run the tracer here "
                "again, or take the copies and delete that folder."
            )
    backup.delete(but=backup.folder / _LOCK)


def _outputs(originals: dict[str, Original], output: str | None) -> Iterator[str]:
    """The file of `-o`, and those to which the shell sends our own output."""
    if output is not None:
        yield os.path.realpath(output)
    for descriptor in (1, 2):
        with contextlib.suppress(OSError):
            status = os.fstat(descriptor)
            for original in originals.values():
                if original.has_size_and_time(status) and os.path.samestat(os.lstat(original.path), status):
                    yield original.path


def _say(line: str) -> None:
    with contextlib.suppress(OSError):  # the terminal is gone
        print(f"tracer: {line}", file=sys.stderr, flush=True)
