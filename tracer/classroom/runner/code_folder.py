"""A submission's files on disk, as they were handed in, for one job after another."""

import contextlib
import os
from collections.abc import Iterator, Mapping
from pathlib import Path


class CodeFolder:
    """The code of one exercise may write beside itself, but must not write the answer to another.

    So a folder that a job has changed is left behind. An unchanged one moves on, which saves writing it anew.
    """

    def __init__(self, files: Mapping[str, str], between_jobs: Path) -> None:
        self._files, self._between_jobs = files, between_jobs

    @contextlib.contextmanager
    def placed_at(self, place: Path) -> Iterator[None]:
        if self._between_jobs.exists():
            self._between_jobs.rename(place)
        else:
            place.mkdir()
            for name, source in self._files.items():
                (place / name).write_bytes(source.encode("utf-8", "replace"))
                os.utime(place / name, (0, 0))  # so that a write shows, however coarse the clock
        before = _dates(place)
        yield
        with contextlib.suppress(OSError):
            if _dates(place) == before:
                place.rename(self._between_jobs)


def _dates(folder: Path) -> dict[str, tuple[int, int]]:
    with os.scandir(folder) as entries:
        return {entry.name: (entry.stat().st_mtime_ns, entry.stat().st_ctime_ns) for entry in entries}
