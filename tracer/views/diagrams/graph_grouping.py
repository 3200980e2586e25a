"""Which nodes of an autograd graph belong together, so that one card can stand for them."""

from collections.abc import Callable

from tracer.analysis.state.registries import changes_to
from tracer.trace import Trace
from tracer.trace.tables import Graph
from tracer.trace.values import TensorValue


class Structure:
    def __init__(self, trace: Trace, graph: Graph) -> None:
        self.nodes = graph.nodes
        self.users: list[list[int]] = [[] for _ in graph.nodes]
        for number, node in enumerate(graph.nodes):
            for source in dict.fromkeys(node.inputs):
                self.users[source].append(number)
        self.holders: dict[int, int] = {}  # tensor -> the module that has it as a parameter
        for change in changes_to(trace, "_parameters"):
            if isinstance(change.value, TensorValue):
                self.holders.setdefault(change.value.tensor, change.module)
        self.order = self._inputs_first()
        self.knows_modules = any(node.module is not None for node in graph.nodes)

    def owners(self, owner_of: Callable[[int], int | None]) -> dict[int, int]:
        """The owner of each node that has one. `owner_of` gives the module that stands for a module."""
        owners = {}
        for number, node in enumerate(self.nodes):
            module = node.module if node.tensor is None else self.holders.get(node.tensor)
            if module is not None and (owner := owner_of(module)) is not None:
                owners[number] = owner
                if not self.knows_modules and len(self.users[number]) == 1:
                    owners[self.users[number][0]] = owner
        return owners

    def groups(self, owners: dict[int, int]) -> list[list[int]]:
        """Connected nodes with one owner, inputs first. Each call of a module makes its own group."""
        group_of: dict[int, int] = {}
        for start in self.order:
            pending = [] if start in group_of else [start]
            while pending:
                number = pending.pop()
                group_of[number] = start
                pending += [
                    other
                    for other in (*self.nodes[number].inputs, *self.users[number])
                    if other not in group_of
                    and number in owners
                    and owners.get(other) == owners[number]
                    and not (self._is_shared_leaf(number) or self._is_shared_leaf(other))
                ]
        groups: dict[int, list[int]] = {}
        for number in self.order:
            groups.setdefault(group_of[number], []).append(number)
        position = {number: index for index, number in enumerate(self.order)}
        return sorted(groups.values(), key=lambda group: position[group[-1]])

    def _is_shared_leaf(self, number: int) -> bool:
        return self.nodes[number].tensor is not None and len(self.users[number]) > 1

    def _inputs_first(self) -> list[int]:
        """A leaf comes just before its first use. The graph may be deeper than Python's stack."""
        order: list[int] = []
        seen: set[int] = set()
        pending = [(number, False) for number in reversed(range(len(self.nodes)))]
        while pending:
            number, is_ready = pending.pop()
            if is_ready:
                order.append(number)
            elif number not in seen:
                seen.add(number)
                inputs = sorted(self.nodes[number].inputs, key=self.is_weight)
                pending += [(number, True), *((source, False) for source in reversed(inputs))]
        return order

    def is_weight(self, number: int) -> bool:
        return self.nodes[number].tensor is not None or self.nodes[number].name == "TBackward0"
