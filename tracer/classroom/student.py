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
from tracer.classroom.items import Sheet
from tracer.classroom.language import say
from tracer.classroom.predictions import source_of, undefined

_LONGEST_MESSAGE = 2000
_FRAMES_SHOWN = 3


class OutOfTime(BaseException):
    """Not an Exception, so that a student's `except Exception` does not swallow it."""


class Code:
    """Stands for a file's module. The file runs at the first use, so that an error in it fails a test."""

    def __init__(
        self, path: Path, name: str, *, own_module: bool = False, sheet: Sheet | None = None
    ) -> None:
        vars(self).update(_path=path, _name=name, _own_module=own_module, _sheet=sheet)
        vars(self).update(_module=None, _was_used=False)

    @property
    def __file__(self) -> str:
        vars(self)["_was_used"] = True
        return str(self._path)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):  # pytest looks for marks and wrappers on a fixture's value
            raise AttributeError(name)
        names = vars(self._loaded())
        if name not in names:
            raise undefined(Path(self.__file__), name)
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


def was_used(code: Code) -> bool:
    """Whether the check has run the file, or asked where it is."""
    return bool(code._was_used)


def _run_file(path: Path, name: str) -> ModuleType:
    source = source_of(path)
    linecache.cache[str(path)] = (len(source), None, [f"{line}\n" for line in source.split("\n")], str(path))
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(path)
    exec(compile(source, str(path), "exec"), vars(module))
    return module


def _refuse_heirs(module: ModuleType) -> None:
    for name, value in vars(module).items():
        is_heir = isinstance(value, type) and issubclass(value, library.Module)
        if is_heir and not value.__module__.startswith("minitorch"):
            raise Unmet(
                say(f"{name} inherits from the library's nn.Module. ", f"{name} 继承了库里的 nn.Module。")
                + _write_your_own()
            )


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
            raise Unmet(
                say(f"Your code runs the library's {used[0]}. ", f"你的代码执行了库里的 {used[0]}。")
                + _write_your_own()
            )


def _write_your_own() -> str:
    return say(
        "Write Module and its layers yourself, from a plain class, with tensors and functions.",
        "请从普通的类写起，只用张量和函数，自己实现 Module 和各个层。",
    )


def explain(error: BaseException, folder: Path) -> str:
    """What happened, and at which lines of the student's files, which lie in `folder`."""
    if isinstance(error, Unmet):
        return _cut(str(error))
    if isinstance(error, SyntaxError):
        where = _place(error.filename or say("the file", "这个文件"), error.lineno)
        headline = say(f"Python cannot read {where}: {error.msg}", f"Python 无法解析 {where}：{error.msg}")
        return _cut(f"{headline}\n    {(error.text or '').strip()}".rstrip())
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if Path(frame.filename).parent == folder]
    inside = say(", in ", "，位于 ")
    places = dict.fromkeys(
        f"  {_place(frame.filename, frame.lineno)}{inside}{frame.name}:  {(frame.line or '')[:200]}"
        for frame in own[-_FRAMES_SHOWN:]
    )
    return "\n".join([_cut(_headline(error, bool(own))), *places]).replace(str(folder), ".")


def _place(file: str, line: int | None) -> str:
    return Path(file).name + (say(f", line {line}", f" 第 {line} 行") if line else "")


def _headline(error: BaseException, in_own_code: bool) -> str:
    name, text = type(error).__name__, _message(error)
    if isinstance(error, OutOfTime):
        return say(
            f"Your code was still running after {text} seconds. Is there an endless loop?",
            f"你的代码运行了 {text} 秒还没有结束。是不是有死循环？",
        )
    if isinstance(error, NotImplementedError) and not text:
        return say("This part is not written yet.", "这一部分还没有写。")
    if isinstance(error, EOFError | OSError) and ("reading a line" in text or "from stdin" in text):
        return say(
            "Your code waits for input(), and nobody types during a check. Take it out.",
            "你的代码在等待 input()，但检查时没有人输入。请去掉它。",
        )
    if isinstance(error, MemoryError):
        return say(
            "Your code ran out of memory. Does something grow without end, or is a size far too large?",
            "你的代码耗尽了内存。是不是有东西在无限增长，或者某个尺寸太大？",
        )
    if isinstance(error, RecursionError):
        return say(
            "A function calls itself without end (RecursionError).",
            "有函数在无休止地调用自己（RecursionError）。",
        )
    if isinstance(error, SystemExit | KeyboardInterrupt | pytest.exit.Exception):
        return say(
            f"Your code ended the program ({name}) before the check was done.",
            f"检查还没做完，你的代码就结束了程序（{name}）。",
        )
    if isinstance(error, pytest.skip.Exception | pytest.xfail.Exception):
        return say(
            "The check was skipped, and a skipped check earns nothing.",
            "这项检查被跳过了，跳过的检查不得分。",
        )
    if isinstance(error, AssertionError | pytest.fail.Exception):
        if in_own_code:
            return say(
                f"An assert in your own code failed. {text}",
                f"你的代码里有一条 assert 没有通过。{text}",
            ).strip()
        return say(f"The check was not met. {text}", f"没有通过检查。{text}").strip()
    raised = f"{name}: {text}" if text else name
    if in_own_code:
        return say(
            f"Your code should run without an error, and raised {raised}",
            f"你的代码不应该报错，却抛出了 {raised}",
        )
    return say(
        f"The check used what your code made, and met {raised}",
        f"检查在使用你的代码给出的结果时，遇到了 {raised}",
    )


def _message(error: BaseException) -> str:
    try:
        return str(error)
    except Exception:
        return ""


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST_MESSAGE else text[:_LONGEST_MESSAGE] + " ..."
