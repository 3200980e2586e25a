"""Leaving out the import of a package that the student has and the grader lacks."""

import ast
import re
import warnings
from collections.abc import Iterable, Mapping

from tracer.classroom.runner.results import Result

_MISSING = re.compile(
    r"ModuleNotFoundError: (?:No module named '|minitorch has no |(?=\S+ is built on))([\w.]+)"
)
# As in another version of a library. The paths of the student's own files begin with a dot.
_MISSING_NAME = re.compile(r"ImportError: cannot import name '(\w+)' from '([\w.]+)' \((?!\.)")


def missing_packages(results: Iterable[Result]) -> set[str]:
    """The packages, or the dotted names in them, at whose import a check stopped."""
    problems = "\n".join(problem for result in results for problem in result.problems.values() if problem)
    return {*_MISSING.findall(problems), *(f"{mod}.{name}" for name, mod in _MISSING_NAME.findall(problems))}


def without_imports(files: Mapping[str, str], package: str) -> tuple[dict[str, str], set[str]]:
    """The files without their imports of the package, on the same lines, and the names that those bound."""
    changed, names = dict(files), set()
    for file, source in files.items():
        lines = source.encode("utf-8", "replace").split(b"\n")  # the columns of a syntax tree count bytes
        for node in _imports_from_the_end(source):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            if gone := [alias for alias in node.names if f"{prefix}{alias.name}.".startswith(f"{package}.")]:
                names |= {alias.asname or alias.name.partition(".")[0] for alias in gone}
                node.names = [alias for alias in node.names if alias not in gone]
                rest = ast.unparse(node).encode() if node.names else b"pass"
                first, last = node.lineno - 1, (node.end_lineno or node.lineno) - 1
                line = lines[first][: node.col_offset] + rest + lines[last][node.end_col_offset :]
                lines[first : last + 1] = [line] + [b""] * (last - first)
        changed[file] = b"\n".join(lines).decode()
    return changed, names


def _imports_from_the_end(source: str) -> list[ast.Import | ast.ImportFrom]:
    try:
        with warnings.catch_warnings(action="ignore"):
            nodes = [n for n in ast.walk(ast.parse(source)) if isinstance(n, ast.Import | ast.ImportFrom)]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []
    return sorted(nodes, key=lambda node: (node.lineno, node.col_offset), reverse=True)
