"""Telling an error in the teacher's check from one in the student's code."""

import linecache
import os
import traceback
from pathlib import Path
from types import FunctionType, ModuleType

import pytest

from tracer.classroom.language import say

_LONGEST_MESSAGE = 500


def is_in_the_check(error: BaseException, code: Path) -> bool:
    """An error rather than a verdict, on whose way lay no line of the student's files in `code`."""
    verdicts = AssertionError | SyntaxError | MemoryError | RecursionError | pytest.exit.Exception
    if not isinstance(error, Exception) or isinstance(error, verdicts):
        return False
    return all(Path(frame.filename).parent != code for frame in traceback.extract_tb(error.__traceback__))


def is_surely_its_own(error: BaseException, checks: Path, exercise: str) -> bool:
    """Whether no value from the student's code could have caused it."""
    if isinstance(error, pytest.FixtureLookupError):
        return True
    frames = list(traceback.walk_tb(error.__traceback__))
    own = [(frame, line) for frame, line in frames if Path(frame.f_code.co_filename).is_relative_to(checks)]
    if not own:
        return False
    frame, number = own[-1]
    line, is_innermost = linecache.getline(frame.f_code.co_filename, number), own[-1] == frames[-1]
    names = frame.f_globals.items()
    match error:
        case NameError():
            return is_innermost
        case ImportError():
            return "import " in line and error.name != exercise
        case FileNotFoundError():
            return Path(str(error.filename)).is_relative_to(checks)
        case AttributeError() if isinstance(error.obj, ModuleType) and error.obj.__name__ != exercise:
            return any(value is error.obj and f"{name}.{error.name}" in line for name, value in names)
        case TypeError() if is_innermost:  # a function of the check, or an expect, got the wrong arguments
            called = str(error).partition("() ")[0]
            is_function = isinstance(frame.f_globals.get(called), FunctionType)
            return is_function and f"{called}(" in line and f".{called}(" not in line
    return False


def describe(error: BaseException, checks: Path) -> str:
    """For the teacher: the error and its line."""
    if isinstance(error, pytest.FixtureLookupError):
        return f"there is no fixture {error.argname!r}"
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if Path(frame.filename).is_relative_to(checks)]
    place = f"{Path(own[-1].filename).name}, line {own[-1].lineno}: " if own else ""
    text = traceback.format_exception_only(error)[0].strip().replace(f"{checks}{os.sep}", "")
    return place + text[:_LONGEST_MESSAGE]


def for_the_student(fault: str) -> str:
    return say(
        f"This check has an error of its own, which costs you nothing. Please tell your teacher.\n  {fault}",
        f"这项检查本身有错误，不会扣你的分。请告诉老师。\n  {fault}",
    )
