"""Find the files that a program may change, and put those that programs usually write first."""

import collections
import contextlib
import glob
import heapq
import itertools
import os
import re
import stat
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from tracer.running.backups import BACKUP_FOLDER, VERSIONS_FOLDER

MAX_FILES = 200_000
_MAX_SECONDS = 3.0
_DATASET_FILES = 200  # with one suffix, below one top folder
_DATASET_BYTES = 100 * 2**20  # in one file that is no checkpoint or log

_CHECKPOINT = re.compile(
    r"\.(pth?|ptl|pt2|ckpt|safetensors|bin|onnx|gguf|pkl|joblib|h5|hdf5|keras|db|sqlite3?|log)$"
    r"|\.pth\.|tfevents",
    re.IGNORECASE,
)
_DATASET_FOLDER = re.compile(r"data(sets?)?", re.IGNORECASE)
# Other programs keep their own state in these, and restoring part of it would damage it.
_SKIPPED = {
    ".git", ".hg", ".svn", ".jj", ".idea", ".vscode", ".vs", ".ipynb_checkpoints", ".DS_Store", "__pycache__",
    ".mypy_cache", ".ruff_cache", "node_modules", BACKUP_FOLDER, VERSIONS_FOLDER,
}  # fmt: skip
_ENVIRONMENT_MARKS = {"pyvenv.cfg", "conda-meta"}


class File(NamedTuple):
    path: str  # no folder in it is a link
    status: os.stat_result  # of a link, its own
    is_dataset: bool


class Scan(NamedTuple):
    files: list[File]
    is_complete: bool


def scan(program: Path, arguments: Sequence[str]) -> Scan:
    """The current folder, the program's own, and the checkpoints at paths that the program names."""
    text = program.read_bytes().decode(errors="replace") if program.is_file() else ""
    roots = list(dict.fromkeys(map(os.path.realpath, (os.curdir, str(program.parent)))))
    walk = _Walk(roots, set(re.findall(r"[\w-]+", " ".join([text, *arguments]))))
    found = dict(walk.files())
    named = {*re.findall(r"""(?<=["'])[^"'\n]*[/\\][^"'\n]*(?<!\\)(?=\\?["'])""", text)}
    named |= {argument.rpartition("=")[2] for argument in arguments}
    for root, name in itertools.product(roots, named):
        with contextlib.suppress(OSError, ValueError):  # most strings are no path
            for path in checkpoints_at(os.path.join(root, os.path.expanduser(name))):
                found.setdefault(path, (os.lstat(path), ""))
    return Scan(_ordered(found), walk.is_complete)


def checkpoints_at(path: str) -> list[str]:
    """The file itself, or those directly in the folder. A library's download cache has none."""
    real = os.path.realpath(path)
    if ".cache" in Path(real).parts or _is_shared(real):
        return []
    folder, own_name = (real, "") if os.path.isdir(real) else os.path.split(real)
    found = list(filter(_CHECKPOINT.search, [own_name] if own_name else os.listdir(folder)))
    paths = [os.path.realpath(os.path.join(folder, name)) for name in found if len(found) < _DATASET_FILES]
    return list(filter(os.path.isfile, paths))


def written_by_others() -> set[str]:
    """The files that a process has open only for writing, as `tee` has its log. Only Linux tells."""
    paths = set()
    for descriptor in glob.glob("/proc/[0-9]*/fd/*"):
        with contextlib.suppress(OSError):
            if not os.lstat(descriptor).st_mode & stat.S_IRUSR:
                paths.add(os.readlink(descriptor))
    return paths


def _is_shared(folder: str) -> bool:
    """Whether most of what is in the folder belongs to other programs."""
    shared = (os.path.expanduser("~"), "/tmp")
    return any(Path(os.path.realpath(each)).is_relative_to(folder) for each in shared)


class _Walk:
    """Shallow folders come first, and datasets last. `words` are those of the program and its arguments."""

    def __init__(self, roots: list[str], words: set[str]) -> None:
        self.is_complete = True
        self._roots, self._words = roots, words
        self._pending = [(False, 0, root, root) for root in roots]
        self._seen = set(roots)
        self._deadline = time.monotonic() + _MAX_SECONDS

    def files(self) -> Iterator[tuple[str, tuple[os.stat_result, str | None]]]:
        """Each with its top folder, or with None if it is in a folder named like a dataset."""
        count = 0
        while self._pending:
            is_dataset, depth, folder, top = heapq.heappop(self._pending)
            for entry in self._entries(folder):
                count += 1
                if count > MAX_FILES or time.monotonic() > self._deadline:
                    self.is_complete = False
                    return
                with contextlib.suppress(OSError):  # it is gone, or not ours to see
                    if entry.is_dir():
                        is_inside = is_dataset or _DATASET_FOLDER.fullmatch(entry.name) is not None
                        self._add(entry.path, is_inside, depth + 1, top if depth else entry.path)
                    if entry.is_symlink() or entry.is_file():
                        yield entry.path, (os.lstat(entry.path), None if is_dataset else top)
                    if entry.is_symlink() and entry.is_file():
                        yield os.path.realpath(entry.path), (os.stat(entry.path), None if is_dataset else top)

    def _add(self, folder: str, is_dataset: bool, depth: int, top: str) -> None:
        real = os.path.realpath(folder) if os.path.islink(folder) else folder
        if real not in self._seen and not any(
            root.startswith(os.path.join(real, "")) for root in self._roots
        ):
            self._seen.add(real)
            heapq.heappush(self._pending, (is_dataset, depth, real, top))

    def _entries(self, folder: str) -> Iterable[os.DirEntry[str]]:
        try:
            with os.scandir(folder) as listing:
                entries = list(itertools.islice(listing, MAX_FILES + 1))
        except OSError:
            return []
        if folder in self._roots:
            if _is_shared(folder):
                entries = [e for e in entries if e.name in self._words or (e.is_file() and e.name[0] != ".")]
        elif any(entry.name in _ENVIRONMENT_MARKS for entry in entries):
            return []
        return [entry for entry in entries if entry.name not in _SKIPPED]


def _ordered(found: dict[str, tuple[os.stat_result, str | None]]) -> list[File]:
    """Datasets come last. Within either part, checkpoints and logs lead, and then the newer files."""
    groups = {path: (top, os.path.splitext(path)[1]) for path, (_, top) in found.items()}
    counts = collections.Counter(groups.values())
    keyed = []
    for path, (status, top) in found.items():
        is_checkpoint = _CHECKPOINT.search(path, path.rfind(os.sep)) is not None
        is_large = status.st_size > _DATASET_BYTES and not is_checkpoint
        is_dataset = top is None or counts[groups[path]] >= _DATASET_FILES or is_large
        keyed.append((is_dataset, not is_checkpoint, -status.st_mtime_ns, path))
    return [File(path, found[path][0], is_dataset) for is_dataset, _, _, path in sorted(keyed)]
