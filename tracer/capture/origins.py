"""Whose code a file is: the user's, a library's, the backend's or Python's own."""

from __future__ import annotations

import linecache
import os
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from tracer.capture.log import File
from tracer.trace.tables import Origin

if TYPE_CHECKING:  # it needs numpy, which showing a saved trace does without
    from tracer.capture.backends import Backend

_TRACER = os.path.dirname(os.path.dirname(os.path.abspath(__file__))) + os.sep
_EXAMPLES = os.path.join(_TRACER, "examples") + os.sep
_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep
_INSTALL_FOLDERS = (f"{os.sep}site-packages{os.sep}", f"{os.sep}dist-packages{os.sep}")


class Origins(dict[str, File]):
    """By `co_filename`. A file is read when it is first asked for."""

    def __init__(self, backends: Sequence[Backend], folder: str | None) -> None:
        self._backends, self._folder = backends, folder
        self._known: dict[str, Origin] = {}
        self._sources: dict[str, list[str]] = {}

    def of(self, filename: str) -> Origin:
        origin = self._known.get(filename)
        if origin is None:
            origin = self._known[filename] = self._decide(filename)
            if origin == "user":  # now, before it can be edited
                self._sources[filename] = linecache.getlines(filename)
        return origin

    def __missing__(self, filename: str) -> File:
        lines = self._sources.get(filename) or linecache.getlines(filename)
        name = self.short_name(filename)
        copies = sum(file.short_name == name for file in list(self.values()))
        key = f"{name} ({copies + 1})" if copies else name
        return self.setdefault(filename, File(key, name, self.of(filename), lines))

    def backend_of(self, filename: str) -> Backend | None:
        return next((backend for backend in self._backends if filename.startswith(backend.folder)), None)

    def short_name(self, filename: str) -> str:
        """A name that means the same on another machine: below the package folder or the current one."""
        if cell := _cell_name(filename):
            return cell
        folders = [_EXAMPLES, _STANDARD_LIBRARY, os.path.join(self._folder or os.getcwd(), "")]
        folders += sorted(
            (os.path.join(entry, "") for entry in sys.path if entry and type(entry) is str), key=len
        )[::-1]
        for marker in _INSTALL_FOLDERS:
            if marker in filename:
                folders.insert(1, filename[: filename.rindex(marker) + len(marker)])
        if backend := self.backend_of(filename):
            folders.insert(0, os.path.dirname(backend.folder[:-1]) + os.sep)
        home = os.path.join(os.path.expanduser("~"), "")
        for folder in folders:
            names_the_user = filename.startswith(home) and len(folder) < len(home)
            if filename.startswith(folder) and not names_the_user and folder != os.sep:
                return filename[len(folder) :].replace(os.sep, "/")
        return os.path.basename(filename) if os.path.isabs(filename) else filename

    def _decide(self, filename: str) -> Origin:
        if self.backend_of(filename):
            return "backend"
        if filename.startswith(_EXAMPLES):
            return "user"
        if is_tracer_file(filename):
            return "python"
        if any(marker in filename for marker in _INSTALL_FOLDERS):
            return "library"
        return "python" if filename.startswith((_STANDARD_LIBRARY, "<frozen ")) else "user"


def _cell_name(filename: str) -> str | None:
    """`In[2]`, as IPython's tracebacks have it. Its own file name for a cell is a hash."""
    if "IPython" not in sys.modules:
        return None
    try:
        _, name = sys.modules["IPython"].get_ipython().compile.format_code_name(filename)
    except (AttributeError, TypeError):  # no shell is running, or this is no cell
        return None
    return str(name)


def is_tracer_file(filename: str) -> bool:
    return filename.startswith(_TRACER) and not filename.startswith(_EXAMPLES)
