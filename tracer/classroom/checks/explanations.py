"""What went wrong in a check, as the student should read it."""

import traceback
from pathlib import Path

import pytest

from tracer.classroom.checks.expectations import Unmet
from tracer.classroom.language import say

_LONGEST_MESSAGE = 2000
_FRAMES_SHOWN = 3


class OutOfTime(BaseException):
    """Not an Exception, so that a student's `except Exception` does not swallow it."""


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
        return text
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
