"""The events as a tree that the focus stage prunes. Traces nest deeply, so nothing here recurses."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from tracer.trace import Trace
from tracer.trace.events import Event


class Fold(NamedTuple):
    """Calls that were left out after a shown one."""

    first: int  # the steps that they cover
    last: int
    calls: int  # how many, not counting what is inside them
    modules: tuple[int, ...]  # the modules that they were made on
    last_call: int  # the step of the last of them
    like: int | None = None  # they repeat the shown calls from this step on ...
    times: int | None = None  # ... exactly this often; None if irregularly
    resized: bool = False  # the same calls, but with other sizes or settings
    others: tuple[int, ...] = ()  # those of `modules` that the shown calls were not made on

    def elsewhere(self, context: int | None) -> tuple[list[int], bool]:
        """`others` without the enclosing module, and whether some calls were on the shown modules too."""
        others = [module for module in self.others if module != context]
        return others, bool(set(self.modules) - {context, *others})


class Node:
    __slots__ = ("event", "children", "closed", "like", "fold", "structure", "shapes", "follows", "failed")

    def __init__(self, event: Event) -> None:
        self.event = event
        self.children: list[Node] = []
        self.closed = False  # its inside is left out
        self.like: int | None = None  # an earlier step that shows such an inside
        self.fold: Fold | None = None
        self.structure = 0  # equal for calls that make the same calls, whatever the sizes
        self.shapes = 0  # equal for calls in which all tensors, also those further inside, have equal shapes
        self.follows: tuple[
            bool, ...
        ] = ()  # for each argument with data, whether the call before this one gave it
        self.failed = False  # an exception left it or something inside it

    def close(self, like: int | None = None) -> None:
        if self.children:
            self.children, self.closed, self.like = [], True, like


def outline(trace: Trace, join_threads: bool) -> list[Node]:
    nodes: dict[int | None, Node] = {}
    tops: list[Node] = []
    for event in trace.events:
        parent = nodes.get(event.parent or (event.started_by if join_threads else None))
        node = nodes[event.step] = Node(event)
        (parent.children if parent else tops).append(node)
    return tops


def walk(tops: list[Node]) -> Iterator[tuple[Node, Node | None]]:
    """Each node with its parent, parents first. A node's children may be changed while it is visited."""
    pending: list[tuple[Node, Node | None]] = [(node, None) for node in reversed(tops)]
    while pending:
        node, parent = pending.pop()
        yield node, parent
        for child in node.children[::-1]:
            pending.append((child, node))


def all_nodes(tops: list[Node]) -> list[Node]:
    """Level by level, so each comes before its children. Quicker than `walk`."""
    nodes = list(tops)
    for node in nodes:
        nodes += node.children
    return nodes


def keep(tops: list[Node], wanted: Callable[[Node, Node | None], bool]) -> list[Node]:
    """Put the children of each unwanted node in its place. Children are judged before their parent."""
    parents = [node for node in all_nodes(tops) if node.children]
    for parent in [*reversed(parents), None]:
        kept = []
        for node in parent.children if parent else tops:
            if wanted(node, parent):
                kept.append(node)
            else:
                kept += node.children
        if parent:
            parent.children = kept
    return kept


def fold_over(hidden: list[Node], like: int | None = None, times: int | None = None) -> Fold:
    events = [node.event for node in hidden]
    modules = dict.fromkeys(event.module for event in events if event.module is not None)
    last = max(event.end or event.step for event in events)
    return Fold(events[0].step, last, len(events), tuple(modules), events[-1].step, like, times)
