"""The Python files that a notebook stands for. None of its cells is run to find them."""

import ast
import json
import re
import shlex
import warnings
from collections.abc import Iterator, Sequence

from tracer.classroom.language import say
from tracer.classroom.sources import decode_source
from tracer.classroom.submissions.entries import Entry, Refused
from tracer.running.notebooks import as_python

_WRITES = re.compile(r"\s*%%(?:writefile|file)[ \t]+([^\n]+)\n?")
# Of the cells that `exercises init --notebooks` adds.
_SETUP = "import check_in_notebook"
_CHECK = re.compile(r"^check\((hints *= *)?\d*\)", re.MULTILINE)


def read_notebook(notebook: Entry) -> tuple[dict[str, str], list[str]]:
    """The files that its %%writefile cells write, and the Python of its other cells."""
    files: dict[str, str] = {}
    cells = []
    for number, source in enumerate(_code_cells(notebook), 1):
        if written := _WRITES.match(source):
            name, appends = _target(written[1])
            before = files.get(name, "") if appends else ""
            files[name] = before + source[written.end() :].rstrip("\n") + "\n"
        elif _SETUP not in source and (code := as_python(number, _CHECK.sub("", source)).source).strip():
            cells.append(code)
    return files, cells


def cells_that_amend(file: str, cells: Sequence[str]) -> Sequence[str]:
    """The cells up to the last one that defines a name of the file again, such as its class."""
    names = defined_in(file) if cells else set()
    return cells[: max((n for n, cell in enumerate(cells, 1) if names & defined_in(cell)), default=0)]


def defined_in(source: str) -> set[str]:
    """The names that it defines at its top level, or whose attributes it sets there."""
    try:
        with warnings.catch_warnings(action="ignore"):
            statements = ast.parse(source).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return set()
    names = set()
    for statement in statements:
        match statement:
            case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
                names.add(name)
            case ast.Assign(targets=[ast.Name(id=name) | ast.Attribute(value=ast.Name(id=name))]):
                names.add(name)
    return names


def _code_cells(notebook: Entry) -> Iterator[str]:
    try:
        for cell in json.loads(decode_source(notebook.read()))["cells"]:
            if cell["cell_type"] == "code":
                yield "".join(cell["source"]).replace("\r\n", "\n")
    except (ValueError, RecursionError, AttributeError, KeyError, TypeError):
        raise Refused(
            say(
                f"{notebook.path} is cut short, or is not a notebook. Save it again.",
                f"{notebook.path} 不完整，或者不是 notebook。请重新保存。",
            )
        ) from None


def _target(arguments: str) -> tuple[str, bool]:
    """The file's name without its folders, and whether the cell appends to it."""
    try:
        words = shlex.split(arguments.replace("\\", "/"))
    except ValueError:
        words = arguments.split()
    paths = [word for word in words if not word.startswith("-")]
    return "".join(paths[:1]).rpartition("/")[2], not {"-a", "--append"}.isdisjoint(words)
