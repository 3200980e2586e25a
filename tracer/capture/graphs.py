"""Reading the autograd graph from `grad_fn`, which both backends offer and which changes nothing."""

from collections.abc import Callable, Sequence
from typing import Any

from tracer.capture.describer import Describer
from tracer.capture.inspection import WeakTable
from tracer.trace import Graph, GraphNode
from tracer.trace.values import TensorValue


class GraphReader:
    def __init__(
        self, describer: Describer, max_nodes: int, note_leaf: Callable[[object, TensorValue], None]
    ) -> None:
        self.graphs: dict[Graph, int] = {}  # a training loop makes the same graph again and again
        self.op_modules: WeakTable[int] = WeakTable()  # minitorch: the module that each op ran in
        self.already_read: set[int | str] = set()  # module numbers and loss functions
        self._describer = describer
        self._nodes_left = max_nodes
        self._note_leaf = note_leaf

    def read(self, outputs: object) -> tuple[int, dict[int, int]] | None:
        """The number of the graph behind some tensors, and the numbers of its nodes by their ids."""
        live: list[Any] = []  # PyTorch makes node objects on demand: holding them keeps their ids apart
        numbers: dict[int, int] = {}

        def number(node: object) -> int:
            if id(node) not in numbers:
                numbers[id(node)] = len(live)
                live.append(node)
            return numbers[id(node)]

        for tensor in self._describer.find_tensors(outputs):
            backend = self._describer.backend_of_tensor(tensor)
            if backend and (root := backend.grad_fn(tensor)) is not None:
                number(root)
        if not live or self._nodes_left <= 0:
            return None
        nodes, complete = [], True
        for node in live:
            sources = [source for source, _ in node.next_functions if source is not None]
            if len(live) >= self._nodes_left:
                complete = complete and all(id(source) in numbers for source in sources)
                sources = [source for source in sources if id(source) in numbers]
            nodes.append(self._describe(node, [number(source) for source in sources]))
        if all(hasattr(type(node), "_sequence_nr") for node in live):
            ops = [place for place, node in enumerate(nodes) if node.tensor is None]
            for sequence, place in enumerate(sorted(ops, key=lambda place: live[place]._sequence_nr()), 1):
                nodes[place] = nodes[place]._replace(sequence=sequence)
        graph = Graph(tuple(nodes), complete)
        if graph not in self.graphs:
            self._nodes_left -= len(nodes)
        return self.graphs.setdefault(graph, len(self.graphs)), numbers

    def _describe(self, node: Any, inputs: Sequence[int]) -> GraphNode:
        name = node.name().rpartition("::")[2]
        if name == "AccumulateGrad":
            leaf = self._describer.describe(node.variable)
            if isinstance(leaf, TensorValue):
                self._note_leaf(node.variable, leaf)
                return GraphNode(name, (), leaf.shape, leaf.tensor)
        return GraphNode(name, tuple(inputs), _output_shape(node), None, self.op_modules.get(node))


def _output_shape(node: Any) -> tuple[int, ...] | None:
    try:
        shape = node.output_shape if hasattr(type(node), "output_shape") else node._input_metadata[0].shape
    except (AttributeError, IndexError, RuntimeError):  # older PyTorch, or an output without one shape
        return None
    return tuple(shape) if all(type(size) is int for size in shape) else None
