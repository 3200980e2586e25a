"""What only the source around a call site can tell: how an op was written, and what a result was named."""

import ast
import itertools
import warnings
from types import CodeType

from tracer.capture import names
from tracer.capture.logger.calls import Call
from tracer.capture.origins import Origins
from tracer.trace.tables import Expression

_Operation = ast.BinOp | ast.AugAssign | ast.Compare | ast.UnaryOp | ast.Subscript | ast.Attribute


class _File:
    def __init__(self, filename: str, lines: list[str]) -> None:
        self.calls: dict[tuple[int | None, int | None], ast.Call] = {}  # by where they end
        self.operations: dict[tuple[int | None, ...], ast.AST] = {}  # by their whole position
        self.parents: dict[ast.AST, ast.AST] = {}
        self._lines = lines
        try:
            with warnings.catch_warnings(action="ignore"):  # the real compilation gave them
                tree = compile("".join(self._lines), filename, "exec", ast.PyCF_ONLY_AST, True)
        except (SyntaxError, ValueError, RecursionError):  # not plain Python
            return
        for node in ast.walk(tree):
            self.parents.update(dict.fromkeys(ast.iter_child_nodes(node), node))
            if isinstance(node, ast.Call):
                self.calls[node.end_lineno, node.end_col_offset] = node
            elif isinstance(node, _Operation):
                self.operations[node.lineno, node.end_lineno, node.col_offset, node.end_col_offset] = node

    def text(self, node: ast.expr | ast.stmt) -> str:
        """For a node on one line."""
        return self._lines[node.lineno - 1].encode()[node.col_offset : node.end_col_offset].decode()


class CallSites:
    def __init__(self, origins: Origins) -> None:
        self._origins = origins
        self._files: dict[str, _File] = {}
        self._positions: dict[tuple[int, int], tuple[int | None, ...]] = {}

    def lines(self, code: CodeType, offset: int) -> tuple[int, int]:
        """The first and last line of the instruction at `offset`."""
        first, last, _, _ = self._position(code, offset)
        return first or code.co_firstlineno, last or first or code.co_firstlineno

    def assigned_name(self, event: Call) -> str | None:
        """`net` in `net = LeNet()`, in `net = LeNet().to(device)`, and in `net = copy.deepcopy(other)`."""
        file, node = self._call(event, through="deepcopy")
        while file and node:
            parent = file.parents[node]
            if isinstance(parent, ast.Assign | ast.AnnAssign):
                return _simple_name(parent.targets[0] if isinstance(parent, ast.Assign) else parent.target)
            outer = file.parents.get(parent)
            gives_self = isinstance(parent, ast.Attribute) and parent.attr in names.SELF_RETURNING
            node = outer if gives_self and isinstance(outer, ast.Call) and outer.func is parent else None
        return None

    def called_name(self, event: Call) -> str | None:
        """`net` in `net(x)`."""
        _, node = self._call(event)
        return _simple_name(node.func) if node else None

    def is_discarded(self, event: Call) -> bool:
        """`net(x)` as a statement of its own, or `_ = net(x)`."""
        file, node = self._call(event)
        parent = file.parents[node] if file and node else None
        is_throwaway = isinstance(parent, ast.Assign) and _simple_name(parent.targets[0]) == "_"
        return is_throwaway or isinstance(parent, ast.Expr)

    def expression(self, code: CodeType, offset: int) -> ast.AST | None:
        """The call or the operation that the instruction at `offset` carries out."""
        position, file = self._position(code, offset), self._file(code.co_filename)
        return file.operations.get(position) or file.calls.get((position[1], position[3]))

    def spelling(self, op: Call, code: CodeType, offset: int, is_direct: bool) -> Expression | None:
        """None where the op is only a part of what that source does."""
        node, file = self.expression(code, offset), self._file(code.co_filename)
        operands: list[ast.expr]
        match node:
            case ast.BinOp(left, _, right) | ast.AugAssign(left, _, right):
                operands = [left, right]
            case ast.Subscript(value) if op.function == "__setitem__" and isinstance(
                parent := file.parents[node], ast.stmt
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
        text = file.text if node.lineno == node.end_lineno else ast.unparse
        return Expression(text(node), tuple(map(text, operands)))

    def _position(self, code: CodeType, offset: int) -> tuple[int | None, ...]:
        key = (id(code), offset)
        if key not in self._positions:
            positions = itertools.islice(code.co_positions(), max(offset, 0) // 2, None)
            self._positions[key] = next(positions, (None,) * 4)
        return self._positions[key]

    def _call(self, event: Call, through: str | None = None) -> tuple[_File | None, ast.Call | None]:
        """The call in the source that made this event: directly, or else by calling the name `through`."""
        if event.caller is None or (event.indirect and not through):
            return None, None
        file = self._file(event.caller.co_filename)
        _, last_line, _, last_column = self._position(event.caller, event.caller_offset)
        call = file.calls.get((last_line, last_column))
        if call and event.indirect:
            spelled = call.func.attr if isinstance(call.func, ast.Attribute) else _simple_name(call.func)
            call = call if spelled == through else None
        return file, call

    def _file(self, filename: str) -> _File:
        if filename not in self._files:
            self._files[filename] = _File(filename, self._origins.source(filename))
        return self._files[filename]


def _is_call_of(callee: ast.expr, op: Call) -> bool:
    name = callee.attr if isinstance(callee, ast.Attribute) else _simple_name(callee) or ""
    return name == op.function.rpartition(".")[2] or name.endswith("Tensor")


def _simple_name(node: ast.expr) -> str | None:
    if isinstance(node, ast.Attribute):
        owner = _simple_name(node.value)
        return owner and f"{owner}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else None
