"""The autograd graph as a chart: the backward nodes with their shapes, and the parameters that they fill."""

import math
from collections import Counter

from tracer.analysis.focus import Focused
from tracer.analysis.labels.formatting import plural, shape_label, shorten
from tracer.analysis.labels.names import Labels
from tracer.analysis.phases import levels_down
from tracer.errors import TracerError
from tracer.trace.events import Event
from tracer.trace.tables import Graph
from tracer.views.diagrams import text
from tracer.views.diagrams.chart import Card, Chart, Entry, Link
from tracer.views.diagrams.graph_grouping import Structure

MAX_CARDS = {"story": 44, "calls": 120, "all": 450}
MAX_DEPTH = 8


def graph_chart(shown: Focused, at: int | None = None) -> Chart:
    """The graph of the first backward pass, else the largest; or the one that was current at step `at`."""
    firsts: dict[int, Event] = {}
    events = [
        event
        for event in shown.whole.events
        if event.graph is not None
        and event.node is None
        and shown.focus.phase in (None, shown.phases[event.step])
    ]
    event = _choose(shown, events, at)
    assert event.graph is not None
    subject = f"the autograd graph at step {event.step}" if at else "the autograd graph"
    chart = Chart(text.title(shown.whole, subject))
    _Drawer(shown, shown.graphs[event.graph], chart).draw()
    for other in events:
        if other.kind == event.kind and other.graph is not None and other.graph != event.graph:
            firsts.setdefault(other.graph, other)
    if firsts:
        steps = ", ".join(f"--at {other.step}" for other in list(firsts.values())[:4])
        chart.notes.append(f"The trace has {plural(len(firsts), 'other graph')}: {steps}.")
    chart.notes += text.gaps(shown.whole)
    return chart


def _choose(shown: Focused, events: list[Event], at: int | None) -> Event:
    if not events:
        where = f"the {shown.focus.phase} phase" if shown.focus.phase else "this trace"
        raise TracerError(
            f"there is no autograd graph in {where}. It takes a call of a model with gradients on; "
            "for a model target, add --input, such as --input 1x3x32x32."
        )
    if at is not None:
        earlier = [event for event in events if event.step <= at]
        if not earlier:
            raise TracerError(f"there is no autograd graph yet at step {at}. Try --at {events[0].step}.")
        return earlier[-1]
    backward = next((event for event in events if event.kind == "backward"), None)
    return backward or max(events, key=lambda event: len(shown.graphs[event.graph or 0].nodes))


