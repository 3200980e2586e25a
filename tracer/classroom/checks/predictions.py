"""Comparing what a student wrote down with what a run gave."""

import ast
import contextlib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from tracer.classroom.checks import items
from tracer.classroom.checks.expectations import Unmet
from tracer.classroom.checks.items import Concept, Item, Sheet
from tracer.classroom.language import say
from tracer.classroom.sources import read_source

_LONGEST_VALUE = 400


def expect_prediction(
    student: Any,
    name: str,
    actual: Sequence[object] | Mapping[str, object],
    *,
    concept: Concept | str = "",
    given: int = 0,
) -> None:
    """Compare the list or dict that the student wrote as `name` with a real run, up to the first miss.

    `concept` tells the teacher what an item is about. The first `given` items of a list earn nothing.
    """
    sheet: Sheet = vars(student).get("_sheet") or Sheet()
    if not sheet.by_item:
        getattr(student, name)  # such a file must also run
    predicted = _written_out(Path(student.__file__), name)

    def about(item: object) -> str:
        return (concept if isinstance(concept, str) else concept(item)) or name

    if isinstance(actual, Mapping):
        if not isinstance(predicted, dict):
            raise Unmet(
                say(
                    f"{name} should be a dict, as in the starter, and is {predicted!r}.",
                    f"{name} 应该和初始文件里一样是字典，现在却是 {predicted!r}。",
                )
            )
        if sheet.by_item:  # a shape is as right in round brackets as in square ones
            lists = [key for key, real in actual.items() if isinstance(real, list)]
            predicted |= {key: list(predicted[key]) for key in lists if isinstance(predicted.get(key), tuple)}
        marked, miss = items.of_dict(name, predicted, actual, about), _miss_in_dict(name, predicted, actual)
    else:
        if not isinstance(predicted, list | tuple):
            raise Unmet(
                say(
                    f"{name} should be a list, in [square brackets], and is {predicted!r}.",
                    f"{name} 应该是写在方括号里的列表，现在却是 {predicted!r}。",
                )
            )
        marked = items.of_list(name, predicted, actual, about, given)
        miss = _miss_in_list(name, predicted, actual)
    sheet.items.extend(marked)
    if miss:
        right, asked = items.tally(marked)
        count = say(f"{name} has {right} of {asked} items right.", f"{name} 的 {asked} 项中答对 {right} 项。")
        if sheet.exam:
            raise Unmet(count)
        raise Unmet(f"{miss}\n{count}" if sheet.by_item and right else miss)


def answered(source: str, marked: Iterable[Item]) -> str:
    """The file with the run's own answers at its end, where they take the place of the blanks."""
    groups: dict[str, list[Item]] = {}
    for item in marked:
        groups.setdefault(item.name, []).append(item)
    for name, group in groups.items():
        real = [item for item in group if item.actual]
        if group[0].key:
            source += f"\n{name} = {{{', '.join(f'{item.key}: {item.actual}' for item in real)}}}\n"
        else:
            source += f"\n{name} = [{', '.join(item.actual for item in real)}]\n"
    return source


def source_of(path: Path) -> str:
    if not path.is_file():
        command = "`python -m tracer exercises init .`"
        raise Unmet(
            say(
                f"{path.name} is missing. {command} brings its starter back.",
                f"找不到 {path.name}。运行 {command} 可以恢复初始文件。",
            )
        )
    return read_source(path)


def undefined(path: Path, name: str) -> Unmet:
    return Unmet(
        say(
            f"{path.name} should define {name}, as the starter does, and does not.",
            f"{path.name} 应该和初始文件一样定义 {name}，但没有定义。",
        )
    )


def _written_out(path: Path, name: str) -> object:
    """A prediction that is computed by running the program is none."""
    source, value = source_of(path), None
    tree = ast.parse(source, str(path))
    for node in tree.body:
        if isinstance(node, ast.Assign | ast.AnnAssign):
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            if any(isinstance(target, ast.Name) and target.id == name for target in targets):
                value = node.value
    if value is not None:
        with contextlib.suppress(ValueError, TypeError):
            return ast.literal_eval(value)
    if not any(isinstance(node, ast.Name) and node.id == name for node in ast.walk(tree)):
        raise undefined(path, name)
    raise Unmet(
        say(
            f"{name} is computed. A prediction is written out, item by item, as plain values, "
            "with each text in quotes.",
            f"{name} 是算出来的。预测要逐项写成普通的值，文字要加引号。",
        )
    )


def _miss_in_list(name: str, predicted: Sequence[object], actual: Sequence[object]) -> str:
    if actual and not predicted:
        return say(
            f"{name} is still empty. Write down what you expect, before you run the program.",
            f"{name} 还是空的。先写下你的预测，再运行程序。",
        )
    for index in range(max(len(predicted), len(actual))):
        mine, real = list(predicted[index : index + 1]), list(actual[index : index + 1])
        if not mine:
            return say(
                f"{name} is right as far as it goes, but the run goes on after item {index}.",
                f"{name} 已写的部分都对，但第 {index} 项之后还有。",
            )
        if mine != real:
            where = say(f"{name} first goes wrong at item {index + 1}", f"{name} 最先错在第 {index + 1} 项")
            if index:
                where += say(f", after {actual[index - 1]!r}", f"，即 {actual[index - 1]!r} 之后")
            return _miss(where, repr(mine[0]), repr(real[0]) if real else say("nothing more", "到此结束"))
    return ""


def _miss_in_dict(name: str, predicted: Mapping[object, object], actual: Mapping[str, object]) -> str:
    for key, real in actual.items():
        if predicted.get(key, ...) is ...:
            return say(f"{name} has no prediction for {key!r} yet.", f"{name} 还没有对 {key!r} 的预测。")
        if predicted[key] != real:
            where = say(f"{name} first goes wrong at {key!r}", f"{name} 最先错在 {key!r}")
            return _miss(where, repr(predicted[key]), repr(real))
    for extra in predicted:
        if extra not in actual:
            return say(
                f"{name} has an entry {extra!r}, which the exercise does not ask about.",
                f"{name} 里有一项 {extra!r}，题目并没有问它。",
            )
    return ""


def _miss(where: str, predicted: str, actual: str) -> str:
    predicted, actual = (
        text if len(text) <= _LONGEST_VALUE else text[:_LONGEST_VALUE] + " ..."
        for text in (predicted, actual)
    )
    return say(
        f"{where}.\n  you predicted: {predicted}\n  the run gave:  {actual}",
        f"{where}。\n  你的预测：{predicted}\n  运行结果：{actual}",
    )
