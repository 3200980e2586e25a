"""Telling a pasted copy of the library's module.py from a student's own Module.

It says so only where no honest answer could be meant. A short method has few ways to be written, and the
lessons print several, so a few equal methods are no sign of anything.
"""

import ast
import functools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tracer.classroom.checks.expectations import expect
from tracer.classroom.language import say
from tracer.classroom.sources import read_source

_SHORTEST_METHOD = 4  # statements
_MOST_SHARED = 30  # statements; well above __getattr__, named_modules and train together
_PRIVATE_PARTS = ("torch.nn.modules._", "minitorch.nn.modules._")

Shape = tuple[str, ...]


def expect_own_work(student: Any) -> None:
    """Fail if the student's file is built on the library's private helpers, or is largely its text."""
    trees = list(_with_neighbours(Path(student.__file__)))
    advice = say(
        "Reading the library is fine. Then close it, and write your own.",
        "可以阅读库的源码，但读完请合上它，自己写。",
    )
    for name in (name for tree in trees for name in _imported(tree)):
        expect(
            not name.startswith(_PRIVATE_PARTS),
            say(
                f"Your file imports {name}, a private part of the library's Module. {advice}",
                f"你的文件导入了 {name}，它是库里 Module 的私有部分。{advice}",
            ),
        )
    own = {shape: size for tree in trees for shape, _, size in _methods(tree)}
    if sum(own.values()) <= _MOST_SHARED:
        return
    shared = {shape: name for shape, name, _ in _librarys_methods() if shape in own}
    names = ", ".join(list(shared.values())[:5])
    expect(
        sum(own[shape] for shape in shared) <= _MOST_SHARED,
        say(
            f"{len(shared)} of your methods are the library's, statement for statement: {names}. {advice}",
            f"你有 {len(shared)} 个方法与库里的逐句相同：{names}。{advice}",
        ),
    )


def _with_neighbours(file: Path) -> Iterator[ast.Module]:
    """A file, and those beside it that it imports. What cannot be read is reported when it runs."""
    files = [file]
    for path in files:
        try:
            tree = _parsed(read_source(path))
        except (OSError, SyntaxError, ValueError):
            continue
        yield tree
        for name in _imported(tree):
            neighbour = file.with_name(f"{name.partition('.')[0]}.py")
            if neighbour not in files and neighbour.is_file():
                files.append(neighbour)


# Each test of an exercise asks again, so what is read from a text is kept.
@functools.cache
def _parsed(source: str) -> ast.Module:
    return ast.parse(source)


@functools.cache
def _imported(tree: ast.Module) -> list[str]:
    names = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            names += [f"{node.module}.{alias.name}" for alias in node.names]
    return names


def _librarys_methods() -> list[tuple[Shape, str, int]]:
    from minitorch.nn.modules import module

    return _methods(_parsed(read_source(Path(module.__file__))))


@functools.cache
def _methods(tree: ast.Module) -> list[tuple[Shape, str, int]]:
    """The syntax of each function without any of its names or texts; its name; and how many statements."""
    methods = []
    for function in ast.walk(tree):
        if isinstance(function, ast.FunctionDef):
            body = function.body[1:] if ast.get_docstring(function) else function.body
            nodes = [node for statement in body for node in ast.walk(statement)]
            size = sum(isinstance(node, ast.stmt) for node in nodes)
            if size >= _SHORTEST_METHOD:
                methods.append((tuple(type(node).__name__ for node in nodes), function.name, size))
    return methods
