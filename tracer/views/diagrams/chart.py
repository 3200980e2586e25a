"""A chart is cards and the links between them. The tree, the classes and the graph are all charts."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from tracer.views.rows import Line, Span

Entry = tuple[Span, ...]  # a line of a card: one cell, or a name and what to say of it
Direction = Literal["down", "right"]


@dataclass
class Card:
    heading: Entry
    role: str  # its colour
    sections: list[list[Entry]] = field(default_factory=list)
    dashed: bool = False
    aside: bool = False  # it stands beside the main path


class Link(NamedTuple):
    """`upper` is placed above, or to the left of, `lower`. Both index `Chart.cards`."""

    upper: int
    lower: int
    kind: Literal["child", "shared", "unregistered", "base", "gradient"]
    label: str = ""


@dataclass
class Chart:
    """Its text is not yet clean."""

    title: Line
    cards: list[Card] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    sideways: bool = False

    def add(self, card: Card) -> int:
        self.cards.append(card)
        return len(self.cards) - 1

    def count_ends(self) -> int:
        """How many cards have nothing below them: they decide how broad the chart is."""
        return len(self.cards) - len({link.upper for link in self.links})


def at_most(count: int, entries: list[Entry]) -> list[Entry]:
    if len(entries) <= count:
        return entries
    return [*entries[: count - 1], ((f"… {len(entries) - count + 1:,} more", "quiet"),)]
