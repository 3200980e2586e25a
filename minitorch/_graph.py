"""The autograd graph: its nodes, grad mode, and the walk that carries gradients back through it.

For `loss = (w * x).sum()`, each op that ran is a node, and points at the nodes that made its inputs:

    loss.grad_fn = Sum  ->  Mul  ->  AccumulateGrad, which adds to w.grad

`loss.backward()` hands Sum a gradient of 1. Each node turns the gradient of its output into gradients of
its inputs, and passes them along the arrows. Read `Op` as far as `save`, and then `walk_backward`.

Everything here works on numpy arrays. Tensor sits one level up, in _tensor.py.
"""

from __future__ import annotations

import heapq
import itertools
import threading
import weakref
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Literal, Protocol, Self, TypeAlias

import numpy as np

from minitorch._device import device as Device

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
Shape: TypeAlias = tuple[int, ...]
Gradients: TypeAlias = Sequence[Array | None]
# Where a tensor came from: the node that made it, and which of that node's outputs it is.
Edge: TypeAlias = "tuple[Op | None, int]"
NO_EDGE: Edge = (None, 0)
Promotion: TypeAlias = Literal[
    "none",  # the inputs reach `forward` as they are
    "same",  # inputs of different dtypes are an error
    "common",  # all are cast to one dtype, and may be plain numbers
    "float",  # likewise, and that dtype is a floating one
]


class _GradMode(threading.local):
    """Whether ops are being recorded. Each thread has its own switch."""

    enabled = True
    inference = False


grad_mode = _GradMode()
_clock = itertools.count()


class Version:
    """Counts the in-place changes to some memory. A tensor and its views share one."""

    count = 0
    for_inference = False  # made under inference_mode, whose tensors may never join a graph


class _Holder(Protocol):
    """All that the graph knows of a tensor."""

    _array: Array
    _counter: Version


# A saved array, its memory's Version, the count at the time, and the input tensor that held it, if any.
_Watched: TypeAlias = tuple[Array, Version, int, weakref.ref[_Holder] | None]


