"""A function's statements, read from its source: where each one is, and which names it binds."""

import ast
import functools
import re
from collections.abc import Iterator, Sequence
from types import CodeType
from typing import Any, NamedTuple

from tracer.capture.syntax import BLOCKS, last_line, own_text, parse
from tracer.trace.lines import Statement, StatementKind

_KINDS: dict[type, StatementKind] = {
    ast.Return: "return", ast.Raise: "raise", ast.If: "if", ast.While: "while", ast.For: "for",
    ast.With: "with", ast.Try: "try", ast.TryStar: "try", ast.ExceptHandler: "except", ast.Match: "match",
    ast.match_case: "case", ast.FunctionDef: "def", ast.AsyncFunctionDef: "def", ast.ClassDef: "def",
}  # fmt: skip
_CONDITIONS = ("if", "while", "for", "except", "case")
_MUTATORS = {"append", "extend", "insert", "remove", "reverse", "sort", "clear", "update"}
# An invalid escape would make the parser warn the program a second time. An f-string needs its `\N{name}`.
_ESCAPE = re.compile(r"""\\[\\'"]|\\(?!\n|N\{)""")

Position = tuple[int, int]  # a line and a column


class Facts(NamedTuple):
    """What the logger needs to know of one statement."""

    kind: StatementKind
    names: tuple[str, ...]  # that it binds or changes, such as "q" and "self.keys"
    deleted: tuple[str, ...]
    body: range  # the indices of the statements in its first block
    has_outcome: bool
    ends_at_yield: bool


class Layout(NamedTuple):
    statements: tuple[Statement, ...]
    facts: tuple[Facts, ...]
    by_line: dict[int, int]  # a statement's index
    by_offset: dict[int, int]  # the same for the instructions of shared lines, such as `if done: break`


def layout_of(code: CodeType, source: Sequence[str]) -> Layout | None:
    """None if the lines of its file do not hold this function."""
    first, last = code.co_firstlineno, last_line(code)
    if last > len(source):
        return None
    if code.co_name == "<lambda>":
        facts = Facts("return", (), (), range(0), False, False)
        by_line = dict.fromkeys(range(first, last + 1), 0)
        return Layout((Statement(first, last, "return"),), (facts,), by_line, {})
    return _read_layout(code, "".join(source) if code.co_name == "<module>" else own_text(code, source))


@functools.lru_cache(1024)
def _read_layout(code: CodeType, text: str) -> Layout | None:
    function: Any = parse(_ESCAPE.sub(lambda found: "_" * len(found[0]), text))
    while code.co_name != "<module>" and type(function) in (ast.Module, ast.If) and function.body:
        function = function.body[0]
    is_it = function is not None and getattr(function, "name", "<module>") == code.co_name
    return _Reader(code, function.body, ":=" in text or ".pop(" in text).layout() if is_it else None


class _Clause(NamedTuple):
    node: Any
    kind: StatementKind
    start: Position  # with any decorators
    end: Position  # without the body
    line: int


