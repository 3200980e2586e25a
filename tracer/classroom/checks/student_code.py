"""The student's file as checks see it."""

import contextlib
import linecache
import sys
from collections.abc import Iterator
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any

from minitorch.nn.modules import module as library
from tracer.classroom.checks.expectations import Unmet
from tracer.classroom.checks.items import Sheet
from tracer.classroom.checks.predictions import source_of, undefined
from tracer.classroom.language import say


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