class Op:
    """One use of an operation. Once `forward` has run, the same object is the result's `grad_fn`.

    A subclass takes its options in `__init__` and writes two methods:

        forward(*arrays)  returns a new array, or a tuple of them. An absent input arrives as None.
        backward(grad)    returns a tuple with a gradient, or None, for each input.

    Neither may write to the arrays it is given. A gradient may still have the broadcast shape and the
    promoted dtype: the walk reduces it to its input's.
    """

    # What a subclass may declare about itself. Most leave most of it as it is.
    promotion: Promotion = "none"  # what `apply` does about the inputs' dtypes
    elementwise: ClassVar[bool] = False  # the inputs broadcast, and the result keeps their memory order
    is_view: ClassVar[bool] = False  # the result shares the first input's memory
    differentiable: ClassVar[bool] = True
    number_first: ClassVar[bool] = False  # even the first input may be a number, as in 1 - x
    mixes_devices: ClassVar[bool] = False  # any devices will do; the result is on the first input's
    destination: Device | None = None  # the result's device, if it is not the inputs'
    keeps_channels_last = 0  # the result has that memory order if this many of the first inputs have
    contiguous = False  # the result is contiguous, whatever the order of the inputs
    guards_inplace_result: ClassVar[bool] = False  # once run in place, its result must stay as it is
    node_name = ""  # PyTorch's name for the node, where it is not the class name + "Backward0"
    called = ""  # what messages call it, where the class name would mean nothing to a user

    # Its place in the graph, which `apply` fills in.
    needs_input_grad: tuple[bool, ...] = ()  # one for each input, known before `forward` runs
    next_functions: tuple[Edge, ...] = ()  # for each input, the node that its gradient goes to
    outputs: Sequence[tuple[Shape, np.dtype[Any], Device]] = ()  # what the arriving gradients must be like
    out: Array | None = None  # offered by an in-place call: `forward` may write its result here
    hooks: NodeHooks | None = None
    _saved: tuple[Any, ...] | None = ()  # None once backward has freed them
    _watched: tuple[_Watched, ...] = ()
    _may_keep_grad = False  # set on a leaf's node: the gradient that arrives need not be copied
    _time = 0  # when it joined the graph

    def forward(self, *arrays: Any, **_: Any) -> Any:
        raise NotImplementedError

    def backward(self, *grads: Any, **_: Any) -> Gradients:
        raise NotImplementedError

    def save(self, *arrays: Array | None) -> None:
        """Keep arrays for `backward`, which reads them from `saved`. They are freed once it has run.

        An input or the result, if passed as it is and not as a view, is watched for in-place changes.
        """
        self._saved = arrays

    @property
    def saved(self) -> tuple[Any, ...]:
        return self._check_saved()

    def _check_saved(self) -> tuple[Any, ...]:
        if self._saved is None:
            raise RuntimeError(
                f"{self.name()} has already run, and has freed the tensors it saved. If it is from an "
                "earlier round or another model, cut it off with detach(). Only to go through the same graph "
                "twice on purpose, pass retain_graph=True the first time."
            )
        saved = self._saved
        for array, version, count, reference in self._watched:
            if version.count != count:
                raise RuntimeError(
                    f"{self.name()} saved a tensor of shape {list(array.shape)} for its gradient, but an "
                    f"in-place operation has changed it since (from version {count} to {version.count}). "
                    "That may be an optimizer's step that came before this backward pass, inplace=True, an "
                    "assignment to elements, or an operator such as +=."
                )
            # `tensor.data = ...` goes unnoticed, as in PyTorch: backward computes with the new values.
            if reference and (tensor := reference()) is not None and tensor._array is not array:
                saved = tuple(tensor._array if each is array else each for each in saved)
        return saved

    def name(self) -> str:
        return self.node_name or f"{type(self).__name__}Backward0"

    def named(self, node_name: str) -> Self:
        """Give this use of the op the name that PyTorch prints for it."""
        self.node_name = node_name
        return self

    @property
    def output_shape(self) -> Shape:
        return self.outputs[0][0]

    def register_prehook(self, hook: Callable[..., Any]) -> NodeHookHandle:
        """Call `hook(grad_outputs)` before this node runs. It may return replacements."""
        return NodeHookHandle(self._own_hooks().before, hook)

    def register_hook(self, hook: Callable[..., Any]) -> NodeHookHandle:
        """Call `hook(grad_inputs, grad_outputs)` after this node runs. It may return new grad_inputs."""
        return NodeHookHandle(self._own_hooks().after, hook)

    def __repr__(self) -> str:
        return f"<{self.name()} object at {id(self):#x}>"

    def _own_hooks(self) -> NodeHooks:
        if self.hooks is None:
            self.hooks = NodeHooks()
        return self.hooks

    def _link(self, edges: Sequence[Edge]) -> None:
        self.next_functions = tuple(edges)
        self._time = next(_clock)

    def _watch(self, array: Array, tensor: _Holder, is_input: bool = False) -> None:
        """If this very array was saved, note its version now, to compare with in backward."""
        for saved in self._saved or ():
            if saved is array:
                if tensor._counter.for_inference:
                    raise RuntimeError(
                        f"{self.name()} needs a tensor that was made under inference_mode, and autograd "
                        "may not keep those: clone() it, or make it under no_grad instead"
                    )
                reference = weakref.ref(tensor) if is_input and array is tensor._array else None
                self._watched += ((array, tensor._counter, tensor._counter.count, reference),)
                return

    def _run(self, grads: Gradients) -> Gradients:
        leads_nowhere = self.needs_input_grad and True not in self.needs_input_grad
        if leads_nowhere or (len(grads) == 1 and grads[0] is None):
            return [None] * len(self.next_functions)
        return self.backward(*grads)

    def _made_just_for_one(self, grad: Array | None, in_use: Gradients) -> bool:
        """Whether nothing else refers to this gradient's memory. An op may give one array to two inputs."""
        if grad is None or grad.base is not None or self.hooks:
            return False
        return sum(other is not None and (other is grad or other.base is grad) for other in in_use) == 1

    def _free(self) -> None:
        if self._saved:
            self._saved, self._watched = None, ()


class NodeHooks:
    """The hooks on one node. They take tensors, so a HookRunner from the level above calls them."""

    def __init__(self) -> None:
        self.on_tensors: dict[int, dict[int, Callable[..., Any]]] = {}  # by output number
        self.retained: dict[int, Callable[[], Any]] = {}  # weak references, from retain_grad()
        self.before: dict[int, Callable[..., Any]] = {}
        self.after: dict[int, Callable[..., Any]] = {}


