"""The process is the program's while it runs, ours while we answer, and the program's again at exit."""

import atexit
import contextlib
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from types import FrameType, ModuleType
from typing import Any, NoReturn, TextIO

from tracer.output import finish_line, left_mid_line
from tracer.running.recording import BACKENDS, Stopped

_STREAMS = ("stdout", "stderr")
_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
_STANDARD_LIBRARY = os.path.dirname(os.__file__)

_pythons_path: list[str] = []


def prefer_standard_library() -> None:
    """`python -m` looks in the current folder first, where an `html.py` would answer our own imports."""
    _pythons_path[:] = sys.path
    sys.path.sort(key=lambda entry: not entry.startswith(_STANDARD_LIBRARY) or entry.endswith("-packages"))


def pythons_path() -> list[str]:
    """`sys.path` as Python set it up."""
    return _pythons_path or sys.path


class ProcessState:
    """The folder, the standard streams and the import path before the program ran, to restore after it."""

    def __init__(self) -> None:
        self.folder = os.getcwd()
        self._path = list(sys.path)
        self._hidden: dict[str, ModuleType] = {}  # our modules, whose names the program's files have
        self._streams = {name: _Stream(getattr(sys, name)) for name in _STREAMS}
        if _pythons_path:  # back to Python's order, with what has been added since in second place
            added = [entry for entry in sys.path if entry not in _pythons_path]
            sys.path[:] = [*_pythons_path[:1], *added, *_pythons_path[1:]]

    def make_way_for(self, folder: str) -> None:
        """Put the program's folder first, also for the names that we have imported already."""
        if sys.flags.safe_path:
            return
        sys.path[0] = folder
        with contextlib.suppress(OSError):
            offered = {name.removesuffix(".py") for name in os.listdir(folder)} - {*BACKENDS, "__main__"}
            for name in offered & sys.modules.keys():
                if _is_shadowed(sys.modules[name], name, folder):
                    # Our own submodules are still at work.
                    self._hidden |= _take_modules(lambda n, top=name: n == top or _top(n) == top != "tracer")  # type: ignore[misc]

    def restore(self) -> None:
        try:
            folder = os.getcwd()
        except OSError:  # the program has deleted it
            folder = self.folder
        streams, path = {name: getattr(sys, name) for name in _STREAMS}, list(sys.path)
        hidden = {_top(name) for name in self._hidden}
        own = [name for name in sys.stdlib_module_names & sys.modules.keys() if _is_users(sys.modules[name])]
        modules = _take_modules(lambda n: n in hidden or _top(n) in own or _top(n) in hidden - {"tracer"})
        sys.modules.update(self._hidden)
        sys.path[:] = self._path
        os.chdir(self.folder)
        for name, stream in self._streams.items():
            setattr(sys, name, stream.reclaim(streams[name]))
        finish_line(sys.stderr)
        if sys.stdout in left_mid_line and _is_shared(sys.stdout, sys.stderr):
            finish_line(sys.stdout)
        # The handler that is registered last runs first.
        atexit.register(_give_back, folder, streams, path, modules)


def _give_back(folder: str, streams: dict[str, Any], path: list[str], modules: dict[str, ModuleType]) -> None:
    for name, stream in streams.items():
        with contextlib.suppress(AttributeError, OSError, ValueError):
            getattr(sys, name).flush()
        setattr(sys, name, stream)
    sys.path[:] = path
    sys.modules.update(modules)
    with contextlib.suppress(OSError):
        os.chdir(folder)


def _is_shared(stdout: TextIO, stderr: TextIO) -> bool:
    """Our messages go where the program's text went: to one terminal, or with `2>&1` to one file.

    Windows cannot tell two pipes apart.
    """
    try:
        return stdout.isatty() or (
            os.name == "posix" and os.path.sameopenfile(stdout.fileno(), stderr.fileno())
        )
    except (AttributeError, OSError, ValueError):
        return False


def _top(name: str) -> str:
    return name.partition(".")[0]


def _take_modules(is_wanted: Callable[[str], bool]) -> dict[str, ModuleType]:
    return {name: sys.modules.pop(name) for name in list(sys.modules) if is_wanted(name)}


def _origin(module: object) -> str:
    return getattr(getattr(module, "__spec__", None), "origin", None) or "built-in"


def _is_shadowed(module: ModuleType, name: str, folder: str) -> bool:
    files = [os.path.join(folder, f"{name}.py"), os.path.join(folder, name, "__init__.py")]
    is_elsewhere = os.path.realpath(_origin(module)) not in map(os.path.realpath, files)
    return os.path.isabs(_origin(module)) and is_elsewhere and any(map(os.path.isfile, files))


def _is_users(module: ModuleType) -> bool:
    return _origin(module).endswith(".py") and not _origin(module).startswith(_STANDARD_LIBRARY)


class _Stream:
    """A program may replace, detach or close it, or stop in the middle of a line."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream
        self._copy: int | None = None
        self._is_mid_line = False
        with contextlib.suppress(AttributeError, OSError, ValueError):  # no real file behind it
            self._buffer, self._write = stream.buffer, stream.buffer.write
            self._copy, self._text = os.dup(stream.fileno()), (stream.encoding, stream.errors)
            stream.buffer.write = self._write_and_note

    def _write_and_note(self, data: Any) -> Any:
        if type(data) is bytes and data:
            self._is_mid_line = not data.endswith(b"\n")
        return self._write(data)

    def reclaim(self, programs: Any) -> TextIO:
        stream: TextIO = self._stream
        for each in (programs, stream):
            with contextlib.suppress(AttributeError, OSError, ValueError):
                each.flush()
        if self._copy is None:
            return stream
        vars(self._buffer).pop("write", None)
        try:
            stream.fileno()
            os.close(self._copy)
        except ValueError:
            stream = open(self._copy, "w", encoding=self._text[0], errors=self._text[1])  # noqa: SIM115
        if self._is_mid_line:
            left_mid_line.append(stream)
        return stream


@contextlib.contextmanager
def catching_sudden_ends(on_exit: Callable[[int], NoReturn]) -> Iterator[None]:
    """A signal to end becomes an exception, as Ctrl-C is, and `os._exit` calls `on_exit`."""
    process, really_exit = os.getpid(), os._exit

    def stop(number: int, frame: FrameType | None) -> None:
        raise Stopped(f"the program was ended by {signal.Signals(number).name}", 128 + number)

    def exit_with_an_answer(status: int) -> NoReturn:
        os._exit = really_exit
        if os.getpid() == process:
            on_exit(status)
        really_exit(status)

    def undo() -> None:
        if os._exit is exit_with_an_answer:
            os._exit = really_exit
        for number in _SIGNALS:
            if signal.getsignal(number) is stop:
                signal.signal(number, signal.SIG_DFL)

    for number in _SIGNALS:
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, stop)
    os._exit = exit_with_an_answer
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=undo)
    try:
        yield
    finally:
        undo()


def wait_for_threads() -> None:
    """As Python does after a script: the main thread counts as ended, and the others are waited for."""
    threading._shutdown()  # type: ignore[attr-defined]
