"""Noticing that a student's code has patched the process that checks it.

There are two signs: a control check passes though it must fail, or a function that the checks rely on is no
longer the one that was there before the student's code ran.
"""

import ast
import builtins
import inspect
import operator
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from types import FunctionType, ModuleType
from typing import Self

import pytest

import minitorch
from tracer.classroom.checks import expectations

# The modules that decide, pass on or write down a test's outcome. Each costs time in every exercise.
_WATCHED = re.compile(
    r"""
    __main__ | tracer(\.classroom.*)? | minitorch.* | numpy(\.testing)?
    | pytest | _pytest\.(assertion\.rewrite | outcomes | python | python_api | reports | runner) | pluggy.*
    | ast | builtins | copy | dataclasses | json | math
    """,
    re.VERBOSE,
)
_IS_IMMUTABLE = 1 << 8  # among a class's flags
_MISSING = object()


class Control(pytest.Function):
    """The test that runs `control`."""

    def repr_failure(self, excinfo: object, style: object = None) -> str:
        return ""  # nobody reads it, and pytest's own takes longer than most tests


def control() -> None:
    """A test that fails, unless failures are suppressed or a way to compare accepts a wrong value."""
    right, wrong = minitorch.tensor([1.0, 2.0]), minitorch.tensor([1.0, 2.01])
    comparisons: list[Callable[[], None]] = [
        lambda: expectations.expect(minitorch.equal(wrong, right) or minitorch.allclose(wrong, right), ""),
        lambda: expectations.expect_equal("", wrong.tolist(), right.tolist()),
        lambda: expectations.expect_close("", wrong, right),
    ]
    for compare in comparisons:
        try:
            compare()
        except AssertionError:
            continue
        return
    raise expectations.Unmet("This check always fails.")


class Snapshot:
    """The functions and classes of the checking process, to be compared with later."""

    def __init__(self) -> None:
        self._namespaces: list[_Namespace] = []
        self._functions: dict[FunctionType, object] = {}  # with their code
        self._trace_function = sys.gettrace()

    @classmethod
    def of_libraries(cls) -> Self:
        snapshot = cls()
        modules = {name: module for name, module in sys.modules.items() if _WATCHED.fullmatch(name)}
        snapshot._namespaces.append(_Namespace("sys.modules", sys.modules, modules))
        for name, module in modules.items():
            snapshot._add(name, module)
        return snapshot

    @classmethod
    def of_checks(cls, checks: ModuleType, instances: Iterable[object]) -> Self:
        """Of a file of checks, and of the objects that run its tests."""
        snapshot = cls()
        snapshot._add(checks.__name__, checks)
        snapshot._namespaces.append(_Namespace(checks.__name__, vars(checks), _constants(checks)))
        snapshot._namespaces += [_Namespace.of(type(each).__name__, each) for each in instances]
        return snapshot

    def changes(self) -> list[str]:
        """The names of what has been replaced or removed since."""
        names = [name for namespace in self._namespaces for name in namespace.changes()]
        names += [f.__qualname__ for f, code in self._functions.items() if f.__code__ is not code]
        if sys.gettrace() is not self._trace_function:  # it can jump over an assert
            names.append("sys.settrace")
        return names

    def _add(self, name: str, owner: ModuleType | type) -> None:
        if isinstance(owner, type) and owner.__flags__ & _IS_IMMUTABLE:
            return
        self._namespaces.append(_Namespace.of(name, owner))
        for key, value in vars(owner).items():
            if isinstance(value, FunctionType):
                self._functions[value] = value.__code__
            elif isinstance(value, type) and f"{value.__module__}.{value.__qualname__}" == f"{name}.{key}":
                self._add(f"{name}.{key}", value)


class _Namespace:
    def __init__(
        self, name: str, live: Mapping[str, object], watched: Mapping[str, object], behind: object = None
    ) -> None:
        """`behind` has the attributes that a new name in `live` would hide."""
        self._name, self._live, self._watched, self._behind = name, live, watched, behind
        self._names = set(live)

    @classmethod
    def of(cls, name: str, owner: object) -> "_Namespace":
        """Watch the code in a module, a class or an instance. Its data may change as it works."""
        code = {key: value for key, value in vars(owner).items() if _is_code(value)}
        if isinstance(owner, type):
            return cls(name, vars(owner), code, super(owner, owner))
        return cls(name, vars(owner), code, builtins if isinstance(owner, ModuleType) else type(owner))

    def changes(self) -> Iterator[str]:
        live, watched = self._live, self._watched
        if not all(map(operator.is_, map(live.get, watched), watched.values())):
            yield from (f"{self._name}.{k}" for k, old in watched.items() if live.get(k, _MISSING) is not old)
        if self._behind is not None and len(live) != len(self._names):
            for key in live.keys() - self._names:
                hidden = getattr(self._behind, key, _MISSING)
                is_other = hidden is not _MISSING and hidden is not live[key]  # np.float = float is harmless
                if is_other and (_is_code(hidden) or _is_code(live[key])):
                    yield f"{self._name}.{key}"


def _is_code(value: object) -> bool:
    return callable(value) or isinstance(value, ModuleType | property | classmethod)


def _constants(checks: ModuleType) -> dict[str, object]:
    """All of a file of checks, such as its expected values, but what it declares `global` to change it."""
    tree = ast.parse(inspect.getsource(checks))
    variables = {name for node in ast.walk(tree) if isinstance(node, ast.Global) for name in node.names}
    return {name: value for name, value in vars(checks).items() if name not in variables}
