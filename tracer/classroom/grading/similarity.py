"""Answers that are alike once names, comments and layout are set aside. It is a lead, never a verdict."""

import ast
import builtins
import functools
import importlib.util
import itertools
import keyword
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from tracer.classroom.exercises.catalogue import Exercise
from tracer.classroom.grading.grade import Grade
from tracer.classroom.sources import read_source

# The runs of tokens in a text, each this long. Moving a function or a few lines leaves most of them.
Fingerprint = frozenset[tuple[str, ...]]
_RUN = 8

_FEWEST_RUNS = 50  # right answers that are shorter than some five lines are alike anyway
_ALIKE = 0.85
_SHORT, _ALIKE_IF_SHORT = 100, 0.95
_FROM_A_LIBRARY = 0.6  # the stages ask for a simpler Module, so its text is seldom taken whole
_TOKEN = re.compile(r"\w+|\S")
_FIXED_NAMES = frozenset([*dir(builtins), *keyword.kwlist])
_LIBRARIES = {"minitorch": "minitorch's source", "torch": "PyTorch's source"}
_LIBRARY_FILES = ("nn/modules/module.py", "nn/modules/container.py", "nn/modules/linear.py", "optim/sgd.py")


@dataclass(frozen=True)
class Match:
    students: tuple[str, ...]
    source: str  # "" for each other
    exercises: tuple[str, ...]


def matches(grades: Mapping[str, Grade], solutions: Sequence[Path]) -> list[Match]:
    """`grades` are by the name to show. Those who match in most exercises come first."""
    found: dict[tuple[tuple[str, ...], str], list[str]] = {}
    for result in next(iter(grades.values())).results:
        exercise = result.exercise
        if exercise.kind != "predict":
            for students, source in _matches_in(exercise, grades, solutions):
                found.setdefault((students, source), []).append(exercise.name)
    listed = []
    copiers: dict[tuple[str, tuple[str, ...]], list[str]] = {}  # who took the same share a line
    for (students, source), names in found.items():
        if source:
            copiers.setdefault((source, tuple(names)), []).extend(students)
        else:
            listed.append(Match(students, source, tuple(names)))
    listed += [Match(tuple(students), source, names) for (source, names), students in copiers.items()]
    return sorted(listed, key=lambda match: -len(match.exercises))


def _matches_in(
    exercise: Exercise, grades: Mapping[str, Grade], solutions: Sequence[Path]
) -> Iterator[tuple[tuple[str, ...], str]]:
    starter = exercise.starter()
    given, given_lines = fingerprint(starter), set(starter.splitlines())
    files = [folder / exercise.file for folder in solutions]
    solved = [fingerprint(read_source(file)) - given for file in files if file.is_file()]
    unexplained = {}
    for student, grade in grades.items():
        text = _with_helpers(exercise, grade)
        changed = [line for line in text.splitlines() if line not in given_lines]
        if sum(len(_TOKEN.findall(line)) + _RUN for line in changed) < _FEWEST_RUNS:
            continue  # most fixes end here, which saves parsing them
        own = fingerprint(text) - given
        if len(own) < _FEWEST_RUNS:
            continue
        if any(_are_alike(own, solution) for solution in solved):
            yield (student,), "the solution"
        elif library := _library_of(own):
            yield (student,), library
        else:
            unexplained[student] = own
    for group in _groups(unexplained):
        yield group, ""


def _with_helpers(exercise: Exercise, grade: Grade) -> str:
    """An answer, and the files beside it that it imports."""
    answer = grade.files.get(exercise.file, "")
    answers = {result.exercise.file for result in grade.results}
    imported = {f"{name}.py" for name in re.findall(r"^\s*(?:from|import)\s+(\w+)", answer, re.MULTILINE)}
    return "\n".join([answer, *(grade.files.get(name, "") for name in sorted(imported - answers))])


def _are_alike(first: Fingerprint, second: Fingerprint) -> bool:
    """Padding a copy with more code does not hide it."""
    shared, shorter = len(first & second), min(len(first), len(second))
    return shared >= _FEWEST_RUNS and shared >= (_ALIKE_IF_SHORT if shorter < _SHORT else _ALIKE) * shorter


def _groups(prints: Mapping[str, Fingerprint]) -> list[tuple[str, ...]]:
    group_of = {student: frozenset([student]) for student in prints}
    for first, second in itertools.combinations(prints, 2):
        if second not in group_of[first] and _are_alike(prints[first], prints[second]):
            joined = group_of[first] | group_of[second]
            group_of.update(dict.fromkeys(joined, joined))
    return [tuple(sorted(group)) for group in dict.fromkeys(group_of.values()) if len(group) > 1]


def _library_of(own: Fingerprint) -> str | None:
    shared = {label: len(own & _library(package)) for package, label in _LIBRARIES.items()}
    label = max(shared, key=shared.__getitem__)
    return label if shared[label] >= max(_FEWEST_RUNS, _FROM_A_LIBRARY * len(own)) else None


@functools.cache
def _library(package: str) -> Fingerprint:
    """Empty if it is not installed. It is read, not imported."""
    spec = importlib.util.find_spec(package)
    files = [Path(spec.origin).parent / name for name in _LIBRARY_FILES] if spec and spec.origin else []
    return frozenset().union(*(fingerprint(read_source(file)) for file in files if file.is_file()))


def fingerprint(source: str) -> Fingerprint:
    """Empty if Python cannot read it."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
        plain = _Anonymous(_defined_in(tree)).visit(tree)
        texts = [ast.unparse(statement) for statement in _pieces(plain)]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return frozenset()
    runs: set[tuple[str, ...]] = set()
    for tokens in map(_TOKEN.findall, texts):
        runs.update(zip(*(tokens[start:] for start in range(_RUN)), strict=False))
    return frozenset(runs)


def _pieces(tree: ast.Module | ast.ClassDef) -> Iterator[ast.stmt]:
    """Each function by itself, so that their order does not count."""
    for statement in tree.body:
        if isinstance(statement, ast.ClassDef):
            yield from _pieces(statement)
        elif not (isinstance(statement, ast.If) and "__name__" in ast.unparse(statement.test)):
            yield statement


def _defined_in(tree: ast.AST) -> set[str]:
    """The attributes whose names the author was free to choose."""
    names = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef):
            names.add(node.name)
        elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
            names.add(node.attr)
    return {name for name in names if not name.startswith("__")}


class _Anonymous(ast.NodeTransformer):
    """Blanks what can be changed without understanding it: names, texts, annotations and docstrings."""

    def __init__(self, defined: set[str]) -> None:
        self._defined = defined

    def generic_visit(self, node: ast.AST) -> ast.AST:
        match node:
            case ast.Expr(ast.Constant()) | ast.Import() | ast.ImportFrom() | ast.AnnAssign(value=None):
                return ast.Pass()
            case ast.AnnAssign(value=ast.expr() as value):
                node = ast.copy_location(ast.Assign([node.target], value), node)
            case ast.JoinedStr() | ast.Constant(str()):
                return ast.Constant("")
            case ast.Name() if node.id not in _FIXED_NAMES:
                node.id = "x"
            case ast.Attribute() if node.attr in self._defined:
                node.attr = "x"
            case ast.arg():
                node.arg, node.annotation = "x", None
            case ast.FunctionDef():
                node.name, node.returns = "x", None
            case ast.ExceptHandler(name=str()):
                node.name = "x"
        super().generic_visit(node)
        if isinstance(body := getattr(node, "body", None), list):
            body[:] = [statement for statement in body if not isinstance(statement, ast.Pass)]
        return node

    visit_Constant = generic_visit