class NodeHookHandle:
    def __init__(self, hooks: dict[int, Callable[..., Any]], hook: Callable[..., Any]) -> None:
        self.id = next(_clock)
        self._hooks = hooks
        hooks[self.id] = hook

    def remove(self) -> None:
        self._hooks.pop(self.id, None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.remove()


class HookRunner(Protocol):
    def on_tensors(self, node: Op, hooks: NodeHooks, grads: Gradients) -> Gradients: ...
    def before(self, node: Op, hooks: NodeHooks, grads: Gradients) -> Gradients: ...
    def after(self, node: Op, hooks: NodeHooks, results: Gradients, grads: Gradients) -> Gradients: ...


def walk_backward(
    roots: Sequence[tuple[Edge, Array]],
    runner: HookRunner,
    retain_graph: bool,
    targets: set[Op] | None = None,
    run_leaves: bool = True,
) -> dict[Op, Gradients]:
    """Carry gradients from `roots` towards the leaves, with a loop: graphs outgrow the recursion limit.

    A node runs once every node that uses its output has run; of those that are ready, the newest goes
    first. With `targets`, only what leads to them runs, and the gradients that reach them are returned.
    """
    arrived: dict[Op, list[Array | None]] = {}
    for edge, grad in roots:
        _deliver(arrived, edge, grad)
    waiting_for = _count_users(list(arrived))  # for each node, how many gradients are still to come
    on_the_way = None if targets is None else _leading_to(targets, list(waiting_for), run_leaves)
    # A heap gives its smallest entry first, hence the minus. The middle number only settles ties.
    ready = [(-node._time, next(_clock), node) for node in arrived if not waiting_for[node]]
    heapq.heapify(ready)
    reached: dict[Op, Gradients] = {}

    while ready:
        node = heapq.heappop(ready)[2]
        grads: Gradients = arrived.pop(node) if node in arrived else [None] * len(node.outputs)
        runs = on_the_way is None or node in on_the_way
        is_target = targets is not None and node in targets
        if node.hooks and (runs or is_target):
            grads = runner.on_tensors(node, node.hooks, grads)
        if is_target:
            reached[node] = grads
        if not runs:
            continue

        if node.hooks:
            grads = runner.before(node, node.hooks, grads)
        results = node._run(grads)  # the op's own `backward`
        if node.hooks:
            results = runner.after(node, node.hooks, results, grads)
        if not retain_graph:
            node._free()

        # Pass each input's gradient on to the node that made that input.
        for edge, result in zip(node.next_functions, results, strict=True):
            if (source := edge[0]) is None:
                continue
            if result is not None:
                _deliver(arrived, edge, result)
            waiting_for[source] -= 1
            if not waiting_for[source]:
                heapq.heappush(ready, (-source._time, next(_clock), source))
                if not source.next_functions:  # a leaf
                    source._may_keep_grad = node._made_just_for_one(result, [*results, *grads])
    return reached


def _deliver(arrived: dict[Op, list[Array | None]], edge: Edge, grad: Array) -> None:
    """A tensor that was used several times gets the sum of its gradients."""
    node, index = edge
    if node is None:
        return
    shape, dtype, _ = node.outputs[index]
    grad = fit_gradient(grad, shape, dtype)
    slots = arrived.get(node)
    if slots is None:
        slots = arrived[node] = [None] * len(node.outputs)
    earlier = slots[index]
    slots[index] = grad if earlier is None else np.asarray(earlier + grad)


def fit_gradient(grad: Array, shape: Shape, dtype: np.dtype[Any]) -> Array:
    """Undo broadcasting and type promotion: an element that was repeated gets the sum over its copies."""
    if grad.shape != shape:
        added = grad.ndim - len(shape)
        if added < 0 or any(
            size not in (1, got) for size, got in zip(shape, grad.shape[added:], strict=True)
        ):
            raise RuntimeError(
                f"a backward step gave a gradient of shape {list(grad.shape)} "
                f"for a tensor of shape {list(shape)}"
            )
        repeated = [added + dim for dim, size in enumerate(shape) if size == 1]
        grad = grad.sum(axis=(*range(added), *repeated)).reshape(shape)
    return np.asarray(grad, dtype)


def _count_users(roots: list[Op]) -> dict[Op, int]:
    """For each node behind the roots, how many edges lead into it."""
    users = dict.fromkeys(roots, 0)
    while roots:
        for source, _ in roots.pop().next_functions:
            if source in users:
                users[source] += 1
            elif source is not None:
                users[source] = 1
                roots.append(source)
    return users


def _leading_to(targets: set[Op], nodes: list[Op], run_leaves: bool) -> set[Op]:
    """The nodes that must run for gradients to reach the targets."""
    users: dict[Op | None, list[Op]] = {}
    for node in nodes:
        for source, _ in node.next_functions:
            users.setdefault(source, []).append(node)
    found = {target for target in targets if run_leaves and not target.next_functions}
    pending = list(targets)
    while pending:
        new = set(users.get(pending.pop(), ())) - found
        found |= new
        pending.extend(new)
    return found
