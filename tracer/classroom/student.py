"""The student's file as checks see it, and what went wrong in it as the student should read it."""

import contextlib
import linecache
import sys
import traceback
from collections.abc import Iterator
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any

import pytest

from minitorch.nn.modules import module as library
from tracer.classroom.expectations import Unmet
from tracer.classroom.sources import read_source

_LONGEST_MESSAGE = 2000
_FRAMES_SHOWN = 3
_OWN_MODULE = "Write Module and its layers yourself, from a plain class, with tensors and functions."


class OutOfTime(BaseException):
    """Not an Exception, so that a student's `except Exception` does not swallow it."""


class Code:
    """Stands for a file's module. The file runs at the first use, so that an error in it fails a test."""

    def __init__(self, path: Path, name: str, *, own_module: bool = False) -> None:
        vars(self).update(__file__=str(path), _name=name, _own_module=own_module, _module=None)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):  # pytest looks for marks and wrappers on a fixture's value
            raise AttributeError(name)
        names = vars(self._loaded())
        if name not in names:
            raise Unmet(
                f"{Path(self.__file__).name} should define {name}, as the starter does, and does not."
            )
        return names[name]

    def __setattr__(self, name: str, value: object) -> None:
        setattr(self._loaded(), name, value)

    def __repr__(self) -> str:
        return Path(self.__file__).name

    def _loaded(self) -> ModuleType:
        module: ModuleType | None = self._module
        if module is None:
            module = _run_file(Path(self.__file__), self._name)
            if self._own_module:
                _refuse_heirs(module)
            vars(self)["_module"] = module
        return module


def _run_file(path: Path, name: str) -> ModuleType:
    if not path.is_file():
        raise Unmet(f"{path.name} is missing. `python -m tracer exercises init .` brings its starter back.")
    source = read_source(path)
    linecache.cache[str(path)] = (len(source), None, [f"{line}\n" for line in source.split("\n")], str(path))
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(path)
    exec(compile(source, str(path), "exec"), vars(module))
    return module


def _refuse_heirs(module: ModuleType) -> None:
    for name, value in vars(module).items():
        is_heir = isinstance(value, type) and issubclass(value, library.Module)
        if is_heir and not value.__module__.startswith("minitorch"):
            raise Unmet(f"{name} inherits from the library's nn.Module. {_OWN_MODULE}")


@contextlib.contextmanager
def forbid_library_module() -> Iterator[None]:
    """Fail if any code of the library's Module runs, whichever way it was reached."""
    used: list[str] = []
    names = vars(library)

    def listen(frame: FrameType, event: str, argument: object) -> None:
        if frame.f_globals is names and not used:
            used.append(frame.f_code.co_qualname)

    previous = sys.getprofile()
    sys.setprofile(listen)
    try:
        yield
    finally:
        sys.setprofile(previous)
        if used:
            raise Unmet(f"Your code runs the library's {used[0]}. {_OWN_MODULE}")


def explain(error: BaseException, folder: Path) -> str:
    """What happened, and at which lines of the student's files, which lie in `folder`."""
    if isinstance(error, Unmet):
        return _cut(str(error))
    if isinstance(error, SyntaxError):
        where = Path(error.filename or "the file").name + (f", line {error.lineno}" if error.lineno else "")
        return _cut(f"Python cannot read {where}: {error.msg}\n    {(error.text or '').strip()}".rstrip())
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if Path(frame.filename).parent == folder]
    places = dict.fromkeys(
        f"  {Path(frame.filename).name}, line {frame.lineno}, in {frame.name}:  {(frame.line or '')[:200]}"
        for frame in own[-_FRAMES_SHOWN:]
    )
    return "\n".join([_cut(_headline(error, bool(own))), *places]).replace(str(folder), ".")


def _headline(error: BaseException, in_own_code: bool) -> str:
    name, text = type(error).__name__, _message(error)
    if isinstance(error, OutOfTime):
        return f"Your code was still running after {text} seconds. Is there an endless loop?"
    if isinstance(error, NotImplementedError) and not text:
        return "This part is not written yet."
    if isinstance(error, EOFError | OSError) and ("reading a line" in text or "from stdin" in text):
        return "Your code waits for input(), and nobody types during a check. Take it out."
    if isinstance(error, MemoryError):
        return "Your code ran out of memory. Does something grow without end, or is a size far too large?"
    if isinstance(error, RecursionError):
        return "A function calls itself without end (RecursionError)."
    if isinstance(error, SystemExit | KeyboardInterrupt | pytest.exit.Exception):
        return f"Your code ended the program ({name}) before the check was done."
    if isinstance(error, pytest.skip.Exception | pytest.xfail.Exception):
        return "The check was skipped, and a skipped check earns nothing."
    if isinstance(error, AssertionError | pytest.fail.Exception):
        if in_own_code:
            return f"An assert in your own code failed. {text}".strip()
        return f"The check was not met. {text}".strip()
    raised = f"{name}: {text}" if text else name
    if in_own_code:
        return f"Your code should run without an error, and raised {raised}"
    return f"The check used what your code made, and met {raised}"


def _message(error: BaseException) -> str:
    try:
        return str(error)
    except Exception:
        return ""


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST_MESSAGE else text[:_LONGEST_MESSAGE] + " ..."
