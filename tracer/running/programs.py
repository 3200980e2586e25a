"""Loading the user's code as Python itself would: a script as __main__, a model file as a module."""

import builtins
import contextlib
import importlib
import importlib.util
import os
import sys
from collections.abc import Sequence
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import TextIO

from tracer.errors import TracerError

_replaced_streams: list[TextIO] = []


def compile_file(path: Path) -> CodeType:
    """From bytes, so that a BOM and a coding line are honoured."""
    try:
        return compile(path.read_bytes(), os.path.abspath(path), "exec", dont_inherit=True)
    except OSError as error:
        raise TracerError(f"cannot read {path}: {error.strerror}.") from None
    except SyntaxError as error:
        place = f"{path}, line {error.lineno}" if error.lineno else str(path)
        line = f"\n    {error.text.strip()[:200]}" if error.text and error.text.strip() else ""
        raise TracerError(f"{place} has a syntax error: {error.msg}. Mend it and run again.{line}") from None
    except ValueError as error:
        raise TracerError(f"{path} is not Python source: {error}. Name a .py file saved as UTF-8.") from None


def stage_script(path: Path, arguments: Sequence[str], *, with_siblings: bool) -> dict[str, object]:
    """Set up what `python script.py ARGS` would, and give the script's globals."""
    file = os.path.abspath(path)
    script = ModuleType("__main__")
    loader = SourceFileLoader("__main__", file)
    vars(script).update(
        __file__=file, __cached__=None, __loader__=loader, __builtins__=builtins, __annotations__={}
    )
    sys.modules["__main__"] = script
    sys.argv = [str(path), *arguments]
    if with_siblings and not sys.flags.safe_path:
        sys.path[0] = os.path.dirname(os.path.realpath(path))
    return vars(script)


def import_file(path: Path, arguments: Sequence[str]) -> ModuleType:
    """Import a model file so that its sibling, package-relative and project-wide imports all work."""
    file = Path(os.path.abspath(path))
    root, parts = file.parent, [file.stem]
    while (root / "__init__.py").is_file() and root.parent != root:
        root, parts = root.parent, [root.name, *parts]
    if len(parts) == 1 and _has_relative_import(file):  # a package without an __init__.py
        root, parts = root.parent, [root.name, *parts]
    sys.argv = [str(path), *arguments]
    sys.path[:0] = list(dict.fromkeys([str(root), os.getcwd()]))
    sys.path.append(str(file.parent))  # last: a package's own files must not hide the standard library's
    if len(parts) > 1 and file.suffix == ".py" and not any("." in part for part in parts):
        return importlib.import_module(".".join(parts).removesuffix(".__init__"))

    name = file.stem if file.stem not in sys.modules and "." not in file.stem else "__tracer_target__"
    loader = SourceFileLoader(name, str(file))
    spec = importlib.util.spec_from_file_location(name, file, loader=loader)
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    loader.exec_module(module)
    return module


def _has_relative_import(file: Path) -> bool:
    return any(line.lstrip().startswith(b"from .") for line in file.read_bytes().splitlines())


def import_module(name: str, arguments: Sequence[str]) -> ModuleType:
    sys.argv = [name, *arguments]
    sys.path.insert(0, os.getcwd())
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if error.name and f"{name}.".startswith(f"{error.name}."):
            advice = "" if "--backend" in str(error) else ". Install it, or name a file, as in model.py:Net"
            raise TracerError(f"cannot import {name}: {str(error).rstrip('.')}{advice}.") from None
        raise


class StandardStreams:
    """A program may replace, detach or close sys.stdout, and its trace must still be shown afterwards."""

    def __init__(self) -> None:
        self._saved = {}
        for name in ("stdout", "stderr"):
            stream = getattr(sys, name)
            with contextlib.suppress(AttributeError, OSError, ValueError):  # no real file behind it
                self._saved[name] = stream, os.dup(stream.fileno()), stream.encoding, stream.errors

    def restore(self) -> None:
        for name, (stream, copy, encoding, errors) in self._saved.items():
            # The program's own wrapper is kept: collecting it would close the file that it wraps.
            _replaced_streams.append(getattr(sys, name))
            with contextlib.suppress(AttributeError, OSError, ValueError):
                _replaced_streams[-1].flush()
            try:
                stream.fileno()
                os.close(copy)
            except ValueError:
                stream = open(copy, "w", encoding=encoding, errors=errors)  # noqa: SIM115  # open until exit
            setattr(sys, name, stream)
