"""What only the source around an instruction can tell: how an op was written, and what a result was named."""

import ast
import contextlib
import dis
import functools
import itertools
import operator
import warnings
from collections.abc import Mapping, Sequence
from types import CodeType

from tracer.capture import names
from tracer.capture.log import Entry, File
from tracer.trace.tables import Expression

BLOCKS = ("body", "handlers", "orelse", "finalbody", "cases")  # the fields of a statement that hold others
_CACHE = dis.opmap["CACHE"]
_Operation = ast.BinOp | ast.AugAssign | ast.Compare | ast.UnaryOp | ast.Subscript | ast.Attribute
_LEAVES = {ast.Name, ast.Constant, ast.Load, ast.Store}  # they hold no call or operation


@functools.lru_cache(256)
def _positions(code: CodeType) -> list[tuple[int | None, ...]]:
    return list(code.co_positions())


def position(code: CodeType, offset: int) -> tuple[int | None, ...]:
    """An instruction's first and last line, and its first and last column."""
    positions, place = _positions(code), max(offset, 0) // 2
    return positions[place] if place < len(positions) else (None,) * 4


def instruction_at(code: CodeType, offset: int) -> int:
    """Where it begins. Once Python has specialised a call, its frame points into the cache behind it."""
    while offset > 0 and code.co_code[offset] == _CACHE:
        offset -= 2
    return offset


def lines_at(code: CodeType, offset: int) -> tuple[int, int]:
    first, last, _, _ = position(code, offset)
    return first or code.co_firstlineno, last or first or code.co_firstlineno


@functools.lru_cache(1024)
def last_line(code: CodeType) -> int:
    return max(filter(None, map(operator.itemgetter(1), _positions(code))), default=code.co_firstlineno)


def own_text(code: CodeType, lines: Sequence[str]) -> str:
    """A function's part of its file, at the same lines and columns. `if 1:` allows its indent."""
    first, last = code.co_firstlineno, last_line(code)
    margin = _indent("".join(lines[first - 1 : first]))
    while last < len(lines) and _indent(lines[last]) > margin:  # what the compiler has dropped
        last += 1
    is_indented = first > 1 and margin > 0
    return "\n" * (first - 1 - is_indented) + "if 1:\n" * is_indented + "".join(lines[first - 1 : last])


def _indent(line: str) -> float:
    text = line.lstrip()
    return len(line) - len(text) if text and text[0] != "#" else float("inf")


@functools.lru_cache(256)
def parse(text: str) -> ast.Module | None:
    """None if it is not Python by itself."""
    try:
        return ast.parse(text)
    except (SyntaxError, ValueError):
        return None


class _Tree:
    """A syntax tree's calls and operations, by their positions."""

    def __init__(self, root: ast.AST | None) -> None:
        self.calls: dict[tuple[int | None, int | None], ast.Call] = {}  # by where they end
        self.operations: dict[tuple[int | None, ...], ast.AST] = {}  # by their whole position
        self.parents: dict[ast.AST, ast.AST] = {}
        nodes = [root] if root else []
        for node in nodes:
            for child in ast.iter_child_nodes(node):
                if type(child) not in _LEAVES:
                    self.parents[child] = node
                    nodes.append(child)
            if isinstance(node, ast.Call):
                self.calls[node.end_lineno, node.end_col_offset] = node
            elif isinstance(node, _Operation):
                self.operations[node.lineno, node.end_lineno, node.col_offset, node.end_col_offset] = node


_tree_of = functools.lru_cache(256)(_Tree)


