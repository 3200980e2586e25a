"""Reading the autograd graph from `grad_fn`, which both backends offer and which changes nothing."""

import bisect
import operator
from collections.abc import Callable
from typing import Any

from tracer.capture import names
from tracer.capture.inspection import WeakTable
from tracer.capture.logger.functions.describer import Describer
from tracer.trace.tables import Graph, GraphNode
from tracer.trace.values import TensorValue, make

MAX_CHAIN = 6
MAX_NODES_BEHIND = 64  # a plain tensor; what is made in `__init__` has only a few

_first = operator.itemgetter(0)


class GraphReader:
    def __init__(
        self, describer: Describer, max_nodes: int, note_leaf: Callable[[object, TensorValue], None]
    ) -> None:
        self.graphs: dict[Graph, int] = {}  # a training loop makes the same graph again and again
        self.op_modules: WeakTable[int] = WeakTable()  # minitorch: the module that each op ran in
        self.already_read: set[int | str] = set()  # behind which modules and loss functions
        # PyTorch, for each thread: from which node's number on, ops ran in which module.
        self.node_modules: list[list[tuple[int, int | None]]] = []
        self._describer = describer
        self._nodes_left = max_nodes
        self._note_leaf = note_leaf

    def read(self, outputs: object) -> tuple[int, list[Any]] | None:
        """The number of the graph behind some tensors, and its live nodes."""
        roots = map(self._grad_fn, self._describer.find_tensors(outputs))
        # PyTorch makes node objects on demand: holding them keeps their ids apart.
        live = list({id(root): root for root in roots if root is not None}.values())
        if not live or self._nodes_left <= 0:
            return None
        places = {id(root): place for place, root in enumerate(live)}
        inputs, complete = [], True
        for node in live:
            has_room, own = len(live) < self._nodes_left, []
            for source in _sources(node):
                if (place := places.get(key := id(source))) is None:
                    if not has_room:
                        complete = False
                        continue
                    place = places[key] = len(live)
                    live.append(source)
                own.append(place)
            inputs.append(tuple(own))
        node_names = list(map(node_name, live))
        nodes = list(map(self._describe, live, node_names, inputs, _sequence(live, node_names)))
        count = len(self.graphs)
        number = self.graphs.setdefault(Graph(tuple(nodes), complete), count)
        if number == count:  # it is a new one
            self._nodes_left -= len(nodes)
        return number, live

    def module_of(self, node: Any) -> int | None:
        """Where a node's op ran. PyTorch's threads each number their own nodes, which may leave a doubt."""
        if not hasattr(type(node), "_sequence_nr"):
            return self.op_modules.get(node)
        number, found = node._sequence_nr(), set()
        for homes in self.node_modules:
            if place := bisect.bisect_right(homes, number, key=_first):
                found.add(homes[place - 1][1])
        found.discard(None)
        return found.pop() if len(found) == 1 else None

    def oldest_node(self, outputs: object) -> int:
        """The lowest number of an op's node behind some tensors; 0 if they have none."""
        numbers = [
            backend.node_number(node)
            for tensor in self._describer.find_tensors(outputs)
            if (backend := self._describer.backend_of_tensor(tensor)) and (root := backend.grad_fn(tensor))
            for node in nodes_behind([root])
            if node_name(node) != names.LEAF_NODE
        ]
        return min(numbers, default=0)

    def chain_behind(self, tensor: object) -> tuple[str, ...]:
        """The last autograd nodes on the way to a tensor, latest first, back to where two ways meet."""
        chain: list[str] = []
        node = self._grad_fn(tensor)
        while node is not None and len(chain) < MAX_CHAIN:
            chain.append(node_name(node))
            sources = _sources(node)
            node = sources[0] if len(sources) == 1 else None
        return tuple(chain)

    def leaves_behind(self, tensor: object) -> tuple[TensorValue, ...]:
        root = self._grad_fn(tensor)
        nodes, leaves = [] if root is None else [root], []
        for node in nodes:
            if node_name(node) == names.LEAF_NODE:
                leaves.append(self._describer.describe(node.variable, "form"))
            elif len(nodes) < MAX_NODES_BEHIND:
                nodes += _sources(node)
        return tuple(dict.fromkeys(leaf for leaf in leaves if isinstance(leaf, TensorValue)))

    def clear(self) -> None:
        self.graphs.clear()
        self.op_modules.clear()
        for homes in self.node_modules:
            homes.clear()

    def _grad_fn(self, tensor: object) -> Any:
        backend = self._describer.backend_of_tensor(tensor)
        return backend and backend.grad_fn(tensor)

    def _describe(self, node: Any, name: str, inputs: tuple[int, ...], sequence: int) -> GraphNode:
        if name == names.LEAF_NODE:
            leaf = self._describer.describe(variable := node.variable, "form")
            if isinstance(leaf, TensorValue):
                self._note_leaf(variable, leaf)
                return make(GraphNode, (name, (), leaf.shape, leaf.tensor, None, 0))
        return make(GraphNode, (name, inputs, _output_shape(node), None, self.module_of(node), sequence))


def _sequence(nodes: list[Any], node_names: list[str]) -> list[int]:
    """Each node's `GraphNode.sequence`."""
    sequence = [0] * len(nodes)
    if all(hasattr(cls, "_sequence_nr") for cls in set(map(type, nodes))):
        ops = [(nodes[n]._sequence_nr(), n) for n, name in enumerate(node_names) if name != names.LEAF_NODE]
        for rank, (_, place) in enumerate(sorted(ops), 1):
            sequence[place] = rank
    return sequence


def node_name(node: Any) -> str:
    return str(node.name()).rpartition("::")[2]


def nodes_behind(roots: list[Any]) -> list[Any]:
    found = {id(root): root for root in roots}
    pending = list(found.values())
    while pending:
        new = {id(source): source for source in _sources(pending.pop()) if id(source) not in found}
        found |= new
        pending += new.values()
    return list(found.values())


def _sources(node: Any) -> list[Any]:
    return [source for source, _ in node.next_functions if source is not None]


def _output_shape(node: Any) -> tuple[int, ...] | None:
    try:
        shape = node.output_shape if hasattr(type(node), "output_shape") else node._input_metadata[0].shape
    except (AttributeError, IndexError, RuntimeError):  # older PyTorch, or an output without one shape
        return None
    return tuple(shape) if set(map(type, shape)) <= {int} else None
