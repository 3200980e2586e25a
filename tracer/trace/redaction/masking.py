"""Masking credentials, the environment, the program's arguments and folders, in text that stays."""

import itertools
import os
import re
from collections.abc import Iterable
from functools import cached_property

from tracer.trace import Trace
from tracer.trace.redaction.credentials import MASK, is_credential_name, mask_forms
from tracer.trace.redaction.sources import Sources

_TELLING = 8  # characters: a shorter value, such as `cpu` or `train`, may be equal to a name by chance
_SLASH = r"(?:/|\\{1,2})"
_HOME = rf"(?:/(?:home|Users)|[A-Za-z]:{_SLASH}Users){_SLASH}[^\s/\\'\"]+"
_PATH_START = r"(?<![\w.~/\\-])"


class Masker:
    def __init__(self, trace: Trace, sources: Sources) -> None:
        self._sources = sources
        arguments = trace.unsaved.arguments
        given = [*os.environ.items(), *itertools.pairwise(("", *arguments))]
        given += [(name, value) for name, _, value in (each.partition("=") for each in arguments)]
        self.given = {value for _, value in given if value}  # by the environment, or on the command line
        named = {value for name, value in given if is_credential_name(name) and name not in ("PWD", "OLDPWD")}
        self.credentials = {each for each in named | sources.credentials if re.search(r"\w", each)}
        long_values = {value for value in os.environ.values() if len(value) >= _TELLING}
        # In code, `password = "password"` must keep its first word.
        is_word = re.compile(r"[a-z_]+|.{1,4}").fullmatch
        whole = (self.credentials | {value for value in long_values if not is_word(value)}) - {
            value for value in named - sources.credentials if is_word(value)
        }
        self._quoted = re.compile(rf"""(?:(?<=["'])|^\s*?(?=\S))(?:{_any(whole)})(?=["']|\s*$)""")
        self._anywhere = _words(each for each in self.credentials if not is_word(each) or each.isdigit())
        projects = {
            path.removesuffix(f"/{key}")
            for key, file in trace.files.items()
            if file.origin == "user"
            and (path := trace.unsaved.paths.get(key, file.path).replace("\\", "/")).endswith(f"/{key}")
        }
        self._project = re.compile(rf"{_PATH_START}(?:{_folders(projects)})(?![\w.-])")
        homes = _folders([os.path.expanduser("~").replace("\\", "/")])
        self._home = re.compile(rf"{_PATH_START}(?:{homes}|{_HOME})(?![\w.-])")
        above = {
            "/".join(parts[:n]) for parts in (p.split("/") for p in projects) for n in range(3, len(parts))
        }
        self._above = re.compile(rf"{_PATH_START}(?:{_folders(above)})(?![\w.-])")
        self._names: dict[str, str] = {}

    def code(self, line: str) -> str:
        """A line of source, or a part of one."""
        return self.folders(mask_forms(self._anywhere.sub(MASK, self._quoted.sub(MASK, line))))

    def folders(self, text: str) -> str:
        """The project's folder becomes `.`, a home folder `~`, and another one above the project `…`."""
        if "/" not in text and "\\" not in text:
            return text
        return self._home.sub("~", self._above.sub("…", self._project.sub(".", text)))

    def name(self, name: str) -> str:
        """An attribute, a dotted path or a key. Different names stay different."""
        masked = self._names.get(name)
        if masked is None:
            if name.replace(".", "").isalnum() and len(name) < _TELLING:
                masked = name
            elif "." in name and not self._is_secret(name) and not re.search(r"[/\\]", name):
                masked = ".".join(map(self.name, name.split(".")))
            else:
                masked = MASK if self._is_secret(name) else self.code(name)
                masked += str(len(self._names)) * (MASK in masked and MASK not in name)
            self._names[name] = masked
        return masked

    def _is_secret(self, name: str) -> bool:
        return name in self.given and len(name) >= _TELLING and name not in self._words

    @cached_property
    def _words(self) -> set[str]:
        return self._sources.words(of_libraries_too=True)


def _any(texts: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(texts, key=len, reverse=True))) or "(?!)"


def _words(texts: Iterable[str]) -> re.Pattern[str]:
    return re.compile(rf"(?<![^\W_])(?:{_any(texts)})(?![^\W_])")


def _folders(paths: Iterable[str]) -> str:
    """With either kind of slash."""
    return _any(path for path in paths if "/" in path.rstrip("/")).replace("/", _SLASH)