class Syntax:
    def __init__(self, files: Mapping[str, File]) -> None:
        self._files = files
        self._trees: dict[int, _Tree] = {}  # by a function's id

    def tree(self, code: CodeType) -> _Tree:
        """Only a function's own lines are parsed, where that can be done: a library's files are long."""
        if id(code) not in self._trees:
            lines, root = self._files[code.co_filename].lines, None
            # The real compilation has given the warnings.
            with contextlib.suppress(RecursionError), warnings.catch_warnings(action="ignore"):
                root = (code.co_name[0] != "<" and parse(own_text(code, lines))) or parse("".join(lines))
            self._trees[id(code)] = _tree_of(root)
        return self._trees[id(code)]

    def expression(self, code: CodeType, offset: int) -> ast.AST | None:
        """The call or the operation that the instruction at `offset` carries out."""
        return self.tree(code).operations.get(position(code, offset)) or self._call(code, offset)

    def assigned_name(self, code: CodeType, offset: int, is_direct: bool) -> str | None:
        """`net` in `net = LeNet()`, in `net = LeNet().to(device)`, and in `net = copy.deepcopy(other)`."""
        node, parents = self._call(code, offset), self.tree(code).parents
        while node and (is_direct or _last_name(node.func) == "deepcopy"):
            parent, is_direct = parents[node], True
            if isinstance(parent, ast.Assign | ast.AnnAssign):
                return _simple_name(parent.targets[0] if isinstance(parent, ast.Assign) else parent.target)
            outer = parents.get(parent)
            gives_self = isinstance(parent, ast.Attribute) and parent.attr in names.SELF_RETURNING
            node = outer if gives_self and isinstance(outer, ast.Call) and outer.func is parent else None
        return None

    def called_name(self, code: CodeType, offset: int) -> str | None:
        """`net` in `net(x)`."""
        node = self._call(code, offset)
        return _simple_name(node.func) if node else None

    def receiver_name(self, code: CodeType, offset: int, method: str) -> str | None:
        """`net` in `net.generate(x)`, for the method `generate`."""
        owner, _, name = (self.called_name(code, offset) or "").rpartition(".")
        return owner if owner and name == method else None

    def is_discarded(self, code: CodeType, offset: int) -> bool:
        """`net(x)` as a statement of its own, or `_ = net(x)`."""
        node = self._call(code, offset)
        parent = self.tree(code).parents[node] if node else None
        is_throwaway = isinstance(parent, ast.Assign) and _simple_name(parent.targets[0]) == "_"
        return is_throwaway or isinstance(parent, ast.Expr)

    def spelling(self, op: Entry, code: CodeType, offset: int, is_direct: bool) -> Expression | None:
        """None where the op is only a part of what that source does."""
        node, lines = self.expression(code, offset), self._files[code.co_filename].lines
        operands: list[ast.expr]
        match node:
            case ast.BinOp(left, _, right) | ast.AugAssign(left, _, right):
                operands = [left, right]
            case ast.Subscript(value) if op.function == "__setitem__" and isinstance(
                parent := self.tree(code).parents[node], ast.stmt
            ):
                node, operands = parent, [value]
            case ast.Subscript(value) | ast.UnaryOp(_, value):
                operands = [value]
            case ast.Attribute(value, name) if name in names.VIEW_ATTRIBUTES:
                operands = [value]
            case ast.Compare():
                operands = []  # Python may turn one round
            case ast.Call(callee, given) if is_direct or _is_call_of(callee, op):
                home = (_simple_name(callee) or "").partition(".")[0]
                is_method = op.namespace == names.TENSOR_NAMESPACE and home not in names.PACKAGE_SPELLINGS
                operands = [callee.value] if isinstance(callee, ast.Attribute) and is_method else []
                operands += itertools.takewhile(lambda each: not isinstance(each, ast.Starred), given)
            case _:
                return None

        def as_written(part: ast.expr | ast.stmt) -> str:
            return lines[part.lineno - 1].encode()[part.col_offset : part.end_col_offset].decode()

        text = as_written if node.lineno == node.end_lineno else ast.unparse
        return Expression(text(node), tuple(map(text, operands)))

    def _call(self, code: CodeType, offset: int) -> ast.Call | None:
        _, line, _, column = position(code, offset)
        return self.tree(code).calls.get((line, column))


def _is_call_of(callee: ast.expr, op: Entry) -> bool:
    return _last_name(callee) == op.function.rpartition(".")[2] or _last_name(callee).endswith("Tensor")


def _last_name(node: ast.expr) -> str:
    return node.attr if isinstance(node, ast.Attribute) else _simple_name(node) or ""


def _simple_name(node: ast.expr) -> str | None:
    if isinstance(node, ast.Attribute):
        owner = _simple_name(node.value)
        return owner and f"{owner}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else None
