"""`--rounds` and `--batches`. Unlike capture, these change the program, and say so."""

import functools
import importlib
import itertools
import os
import shutil
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any, TextIO

from tracer.running.recording import Stopped

KEPT = "The old file is kept as"
_MOST_STOPS = 2  # that a bare `except:` may swallow
_CHECKPOINT_OPENINGS = (b"PK\x03\x04", b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05")  # zip, or pickle


def announce(rounds: int | None, batches: int | None) -> str:
    changes = [f"the program ends after round {rounds:,}"] if rounds else []
    if batches:
        changes.append(f"each pass over a DataLoader ends after {batches:,} batch{'es' * (batches > 1)}")
    return f"tracer: this is a short run, so its results are not the real ones: {', and '.join(changes)}."


class RoundLimit:
    def __init__(self, rounds: int) -> None:
        self.reason = f"the program was stopped after round {rounds:,}, as --rounds asked"
        self.stops = 0
        self._next_stop = rounds

    def at_boundary(self, finished: int) -> None:
        if finished >= self._next_stop and not _is_stopping():
            self.stops, self._next_stop = self.stops + 1, finished + 1
            if self.stops > _MOST_STOPS:
                os._exit(0)
            raise Stopped(self.reason)


def _is_stopping() -> bool:
    """A `finally` block may evaluate or save the model."""
    error = sys.exception()
    while error is not None and not isinstance(error, Stopped):
        error = error.__context__
    return error is not None


def cut_passes(backend: ModuleType, batches: int) -> None:
    """A loader's length is cut too, since programs count on it."""
    loader = importlib.import_module(f"{backend.__name__}.utils.data").DataLoader
    whole_pass, whole_length = loader.__iter__, loader.__len__
    loader.__iter__ = lambda self: _CutPass(whole_pass(self), batches)
    loader.__len__ = lambda self: min(whole_length(self), batches)


class _CutPass:
    def __init__(self, whole: Any, batches: int) -> None:
        self._whole, self._batches, self._rest = whole, batches, itertools.islice(whole, batches)

    def __iter__(self) -> Iterator[Any]:
        return self

    def __next__(self) -> Any:
        return next(self._rest)

    def __len__(self) -> int:
        return min(len(self._whole), self._batches)

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("_whole"), name)


class Safekeeping:
    """Copies a checkpoint from before this run aside, just before the run replaces it."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._settled: set[str] = set()
        # For `torch.save(state, open(name, "wb"))`, and for a save under another name that is then moved.
        sys.addaudithook(self._audit)

    def guard_saves(self, backend: ModuleType) -> None:
        """PyTorch opens a named file in native code, which no audit hook hears."""
        save: Callable[..., Any] = backend.save

        @functools.wraps(save)
        def careful_save(obj: object, f: Any, *args: Any, **kwargs: Any) -> Any:
            self._keep(f, whatever_it_holds=True)
            return save(obj, f, *args, **kwargs)

        vars(backend)["save"] = vars(backend.serialization)["save"] = careful_save

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and arguments[2] & os.O_TRUNC:
            self._keep(arguments[0])
        elif event == "os.rename":
            self._keep(arguments[1])

    def _keep(self, name: Any, whatever_it_holds: bool = False) -> None:
        if not isinstance(name, str | bytes | os.PathLike):
            return
        file = Path(os.path.realpath(os.fsdecode(name)))
        if str(file) in self._settled:
            return
        if file.is_file():
            with file.open("rb") as content:
                if not (whatever_it_holds or content.read(4).startswith(_CHECKPOINT_OPENINGS)):
                    return
            marks = (f".before-short-run{f'-{n}' * (n > 1)}" for n in itertools.count(1))
            copies = (file.with_name(file.stem + mark + file.suffix) for mark in marks)
            copy = next(each for each in copies if not os.path.lexists(each))
            shutil.copy2(file, copy)  # if this fails, so does the save
            said = f"tracer: this short run replaces {os.fsdecode(name)}. {KEPT} {copy}"
            print(said, file=self._stream, flush=True)
        self._settled.add(str(file))
