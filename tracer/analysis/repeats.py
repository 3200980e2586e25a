"""Folding repeats: the rounds of a loop, and runs of identical layers."""

import re
from collections.abc import Hashable

from tracer.analysis.outline import Node, fold_over, walk
from tracer.trace import Event
from tracer.values import ModuleValue, PlainValue, TensorValue, Value, leaves

# A run of this many calls that were each shown before is folded, even if it has no rhythm.
IRREGULAR_RUN = 8
_DIGITS = re.compile(r"\d+")


def mark_structure(tops: list[Node]) -> None:
    numbers: dict[Hashable, int] = {}
    for node, _ in reversed(list(walk(tops))):
        event = node.event
        name = event.name and _DIGITS.sub("#", event.name)
        own = (event.kind, event.function, name, event.registry, event.hook, event.scope, event.replaced)
        inside = tuple([child.structure for child in node.children])
        key = (own, event.error, event.hooks, _mode_given(event), inside)
        node.structure = numbers.setdefault(key, len(numbers))
        node.failed = event.error is not None or any(child.failed for child in node.children)


def fold_repeats(tops: list[Node]) -> list[Node]:
    tops = _fold_siblings(tops)
    for node, _ in walk(tops):
        if len(node.children) > 1:
            node.children = _fold_siblings(node.children)
    return tops


def _mode_given(event: Event) -> Value | None:
    """The value of an argument that switches between training and evaluation."""
    if event.kind == "setattr":
        return event.args[-1].value if event.name == "training" and event.args else None
    return next((argument.value for argument in event.args if argument.name == "training"), None)


def _keys(siblings: list[Node]) -> list[int]:
    """Equal for the same calls from the same line: on one module, or with the same sizes on several."""
    numbers: dict[Hashable, int] = {}
    keys = []
    for node in siblings:
        event = node.event
        place = (node.structure, event.caller_file, event.caller_line)
        on_this_module = (place, event.module, event.name)
        if on_this_module not in numbers:
            numbers[on_this_module] = numbers.setdefault((place, _sizes(event)), len(numbers))
        keys.append(numbers[on_this_module])
    return keys


def _sizes(event: Event) -> Hashable:
    named = [argument.value for argument in event.args if argument.name != "name"]
    return tuple([_size(leaf) for value in (*named, event.result) for leaf in leaves(value)])


def _size(value: Value) -> Hashable:
    if isinstance(value, TensorValue):
        return value.shape, value.device
    return None if isinstance(value, ModuleValue) else value.text if isinstance(value, PlainValue) else None


def _fold_siblings(siblings: list[Node]) -> list[Node]:
    keys = _keys(siblings)
    shown: list[Node] = []
    positions: dict[int, list[int]] = {}  # of the shown ones, by key
    index = 0
    while index < len(keys):
        start = index
        like, times, length = _repeat_at(keys, index, positions.get(keys[index], []))
        if length == 1 and all(len(node.children) < 2 for node, _ in walk([siblings[index]])):
            length = 0  # it takes one line, and so would "once more"
        index += length
        known = index
        while known < len(keys) and keys[known] in positions:
            known += 1
        if known - index >= IRREGULAR_RUN:
            index, times = known, None
        if index == start:
            positions.setdefault(keys[index], []).append(index)
            shown.append(siblings[index])
            index += 1
            continue
        if (earlier := shown[-1].fold) is not None:
            start, times = start - earlier.calls, None
        like = like if times else min(positions[key][0] for key in set(keys[start:index]))
        shown[-1].fold = fold_over(siblings[start:index], siblings[like].event.step, times)
    return shown


def _repeat_at(keys: list[int], index: int, earlier: list[int]) -> tuple[int, int | None, int]:
    """The block just before `index` that repeats furthest from there: its start, how often, how far."""
    best: tuple[int, int | None, int] = (index, None, 0)
    for start in reversed(earlier[-6:]):
        period, length = index - start, 0
        while index + length < len(keys) and keys[index + length] == keys[start + length]:
            length += 1
        if length // period * period > best[2]:
            best = (start, length // period, length // period * period)
    return best