class _Reader:
    def __init__(self, code: CodeType, body: list[ast.stmt], has_inner_targets: bool) -> None:
        self._code, self._has_inner_targets = code, has_inner_targets
        self._clauses = [self._clause(node) for node in _statements(body)]

    def layout(self) -> Layout:
        """A statement that shares its line and has no instruction, such as `pass`, is left out."""
        on_line: dict[int, list[_Clause]] = {}
        for clause in self._clauses:
            for line in _lines(clause):
                on_line.setdefault(line, []).append(clause)
        shared = {line: clauses for line, clauses in on_line.items() if len(clauses) > 1}
        owners = self._owners(shared)
        seen = set(owners.values())
        clauses = [each for each in self._clauses if each.line not in shared or each.node in seen]
        indices = {clause.node: index for index, clause in enumerate(clauses)}
        return Layout(
            tuple([Statement(clause.line, clause.end[0], clause.kind) for clause in clauses]),
            tuple([self._facts(clause, indices) for clause in clauses]),
            {line: indices[each.node] for each in clauses for line in _lines(each) if line not in shared},
            {offset: indices[node] for offset, node in owners.items()},
        )

    def _clause(self, node: Any) -> _Clause:
        kind = _KINDS.get(type(node), "simple")
        own = node.pattern if kind == "case" else node
        first = node.decorator_list[0] if kind == "def" and node.decorator_list else own
        if kind in ("simple", "return", "raise", "def"):
            end = node.end_lineno, node.end_col_offset
        else:
            ends = [(part.end_lineno, part.end_col_offset) for part in _header(node)]
            end = max(ends, default=(own.lineno, own.col_offset + 1))
        return _Clause(node, kind, (first.lineno, first.col_offset), end, own.lineno)

    def _owners(self, lines: dict[int, list[_Clause]]) -> dict[int, ast.AST]:
        """For each instruction on these lines, by its offset, the statement that it belongs to."""
        return {
            2 * place: clause.node
            for place, (line, _, column, _) in enumerate(self._code.co_positions() if lines else ())
            if line is not None and column is not None
            for clause in lines.get(line, ())
            if clause.start <= (line, column) < clause.end
        }

    def _facts(self, clause: _Clause, indices: dict[Any, int]) -> Facts:
        node, kind, first = clause.node, clause.kind, indices[clause.node] + 1
        inside = [] if kind == "def" else _statements(getattr(node, "body", []))
        body = range(first, first + sum([each in indices for each in inside]))
        names = _bound_names(node)
        for part in _header(node) if self._has_inner_targets and kind != "def" else ():
            for inner in ast.walk(part):
                match inner:
                    case ast.NamedExpr(target) | ast.Call(ast.Attribute(target, "pop")):
                        names += _target_names(target)
        deleted = [t.id for t in node.targets if type(t) is ast.Name] if type(node) is ast.Delete else []
        return Facts(
            kind,
            tuple([name for name in dict.fromkeys(names) if name not in deleted]),
            tuple(deleted),
            body,
            kind in _CONDITIONS and bool(body),
            type(node) is ast.Expr and type(node.value) is ast.Yield,
        )


def _statements(block: list[Any]) -> Iterator[Any]:
    """In the order of the source. Those that compile to nothing are left out, and so are inner functions'."""
    pending = block[::-1]
    while pending:
        node = pending.pop()
        match node:
            case (
                ast.Global()
                | ast.Nonlocal()
                | ast.AnnAssign(ast.Name(), value=None)
                | ast.Expr(ast.Constant(str()))
            ):
                continue
        yield node
        if _KINDS.get(type(node), "def") != "def":
            pending += [inner for name in BLOCKS for inner in getattr(node, name, ())][::-1]


def _header(node: ast.AST) -> list[Any]:
    """The expressions and patterns of a statement itself."""
    parts = [part for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr | ast.pattern)]
    return parts + [part for item in getattr(node, "items", ()) for part in ast.iter_child_nodes(item)]


def _lines(clause: _Clause) -> range:
    return range(clause.start[0], clause.end[0] + 1)


def _bound_names(node: ast.AST) -> list[str]:
    match node:
        case ast.Assign(targets) | ast.Delete(targets):
            return [name for target in targets for name in _target_names(target)]
        case ast.AugAssign(target) | ast.AnnAssign(target, value=ast.expr()) | ast.For(target):
            return _target_names(target)
        case ast.With(items):
            return [name for item in items for name in _target_names(item.optional_vars)]
        case ast.Expr(ast.Call(ast.Attribute(owner, method))):  # `outputs.append(y)`, `x.add_(1)`
            return _target_names(owner) if method in _MUTATORS or re.fullmatch(r"\w*[^_]_", method) else []
        case ast.FunctionDef(name) | ast.ClassDef(name) | ast.ExceptHandler(name=str(name)):
            return [name]
        case ast.match_case(pattern):
            return [name for part in ast.walk(pattern) if (name := getattr(part, "name", ""))]
    return []


def _target_names(target: ast.expr | None) -> list[str]:
    """`x[0] = 1` changes `x`."""
    match target:
        case ast.Tuple(items) | ast.List(items):
            return [name for item in items for name in _target_names(item)]
        case ast.Starred(inner) | ast.Subscript(inner):
            return _target_names(inner)
        case ast.Attribute(ast.Name() | ast.Attribute() as owner, attribute):
            is_dotted = not any(type(part) is ast.Subscript for part in ast.walk(owner))
            return [f"{name}.{attribute}" for name in _target_names(owner) if is_dotted]
        case ast.Name(name):
            return [name]
    return []
