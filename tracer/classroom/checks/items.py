"""A prediction taken apart into items, each right or wrong by itself."""

import contextlib
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

Concept = Callable[[Any], str]  # from a dict's key or a list's value to what that item is about

_MOST_ITEMS = 1000  # of a student's list; aligning takes the product of the two lengths


@dataclass(frozen=True)
class Item:
    """Keys and values are reprs. A value is "" where the student, or the run, has nothing."""

    name: str  # of the list or dict
    key: str  # "" in a list
    predicted: str
    actual: str
    concept: str = ""  # in words that are the same in every variant
    mistake: str = ""  # in such words too; "" if it is right or unanswered
    counts: bool = True

    @property
    def where(self) -> str:
        return f"{self.name}[{self.key}]" if self.key else self.name

    @property
    def is_right(self) -> bool:
        return self.predicted == self.actual


@dataclass(frozen=True)
class Sheet:
    """How the predictions of one test are marked, and the items so far."""

    by_item: bool = False
    exam: bool = False
    items: list[Item] = field(default_factory=list)


def tally(items: Sequence[Item]) -> tuple[int, int]:
    """How many are right, and of how many."""
    counted = [item for item in items if item.counts]
    return sum(item.is_right for item in counted), len(counted)


def of_dict(
    name: str, predicted: Mapping[Hashable, object], actual: Mapping[str, object], concept: Concept
) -> list[Item]:
    """Keys that are not asked about cost an item each, unless they stand in for missing ones."""
    items = []
    for key, real in actual.items():
        mine, mistake = predicted.get(key, ...), ""
        if mine is ...:
            written = ""
        elif mine == real:
            written = repr(real)
        else:
            written = repr(mine)
            # Numbers differ between variants, and would make each student's mistake look like another.
            mistake = (
                f"{written[:60]} instead of {real!r}" if isinstance(real, str | bool) else "a wrong value"
            )
        items.append(Item(name, repr(key), written, repr(real), concept(key), mistake))
    extra = [key for key in predicted if key not in actual][:_MOST_ITEMS]
    excess = len(predicted) - len(actual)
    return items + [
        Item(name, repr(key), repr(predicted[key]), "", counts=index < excess)
        for index, key in enumerate(extra)
    ]


def of_list(
    name: str, predicted: Sequence[object], actual: Sequence[object], concept: Concept, given: int
) -> list[Item]:
    """The longest part in the right order is right, so one slip does not spoil all that follows it."""
    free = min(given, len(actual))
    items = [Item(name, "", repr(real), repr(real), counts=False) for real in actual[:free]]
    if list(predicted[:free]) == list(actual[:free]):
        predicted = predicted[free:]
    predicted, actual = predicted[: len(actual) + _MOST_ITEMS], actual[free:]
    matches = _common_part(predicted, actual)
    surplus = [mine for index, mine in enumerate(predicted) if index not in matches.values()]
    for index, real in enumerate(actual):
        if index in matches:
            written, mistake = repr(real), ""
        elif real in surplus:
            surplus.remove(real)
            written, mistake = "", "put in the wrong place"
        else:
            written, mistake = "", "left out" if predicted else ""
        items.append(Item(name, "", written, repr(real), concept(real), mistake))
    excess = len(predicted) - len(actual)  # the other surplus has cost an item already, as one left out
    for index, mine in enumerate(surplus):
        mistake = "listed too often" if mine in actual else "listed, though the run does not have it"
        about = name
        with contextlib.suppress(Exception):  # the student's value may be anything
            about = concept(mine)
        items.append(Item(name, "", repr(mine)[:200], "", about, mistake, counts=index < excess))
    return items


def _common_part(predicted: Sequence[object], actual: Sequence[object]) -> dict[int, int]:
    """A longest common subsequence, as places in `actual` and their places in `predicted`."""
    longest = [[0] * (len(predicted) + 1) for _ in range(len(actual) + 1)]
    for a in reversed(range(len(actual))):
        for p in reversed(range(len(predicted))):
            if actual[a] == predicted[p]:
                longest[a][p] = longest[a + 1][p + 1] + 1
            else:
                longest[a][p] = max(longest[a + 1][p], longest[a][p + 1])
    matches, a, p = {}, 0, 0
    while a < len(actual) and p < len(predicted):
        if actual[a] == predicted[p]:
            matches[a] = p
            a, p = a + 1, p + 1
        elif longest[a + 1][p] > longest[a][p + 1]:
            a += 1
        else:
            p += 1
    return matches
