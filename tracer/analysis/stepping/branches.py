"""Which way a call went through its `if` statements, deduced from the lines that it is known to have run.

A trace holds no line events: only the line at which a call ended, and the lines from which it made further
calls. Whatever does not follow from those with certainty is left unmarked.
"""

import ast
import warnings
from collections.abc import Iterator, Sequence
from typing import NamedTuple

Function = ast.FunctionDef | ast.AsyncFunctionDef
_REPEATABLE = ast.For | ast.AsyncFor | ast.While | Function


class Branch(NamedTuple):
    tests: tuple[tuple[int, bool], ...] = ()  # the line of an `if` or `elif`, and whether its test held
    skipped: frozenset[int] = frozenset()  # lines that surely did not run
    aside: frozenset[int] = frozenset()  # the rest of the signature, the docstring, and inner functions


def parse_function(lines: Sequence[str], first: int) -> Function | None:
    """The function whose text starts at line `first`; None for a lambda or broken text."""
    is_indented = bool(lines) and lines[0][:1].isspace()
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse("\n".join(["if True:" if is_indented else "", *lines]))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    ast.increment_lineno(tree, first - 2)
    statements = tree.body[0].body if is_indented and isinstance(tree.body[0], ast.If) else tree.body
    return statements[0] if statements and isinstance(statements[0], Function) else None


def deduce(function: Function, calling: frozenset[int], last: int | None, raised: bool) -> Branch:
    """`calling` are the lines that made calls, and `last` is the one at which the function was left."""
    deduction = _Deduction(calling if last is None else calling | {last}, last, raised)
    deduction.block(function.body, finished=False, repeats=False)
    opening = function.body[0]
    code_starts = _end(opening) + 1 if ast.get_docstring(function) else opening.lineno
    aside = set(range(function.lineno + 1, code_starts))
    for inner in function.body:
        if isinstance(inner, Function) and not any(inner.lineno <= n <= _end(inner) for n in calling):
            aside.update(range(inner.lineno + 1, _end(inner) + 1))
    return Branch(tuple(sorted(deduction.tests.items())), frozenset(deduction.skipped), frozenset(aside))


class _Deduction:
    def __init__(self, ran: frozenset[int], last: int | None, raised: bool) -> None:
        self._ran, self._last, self._raised = ran, last, raised
        self.tests: dict[int, bool] = {}
        self.skipped: set[int] = set()

    def block(self, block: list[ast.stmt], finished: bool, repeats: bool) -> None:
        """`finished`: it ran to its end. `repeats`: it may have run several times, each in its own way."""
        for index, statement in enumerate(block):
            rest = block[index + 1 :]
            if isinstance(statement, ast.If):
                self._choice(statement, finished or self._has_run(rest, after=_end(statement)), repeats)
            else:  # `try` and `with` can swallow an exception, so what follows them proves nothing
                for inner in _blocks(statement):
                    self.block(inner, False, repeats or isinstance(statement, _REPEATABLE))
            if not repeats and self._is_last(statement.lineno, _end(statement)):
                self._skip(rest, after=_end(statement))
                return

    def _choice(self, choice: ast.If, passed: bool, repeats: bool) -> None:
        test_end = _end(choice.test)
        in_body = self._has_run(choice.body, after=test_end)
        in_else = self._has_run(choice.orelse, after=test_end)
        held: bool | None = None
        if in_body or repeats:
            held = True if in_body and not in_else else None
        elif in_else or passed and _always_leaves(choice.body):
            held = False
        elif passed and _always_leaves(choice.orelse):
            held = True
        elif not self._raised and choice.body[0].lineno > test_end and self._is_last(choice.lineno, test_end):
            held = False  # the function fell off its end at this test

        if held is not None:
            self.tests[choice.lineno] = held
        for block, is_taken in ((choice.body, held), (choice.orelse, None if held is None else not held)):
            if is_taken is False and not repeats:
                self._skip(block, after=test_end if block is choice.body else _end(choice.body[-1]))
            else:
                self.block(block, passed and bool(is_taken), repeats)

    def _has_run(self, block: list[ast.stmt], after: int) -> bool:
        return bool(block) and any(max(after + 1, block[0].lineno) <= n <= _end(block[-1]) for n in self._ran)

    def _is_last(self, first: int, last: int) -> bool:
        return self._last is not None and first <= self._last <= last

    def _skip(self, block: list[ast.stmt], after: int) -> None:
        if block and not self._has_run(block, after):
            self.skipped.update(range(after + 1, _end(block[-1]) + 1))


def _end(node: ast.stmt | ast.expr) -> int:
    return node.end_lineno or node.lineno


def _blocks(statement: ast.stmt) -> Iterator[list[ast.stmt]]:
    for _, field in ast.iter_fields(statement):
        if isinstance(field, list) and field:
            if isinstance(field[0], ast.stmt):
                yield field
            elif isinstance(field[0], ast.ExceptHandler | ast.match_case):
                yield from (clause.body for clause in field)


def _always_leaves(block: list[ast.stmt]) -> bool:
    last = block[-1] if block else None
    if isinstance(last, ast.If):
        return _always_leaves(last.body) and _always_leaves(last.orelse)
    return isinstance(last, ast.Return | ast.Raise)
