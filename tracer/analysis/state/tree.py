"""The module trees at one moment, with parameter counts in which a tied weight counts once."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field

from tracer.analysis.events import failing_calls
from tracer.analysis.state.registries import RegistryHistory
from tracer.analysis.state.settings import layer_settings
from tracer.trace import Trace
from tracer.trace.events import Event
from tracer.trace.tables import ATTRIBUTES
from tracer.trace.values import ModuleValue, TensorValue, Value, tensors_in

HOOK_REGISTRIES = (
    "_forward_pre_hooks",
    "_forward_hooks",
    "_backward_pre_hooks",
    "_backward_hooks",
    "_state_dict_pre_hooks",
    "_state_dict_hooks",
    "_load_state_dict_pre_hooks",
    "_load_state_dict_post_hooks",
)


Shapes = tuple[tuple[int, ...] | None, ...]


@dataclass(eq=False, repr=False)
class TreeNode:
    """A module at one place in a tree."""

    module: int
    name: str  # its key in the parent's `_modules`; "" for a root
    path: str
    depth: int
    registered: bool = True  # False for one that its holder keeps in a plain list or the like
    same_as: TreeNode | None = None  # a shared module, or a cycle: it is spelled out there
    parameters: dict[str, TensorValue] = field(default_factory=dict)
    buffers: dict[str, TensorValue] = field(default_factory=dict)
    unsaved: tuple[str, ...] = ()  # the buffers that are not persistent
    plain: dict[str, TensorValue] = field(default_factory=dict)  # public tensors that are in no registry
    tied: dict[str, str] = field(default_factory=dict)  # parameter -> the path at which it was counted
    hooks: int = 0
    training: bool | None = None
    calls: int = 0
    has_thinned_calls: bool = False  # beyond those
    output: Value | None = None  # of its first call
    shapes: tuple[Shapes, ...] = ()  # all those that its output tensors had
    ops: tuple[str, ...] = ()  # that its first `forward` ran itself
    settings: tuple[str, ...] = ()
    error: str | None = None  # the exception that ended the program, if that left this module's call
    children: list[TreeNode] = field(default_factory=list)
    count: int = 0  # the parameters here and below that were not counted earlier in the tree
    trainable: int = 0

    @property
    def frozen(self) -> str:
        """In a word or two, for all that is here and below; "" if everything is trained."""
        return "" if self.trainable == self.count else "partly frozen" if self.trainable else "frozen"

    @property
    def is_failing(self) -> bool:
        """Whether the exception came from here, and not from a child."""
        return self.error is not None and not any(child.error for child in self.children)

    def walk(self) -> Iterator[TreeNode]:
        pending = [self]
        while pending:
            node = pending.pop()
            yield node
            pending.extend(reversed(node.children))


def module_trees(
    trace: Trace, history: RegistryHistory, step: int | None = None, tops: Sequence[int] | None = None
) -> list[TreeNode]:
    """One tree for each root, or for each of `tops`, once `step` has returned or else at the end."""
    moment = history.end if step is None else history.after(trace.event(step))
    last_step = len(trace.events) if step is None else trace.event(step).end or len(trace.events)
    builder = _Builder(trace, history, moment, last_step)
    if tops is not None:
        return [builder.tree(top) for top in tops]
    trees = [builder.tree(root) for root in builder.roots()]
    latest = {trace.modules[tree.module].variable: tree for tree in trees}

    def disuse(tree: TreeNode) -> tuple[bool, bool, bool]:
        """Never called; some of its parts went into another model; its variable was given to a later one."""
        variable = trace.modules[tree.module].variable
        lost_parts = any(
            trace.modules[node.module].root != tree.module for node in tree.walk() if node.registered
        )
        is_called = tree.calls or any(child.calls for child in tree.children if not lost_parts)
        return (
            not is_called,
            lost_parts,
            not is_called and latest[variable] is not tree and variable is not None,
        )

    return sorted(trees, key=disuse) if step is None else trees


class SubtreeKeys:
    """Numbers that are equal for subtrees which one line or card may stand for."""

    def __init__(self, trees: Sequence[TreeNode], class_of: Callable[[int], str]) -> None:
        self.layouts: dict[TreeNode, int] = {}  # the same classes in the same arrangement and state
        self.identical: dict[TreeNode, int] = {}  # the same sizes too
        numbers: dict[Hashable, int] = {}
        for node in [node for tree in trees for node in reversed(list(tree.walk()))]:
            trainable = [parameter.requires_grad for parameter in node.parameters.values()]
            state = node.registered, node.hooks, node.training, node.error, all(trainable), tuple(node.tied)
            inside = tuple([(child.name, self.layouts[child]) for child in node.children])
            own = class_of(node.module), node.same_as is None, node.ops
            layout = self.layouts[node] = numbers.setdefault((own, state, inside), len(numbers))
            tensors = (*node.parameters.values(), *node.buffers.values())
            forms = tuple([(t.shape, t.dtype, t.device, t.requires_grad) for t in tensors])
            below = tuple([self.identical[child] for child in node.children])
            sizes = forms, node.settings, node.shapes, node.calls, node.same_as
            self.identical[node] = numbers.setdefault((layout, sizes, below), len(numbers))


def main_trees(trees: list[TreeNode], trace: Trace) -> list[TreeNode]:
    """Without what the program only used on the way: a loss, a slice of a model, a copied template."""

    def is_own(tree: TreeNode) -> bool:
        has_own_children = any(trace.modules[child.module].root == tree.module for child in tree.children)
        return has_own_children or bool(tree.parameters or tree.buffers)

    def is_used(tree: TreeNode) -> bool:
        return trace.modules[tree.module].variable is not None or any(node.calls for node in tree.walk())

    own = [tree for tree in trees if is_own(tree)] or trees
    return [tree for tree in own if is_used(tree)] or own


class _Builder:
    def __init__(self, trace: Trace, history: RegistryHistory, moment: int, last_step: int) -> None:
        self._trace, self._history, self._moment = trace, history, moment
        self._existing = [n for n in range(len(trace.modules)) if history.exists(n, moment)]
        self._children = {number: history.children(number, moment) for number in self._existing}
        self._registered = {child for children in self._children.values() for child in children.values()}
        self._held: dict[int, list[int]] = {}
        for number in self._existing:
            holder = trace.modules[number].holder
            if holder in self._children and holder is not None and number not in self._registered:
                self._held.setdefault(holder, []).append(number)
        self._calls: dict[int, int] = {}
        self._thinned = {m for span in trace.thinned if span.after <= last_step for m in span.modules}
        self._outputs: dict[int, Value] = {}
        self._shapes: dict[int, dict[Shapes, None]] = {}
        self._errors = {
            e.module: e.error
            for e in failing_calls(trace)
            if e.kind in ("call", "forward") and (e.end or 0) <= last_step
        }
        self._forwards: dict[int | None, Event] = {}
        for event in trace.events[:last_step]:
            if event.kind == "forward":
                self._forwards.setdefault(event.module, event)
            if event.kind == "call" and event.module is not None:
                original = trace.modules[event.module].replica_of
                number = event.module if original is None else original
                self._calls[number] = self._calls.get(number, 0) + 1
                if event.result is not None and (event.end or 0) <= last_step:
                    self._outputs.setdefault(number, event.result)
                    shapes = tuple([tensor.shape for tensor in tensors_in(event.result)])
                    self._shapes.setdefault(number, {})[shapes] = None

    def roots(self) -> list[int]:
        held = {number for numbers in self._held.values() for number in numbers}
        at_end = self._moment == self._history.end
        changes = () if at_end else self._trace.changes[: self._moment]
        former = {
            c.value.module for c in changes if c.registry == "_modules" and isinstance(c.value, ModuleValue)
        }
        return [
            number
            for number in self._existing
            if (info := self._trace.modules[number]).replica_of is None
            and number not in held
            and (info.root == number if at_end else number not in former)
        ]

    def tree(self, top: int) -> TreeNode:
        root = TreeNode(top, "", "", 0)
        placed: dict[int, TreeNode] = {}
        counted: dict[int, str] = {}
        order = []
        for node in root.walk():  # `_fill` adds the children just before the walk asks for them
            order.append(node)
            if node.module in placed:
                node.same_as = placed[node.module]
            else:
                placed[node.module] = node
                self._fill(node, counted)
        for node in reversed(order):
            for child in node.children:
                if child.registered:
                    node.count += child.count
                    node.trainable += child.trainable
        return root

    def _fill(self, node: TreeNode, counted: dict[int, str]) -> None:
        history, number, moment = self._history, node.module, self._moment
        prefix = node.path + "." if node.path else ""
        for registry in history.registries(number):
            if registry == "_parameters":
                node.parameters = history.tensors(number, registry, moment)
            elif registry == "_buffers":
                node.buffers = history.tensors(number, registry, moment)
                buffers = history.entries(number, registry, moment)
                node.unsaved = tuple([name for name, change in buffers.items() if not change.persistent])
            elif registry in HOOK_REGISTRIES:
                node.hooks += len(history.entries(number, registry, moment))
        attributes = history.tensors(number, ATTRIBUTES, moment)
        node.plain = {name: tensor for name, tensor in attributes.items() if not name.startswith("_")}
        node.training = history.training(number, moment)
        node.has_thinned_calls = number in self._thinned
        node.calls, node.output = self._calls.get(number, 0), self._outputs.get(number)
        node.shapes, node.error = tuple(self._shapes.get(number, ())), self._errors.get(number)
        node.settings = layer_settings(number, self._trace, history, moment)
        if forward := self._forwards.get(number):
            node.ops = tuple([e.function for e in self._trace.children(forward.step) if e.kind == "function"])
        for name, parameter in node.parameters.items():
            if parameter.tensor in counted:
                node.tied[name] = counted[parameter.tensor]
            else:
                counted[parameter.tensor] = prefix + name
                node.count += parameter.numel
                node.trainable += parameter.numel * parameter.requires_grad
        for name, child in self._children.get(number, {}).items():
            node.children.append(TreeNode(child, name, prefix + name, node.depth + 1))
        for child in self._held.get(number, ()):
            name = self._trace.modules[child].held_as or "?"
            node.children.append(TreeNode(child, name, prefix + name, node.depth + 1, registered=False))
