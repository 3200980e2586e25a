"""The Python files that a notebook stands for. None of its cells is run to find them."""

import json
import re
import shlex
from collections.abc import Iterator

from tracer.classroom.language import say
from tracer.classroom.sources import decode_source
from tracer.classroom.submissions.entries import Entry, Refused
from tracer.running.notebooks import as_python

_WRITES = re.compile(r"\s*%%(?:writefile|file)[ \t]+([^\n]+)\n?")
_OUR_TAG = "tracer"  # on the cells of `exercises init --notebooks` that install and check


def files_in(notebook: Entry, exercise: str | None) -> dict[str, str]:
    """What its %%writefile cells write. If it is named after an exercise, its code may be that answer."""
    files: dict[str, str] = {}
    code = []
    for number, source in enumerate(_code_cells(notebook), 1):
        if written := _WRITES.match(source):
            name, appends = _target(written[1])
            before = files.get(name, "") if appends else ""
            files[name] = before + source[written.end() :].rstrip("\n") + "\n"
        else:
            code.append(as_python(number, source).source)
    if exercise and f"{exercise}.py" not in map(str.lower, files) and "".join(code).strip():
        files[f"{exercise}.py"] = "\n".join(code)
    return files


def _code_cells(notebook: Entry) -> Iterator[str]:
    try:
        for cell in json.loads(decode_source(notebook.read()))["cells"]:
            if cell["cell_type"] == "code" and _OUR_TAG not in cell.get("metadata", {}).get("tags", []):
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
