"""A `.ipynb` file as a program: its code cells, without what only IPython understands."""

import ast
import json
import re
import warnings
from pathlib import Path
from typing import NamedTuple

from tracer.errors import TracerError

_PYTHON_INSIDE = ("%%time", "%%timeit", "%%capture", "%%trace", "%%prun")
_NOT_PYTHON = re.compile(r"(\s*)([%!?]|[\w., ()]+=\s*[%!]|[\w.]+\?\??\s*$)")
_TIMED = re.compile(r"(\s*)%time\s+")


class Cell(NamedTuple):
    number: int  # from 1, counting text cells too
    source: str  # with the same line numbers as the cell
    skipped: tuple[int, ...]  # those lines


def code_cells(path: Path) -> list[Cell]:
    try:
        notebook = json.loads(path.read_bytes())
        language = notebook.get("metadata", {}).get("kernelspec", {}).get("language") or "python"
        cells = [
            (n, "".join(c["source"])) for n, c in enumerate(notebook["cells"], 1) if c["cell_type"] == "code"
        ]
        is_python = language.lower().startswith("python")
    except OSError as error:
        raise TracerError(f"cannot read {path}: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise TracerError(f"{path} is cut short or is not a notebook ({error}). Save it again.") from None
    except (AttributeError, KeyError, TypeError):
        raise TracerError(f"{path} has no list of cells. Open it in Jupyter, and save it again.") from None
    if not is_python:
        raise TracerError(f"{path} is a notebook in {language}, and only Python can be traced.")
    return [as_python(number, source) for number, source in cells]


def as_python(number: int, source: str) -> Cell:
    """A line is IPython's only if Python stumbles over it: `% 2` may also continue an expression."""
    lines, skipped = re.split(r"\r\n|\r|\n", source.removeprefix("\ufeff")), []
    first = next((line for line in lines if line.strip()), "")
    if first.lstrip().startswith("%%") and first.split()[0] not in _PYTHON_INSIDE:
        return Cell(number, "", (lines.index(first) + 1,))
    if margin := first[: len(first) - len(first.lstrip())]:  # IPython forgives an indented cell
        lines = [line.removeprefix(margin) for line in lines]
    while (place := _stumbles_at(lines)) is not None:
        if _TIMED.match(lines[place]):
            lines[place] = _TIMED.sub(r"\1", lines[place], 1)
        elif found := _NOT_PYTHON.match(lines[place]):
            skipped.append(place + 1)
            is_continued, lines[place] = (
                lines[place].endswith("\\"),
                f"{found[1]}pass  # {lines[place].strip()}",
            )
            while is_continued and (place := place + 1) < len(lines):
                is_continued, lines[place] = lines[place].endswith("\\"), f"# {lines[place]}"
        else:
            break
    return Cell(number, "\n".join(lines) + "\n", tuple(sorted(skipped)))


def _stumbles_at(lines: list[str]) -> int | None:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # the real compilation gives them, once
            ast.parse("\n".join(lines))
    except SyntaxError as error:
        return min(error.lineno or 1, len(lines)) - 1
    except (ValueError, RecursionError):
        pass
    return None
