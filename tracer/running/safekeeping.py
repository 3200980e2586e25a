"""A short run costs no file: whatever it is about to replace, rename or delete is copied first."""

import atexit
import functools
import itertools
import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any, TextIO

from tracer.running.short_runs import KEPT

_NO_FOLDER = -1  # as `dir_fd`; only `rmtree` gives one, and it announces itself


class Safekeeping:
    """`model.pt` is kept as `model.before-short-run.pt`, and `out/a.png` as `out.before-short-run/a.png`.

    So no copy lies in a folder that the program lists or deletes.
    """

    def __init__(self, stream: TextIO) -> None:
        self._is_on = True
        self._stream = stream
        self._home = Path.cwd().resolve()
        self._settled: set[Path] = set()  # kept already, or made by this run
        self._copies: dict[Path, Path] = {}
        sys.addaudithook(self._audit)

    def guard_saves(self, backend: ModuleType) -> None:
        """PyTorch opens a named file in native code, which no audit hook hears."""
        save: Callable[..., Any] = backend.save

        @functools.wraps(save)
        def careful_save(obj: object, f: Any, *args: Any, **kwargs: Any) -> Any:
            self._keep(self._path(f))
            return save(obj, f, *args, **kwargs)

        vars(backend)["save"] = vars(backend.serialization)["save"] = careful_save

    def rest_until_exit(self) -> None:
        """Our own answer may replace a file. Then come the program's exit handlers, the newest first."""
        self._is_on = False
        atexit.register(setattr, self, "_is_on", True)

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and arguments[2] & os.O_TRUNC:
            self._keep(self._path(arguments[0]))
        elif event == "open" and arguments[2] & os.O_CREAT:
            if (path := self._path(arguments[0])) and not os.path.exists(path):
                self._settled.add(path)
        elif event == "os.remove" and arguments[1] == _NO_FOLDER:
            self._keep(self._path(arguments[0], follows_link=False))
        elif event == "os.rename":  # the source too: under its new name it may pass for this run's own
            self._keep_tree(arguments[0])
            self._keep_tree(arguments[1])
        elif event == "shutil.rmtree":
            self._keep_tree(arguments[0])

    def _keep_tree(self, name: Any) -> None:
        if tree := self._path(name, follows_link=False):
            self._keep(tree)
            for folder, _, files in os.walk(tree):
                for file in files:
                    self._keep(self._path(Path(folder, file), follows_link=False), tree)

    def _path(self, name: Any, follows_link: bool = True) -> Path | None:
        """None if there is nothing to guard. Deleting a link loses nothing."""
        if not self._is_on or not isinstance(name, str | bytes | os.PathLike):
            return None
        if not follows_link and os.path.islink(name):
            return None
        return Path(os.path.realpath(os.fsdecode(name)))

    def _keep(self, file: Path | None, tree: Path | None = None) -> None:
        if file is None or file in self._settled or "__pycache__" in file.parts:
            return
        if os.path.isfile(file) and os.path.getsize(file):
            self._copy(file, self._top_of(tree or file))  # if this fails, so does the program's call
        self._settled.add(file)

    def _top_of(self, path: Path) -> Path:
        """The file or folder beside which its copy goes."""
        if self._home in path.parents and os.access(self._home, os.W_OK):
            return self._home / path.relative_to(self._home).parts[0]
        return path

    def _copy(self, file: Path, top: Path) -> None:
        is_first = top not in self._copies
        if is_first:
            self._copies[top] = _free_name(top)
        copy = self._copies[top] / file.relative_to(top)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(file, copy)
        self._settled.discard(copy)  # it needs keeping too, should the program delete it
        if is_first:
            others = "" if file == top else f", and any other from {top.name} in the same way"
            shown = file.relative_to(self._home) if self._home in file.parents else file
            said = f"tracer: this short run replaces or removes {shown}. {KEPT} {copy}{others}"
            print(said, file=self._stream, flush=True)


def _free_name(path: Path) -> Path:
    stem, suffix = (path.name, "") if path.is_dir() else (path.stem, path.suffix)
    marks = (f".before-short-run{f'-{n}' * (n > 1)}" for n in itertools.count(1))
    return next(name for mark in marks if not os.path.lexists(name := path.with_name(stem + mark + suffix)))
