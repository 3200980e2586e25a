"""Facts that only the source around a call site can give: where a result went, and what it was named."""

import ast
import itertools
import linecache
from types import CodeType

from tracer.capture import names
from tracer.capture.log import Call
from tracer.trace.values import Value

# How far after a native call we look for the call that received its result.
_LOOK_AHEAD = 12


class _File:
    def __init__(self, filename: str) -> None:
        self.calls: dict[tuple[int | None, int | None], ast.Call] = {}  # by where they end
        self.parents: dict[ast.AST, ast.AST] = {}
        try:
            tree = compile("".join(linecache.getlines(filename)), filename, "exec", ast.PyCF_ONLY_AST, True)
        except (SyntaxError, ValueError, RecursionError):  # edited since it ran, or not plain Python
            return
        for node in ast.walk(tree):
            self.parents.update(dict.fromkeys(ast.iter_child_nodes(node), node))
            if isinstance(node, ast.Call):
                self.calls[node.end_lineno, node.end_col_offset] = node

    def next_statement(self, statement: ast.stmt) -> ast.stmt | None:
        for _, block in ast.iter_fields(self.parents[statement]):
            if isinstance(block, list) and statement in block[:-1]:
                following: ast.stmt = block[block.index(statement) + 1]
                return following
        return None


class CallSites:
    def __init__(self) -> None:
        self._files: dict[str, _File] = {}
        self._positions: dict[tuple[int, int], tuple[int | None, ...]] = {}
        self._uses: dict[ast.Call, list[ast.expr]] = {}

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
        first_line, last_line, first_column, last_column = self._position(code, offset)
        file = self._file(code.co_filename)
        for node in file.parents:
            if not isinstance(node, ast.BinOp | ast.AugAssign | ast.Compare):
                continue
            start, end = (node.lineno, node.col_offset), (node.end_lineno, node.end_col_offset)
            if (start, end) == ((first_line, first_column), (last_line, last_column)):
                return node
        return file.calls.get((last_line, last_column))

    def result_of_native(self, native: Call, later_siblings: list[Call]) -> Value | None:
        """Native code does not show its result, but the Python frame that it goes straight into does."""
        file, node = self._call(native)
        if file is None or node is None:
            return None
        if node not in self._uses:
            self._uses[node] = _uses(file, node)
        for use in self._uses[node]:
            consumer, enclosing = file.parents[use], native.outer
            if isinstance(consumer, ast.Return) and enclosing and enclosing.callee:
                return enclosing.result if enclosing.callee.code is native.caller else None
            for sibling in later_siblings[:_LOOK_AHEAD]:
                if sibling.caller is native.caller and sibling.caller_offset == native.caller_offset:
                    break  # the next round of a loop
                if sibling.caller is native.caller and (value := self._received(sibling, use)):
                    return value
        return None

    def _received(self, event: Call, use: ast.expr) -> Value | None:
        _, call = self._call(event, through=event.function if event.kind == "function" else None)
        if call is None or not event.args:
            return None
        if event.namespace == names.TENSOR_NAMESPACE:
            is_receiver = isinstance(call.func, ast.Attribute) and call.func.value is use
            return event.args[0].value if is_receiver else None
        if event.kind not in ("call", "function") or use not in call.args:
            return None
        index = call.args.index(use)
        if index >= len(event.args) or any(isinstance(arg, ast.Starred) for arg in call.args[:index]):
            return None
        received: Value = event.args[index].value
        return received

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
            self._files[filename] = _File(filename)
        return self._files[filename]


def _uses(file: _File, call: ast.Call) -> list[ast.expr]:
    """The expressions that surely hold the call's result: itself, or its variable in the next statement."""
    parent = file.parents[call]
    if not (isinstance(parent, ast.Assign) and isinstance(target := parent.targets[0], ast.Name)):
        return [call]
    following = file.next_statement(parent)
    if not isinstance(following, ast.Assign | ast.Return | ast.Expr) or following.value is None:
        return []
    nodes = list(ast.walk(following.value))
    rebinding = ast.NamedExpr | ast.Lambda | ast.comprehension
    in_place = any(isinstance(node, ast.Attribute) and node.attr.endswith("_") for node in nodes)
    if in_place or any(isinstance(node, rebinding) for node in nodes):
        return []
    return [node for node in nodes if isinstance(node, ast.Name) and node.id == target.id]


def _simple_name(node: ast.expr) -> str | None:
    if isinstance(node, ast.Attribute):
        owner = _simple_name(node.value)
        return owner and f"{owner}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else None