class _Drawer:
    def __init__(self, shown: Focused, graph: Graph, chart: Chart) -> None:
        self._shown, self._graph, self._chart = shown, graph, chart
        self._labels = Labels(shown.whole)
        self._structure = Structure(shown.whole, graph)
        self._places = {
            (info.root, info.path): number
            for number, info in enumerate(shown.modules)
            if not info.detached and info.replica_of is None
        }

    def draw(self) -> None:
        chart, focus = self._chart, self._shown.focus
        most = MAX_CARDS["all" if focus.depth is not None else focus.detail]
        wanted = self._wanted()
        groups = [[number] for number in self._structure.order if number in wanted]
        owners: dict[int, int] = {}
        top = min((self._level(module) for module in self._shown.tops or ()), default=0)
        deepest = min(max(map(self._level, range(len(self._shown.modules))), default=0) - top, MAX_DEPTH)
        for depth in range(deepest, 0, -1) if focus.depth is None else [focus.depth]:
            if len(groups) <= most and focus.depth is None:
                break
            owners = self._owners_at(top + depth, wanted)
            groups = [group for group in self._structure.groups(owners) if group[0] in wanted]

        chart.notes.append(
            "Arrows follow the gradient, from the output at the bottom to each leaf, whose .grad it fills."
            if groups
            else f"No node of this graph is known to belong to {focus.module}."
        )
        cards = [self._card(group, owners.get(group[0])) for group in groups]
        if any(len(group) > 1 for group in groups):
            chart.notes.append(self._grouping_note(len(wanted)))
        if len(groups) > most:
            middle = slice(most // 3, len(groups) - most // 3)
            hidden = [number for group in groups[middle] for number in group]
            heading = ((f"… {plural(len(hidden), 'more node')}", "heading"),)
            groups[middle], cards[middle] = [hidden], [Card(heading, "quiet", [self._contents(hidden)], True)]
            chart.notes.append(
                f"Folded: {plural(len(hidden), 'node')} in the middle. See more with --module."
            )
        chart.cards += cards
        card_of = {number: index for index, group in enumerate(groups) for number in group}
        pairs = [
            (card_of[source], card)
            for number, card in card_of.items()
            for source in self._graph.nodes[number].inputs
            if card_of.get(source, card) != card
        ]
        chart.links += [Link(upper, lower, "gradient") for upper, lower in dict.fromkeys(pairs)]
        if not self._graph.complete:
            chart.notes.append("The graph was too large to record whole: its far end is missing.")

    def _wanted(self) -> set[int]:
        if self._shown.tops is None:
            return set(self._structure.order)
        tops, modules = self._shown.tops, self._shown.history.below(self._shown.tops)
        wanted = set(self._structure.owners(lambda module: tops[0] if module in modules else None))
        leaves = [number for number in wanted if self._graph.nodes[number].tensor is not None]
        if not self._structure.knows_modules:
            wanted.update(user for leaf in leaves for user in self._structure.users[leaf])
        return wanted

    def _level(self, module: int) -> int:
        return levels_down(self._shown.modules[module])

    def _owners_at(self, level: int, wanted: set[int]) -> dict[int, int]:
        def ancestor(module: int) -> int | None:
            """A module that is higher up stands for itself, unless it has children."""
            info = self._shown.modules[module]
            if self._level(module) < level:
                return None if self._shown.history.children(module) else module
            return self._places.get((info.root, ".".join(info.path.split(".")[:level])), module)

        return {
            number: owner for number, owner in self._structure.owners(ancestor).items() if number in wanted
        }

    def _grouping_note(self, nodes: int) -> str:
        what = "its nodes"
        if not self._structure.knows_modules:
            what = "its parameters, since this trace does not say where an op ran"
        return f"Folded from {plural(nodes, 'node')}: a module's card holds {what}. --module opens one."

    def _card(self, group: list[int], owner: int | None) -> Card:
        last = self._graph.nodes[group[-1]]
        shape = [] if last.shape is None else [(shape_label(last.shape), "shape")]
        if len(group) > 1 and owner is not None:
            cls = shorten(self._labels.class_of(owner), text.MAX_NAME)
            return Card(((self._name(owner), "module"), (cls, ""), *shape), "module", [self._contents(group)])
        if last.tensor is not None:
            name = self._labels.tensor_name(last.tensor)
            heading = ((shorten(name or "a leaf tensor", text.MAX_NAME), "heading"), *shape)
            return Card(heading, "registry" if name else "quiet", aside=bool(name))
        has_path = last.module is not None and self._shown.modules[last.module].path
        place = [(self._name(last.module), "module")] if has_path and last.module is not None else []
        heading = ((shorten(last.name, text.MAX_NAME), "function"), *shape, *place)
        return Card(heading, "function", aside=self._structure.is_weight(group[-1]))

    def _name(self, module: int) -> str:
        return shorten(self._labels.module(module, module), text.MAX_NAME)

    def _contents(self, group: list[int]) -> list[Entry]:
        nodes = [self._graph.nodes[number] for number in group]
        ops = Counter(shorten(node.name, text.MAX_NAME) for node in nodes if node.tensor is None)
        names = [name if count == 1 else f"{name} ×{count:,}" for name, count in ops.most_common(2)]
        more = ops.total() - sum(count for _, count in ops.most_common(2))
        entries: list[Entry] = [((", ".join(names) + f", … {more:,} more" * bool(more), "function"),)]
        leaves = [node for node in nodes if node.tensor is not None]
        labels = [self._labels.tensor_name(leaf.tensor) or "a leaf tensor" for leaf in leaves]
        if len(leaves) > 2:
            size = plural(sum(math.prod(leaf.shape or ()) for leaf in leaves), "value")
            entries.append(((f"{text.name_range(labels)}: {len(leaves):,} tensors, {size}", "registry"),))
        elif leaves:
            listed = [
                f"{shorten(label, text.MAX_NAME)} {shape_label(leaf.shape)}"
                for label, leaf in zip(labels, leaves, strict=True)
            ]
            entries.append(((", ".join(listed), "registry"),))
        return entries if ops else entries[1:]
