"""Where the graph meets tensors: starting a backward pass, calling hooks, and filling in `.grad`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from minitorch import _anomaly, _tensor
from minitorch._device import device
from minitorch._graph import Array, Edge, Gradients, Op, fit_gradient, grad_mode, latest_first, walk_backward
from minitorch._node import NodeHooks
from minitorch._operands import array_of, widened
from minitorch._unsupported import unsupported

if TYPE_CHECKING:
    from minitorch._tensor import Tensor


class AccumulateGrad(Op):
    """The end of the road: adds the gradient that reaches a leaf to the leaf's `.grad`."""

    node_name = "AccumulateGrad"
    may_keep_grad = False  # nothing else refers to the gradient that arrives, so it need not be copied

    def __init__(self, variable: Tensor) -> None:
        self.variable = variable
        self.outputs = ((variable._array.shape, variable._array.dtype, variable._device),)
        if variable._backward_hooks is not None:
            self._own_hooks().on_tensors[0] = variable._backward_hooks

    def backward(self, grad: Array) -> Gradients:
        if self.variable._requires_grad:
            _add_to_grad(self.variable, grad, self.may_keep_grad)
            if self.variable._post_accumulate_grad_hooks:
                _run_post_accumulate_grad_hooks(self.variable)
        return ()


def _add_to_grad(tensor: Tensor, grad: Array, may_keep: bool = False) -> None:
    if tensor._grad is not None:
        tensor._grad._array += grad
        tensor._grad._counter.count += 1
    elif may_keep and grad.strides == tensor._array.strides:
        tensor._grad = _tensor.Tensor._wrap(grad, tensor._device)
    else:
        own = np.empty_like(tensor._array, grad.dtype, shape=grad.shape)
        own[...] = grad
        tensor._grad = _tensor.Tensor._wrap(own, tensor._device)


def _accumulate(
    outputs: Sequence[Tensor],
    gradients: Sequence[Tensor | None],
    retain_graph: bool | None,
    create_graph: bool,
    inputs: Tensor | Iterable[Tensor] | None,
) -> None:
    targets = None
    if inputs is not None:
        tensors = [inputs] if isinstance(inputs, _tensor.Tensor) else list(inputs)
        if not tensors:
            raise RuntimeError("inputs= is empty: leave it out to fill in the .grad of every leaf")
        targets = {_edge_of(tensor, "an input")[0] for tensor in tensors}
        for tensor in tensors:
            tensor.retain_grad()
    _walk(outputs, gradients, retain_graph, create_graph, targets, run_leaves=True)


def _walk(
    outputs: Sequence[Tensor],
    gradients: Sequence[Tensor | None],
    retain_graph: bool | None,
    create_graph: bool,
    targets: set[Op] | None,
    run_leaves: bool,
) -> dict[Op, Gradients]:
    if create_graph:
        raise unsupported("second-order gradients (create_graph=True)")
    if len(outputs) != len(gradients):
        raise RuntimeError(f"got {len(gradients)} gradients for {len(outputs)} tensors; give one for each")
    roots: list[tuple[Edge, Array]] = [
        (_edge_of(output, "the tensor to differentiate"), _first_gradient(output, gradient))
        for output, gradient in zip(outputs, gradients, strict=True)
    ]
    backward_pass = _Pass(bool(retain_graph))
    if targets is not None:
        backward_pass.aim_at(targets, latest_first({node for (node, _), _ in roots if node}), run_leaves)
    was_enabled, grad_mode.enabled = grad_mode.enabled, False
    try:
        with np.errstate(all="ignore"):
            walk_backward(roots, backward_pass.visit)
    finally:
        grad_mode.enabled = was_enabled
    return backward_pass.reached


class _Pass:
    """What one backward pass does at each node."""

    def __init__(self, retain_graph: bool) -> None:
        self.reached: dict[Op, Gradients] = {}  # the gradients that arrived at the targets
        self._retain_graph = retain_graph
        self._targets: set[Op] = set()
        self._skipped: set[Op] = set()
        self._may_keep: dict[Op, bool] = {}

    def visit(self, node: Op, grads: Gradients) -> Gradients:
        hooks, is_target, is_skipped = node.hooks, node in self._targets, node in self._skipped
        if hooks and (is_target or not is_skipped):
            grads = _tensor_hooks(node, hooks, grads)
        if is_target:
            self.reached[node] = grads
        if is_skipped:
            return [None] * len(node.next_functions)

        if hooks:
            grads = _hooks_before(node, hooks, grads)
        results = self._run(node, grads) if node._has_work(grads) else [None] * len(node.next_functions)
        if hooks:
            results = _hooks_after(node, hooks, results, grads)
        if not self._retain_graph:
            node._free()
        for (source, _), result in zip(node.next_functions, results, strict=True):
            if type(source) is AccumulateGrad:
                self._may_keep[source] = node._made_just_for_one(result, [*results, *grads])
        return results

    def aim_at(self, targets: set[Op], nodes: list[Op], run_leaves: bool) -> None:
        """For `inputs=`: skip every node that leads to none of them."""
        self._targets = targets
        needed = {target for target in targets if run_leaves and not target.next_functions}
        for node in reversed(nodes):
            if any(source in targets or source in needed for source, _ in node.next_functions):
                needed.add(node)
        self._skipped = set(nodes) - needed

    def _run(self, node: Op, grads: Gradients) -> Gradients:
        if type(node) is AccumulateGrad:
            node.may_keep_grad = self._may_keep.get(node, False) and not node.hooks
        if node._is_widened:
            grads = widened(grads)
        if not _anomaly.anomaly_mode.enabled:
            return node.backward(*grads)
        try:
            results = node.backward(*grads)
            _anomaly.refuse_nan(
                node, [r if to else None for (to, _), r in zip(node.next_functions, results, strict=True)]
            )
        except Exception:
            _anomaly.name_the_forward_line(node)
            raise
        return results


def _edge_of(tensor: Tensor, role: str) -> tuple[Op, int]:
    array_of(tensor, role)
    node, index = tensor._edge()
    if node is None:
        raise RuntimeError(
            f"{role} does not require grad, so it is in no graph. Something on its way has no "
            "gradient: an op that gives whole numbers or truths (argmax, >), detach(), item(), no_grad, or "
            "parameters that are all frozen."
        )
    return node, index


def _first_gradient(output: Tensor, gradient: Tensor | None) -> Array:
    if gradient is None:
        if output._array.size != 1:
            raise RuntimeError(
                f"backward starts from a single number, but this tensor has shape {list(output.shape)}: "
                "reduce it with sum() or mean(), or pass a gradient of that shape"
            )
        return np.ones(output._array.shape, output._array.dtype)
    if array_of(gradient, "the gradient").shape != output._array.shape:
        raise RuntimeError(
            f"the gradient has shape {list(gradient.shape)}, but its tensor {list(output.shape)}"
        )
    return gradient._array


def check_assigned_grad(tensor: Tensor, grad: Tensor) -> None:
    array_of(grad, ".grad")
    if grad is tensor:
        raise RuntimeError("a tensor cannot be its own .grad")
    _check_alike(grad, tensor, "the new .grad")


def _check_alike(new: Tensor, old: Tensor, role: str) -> None:
    for name in ("dtype", "device", "shape"):
        if getattr(new, name) != getattr(old, name):
            raise RuntimeError(f"{role} must have {name} {getattr(old, name)}, not {getattr(new, name)}")


def gradient_tensor(grad: Array, where: device) -> Tensor:
    """A gradient for user code to see. Inside the graph it may be a read-only broadcast."""
    grad = np.asarray(grad)
    return _tensor.Tensor._wrap(grad if grad.flags.writeable else grad.copy(), where)


def _output_gradients(node: Op, grads: Gradients) -> tuple[Tensor | None, ...]:
    return tuple(
        None if grad is None else gradient_tensor(grad, where)
        for grad, (_, _, where) in zip(grads, node.outputs, strict=True)
    )


def _arrays(tensors: Iterable[Tensor | None]) -> Gradients:
    return [None if tensor is None else array_of(tensor, "a gradient") for tensor in tensors]


def _tensor_hooks(node: Op, hooks: NodeHooks, grads: Gradients) -> Gradients:
    grads = list(grads)
    for index, grad in enumerate(grads):
        if grad is None:
            continue
        if hooks.on_tensors.get(index):
            tensor = gradient_tensor(grad, node.outputs[index][2])
            grad = grads[index] = _run_tensor_hooks(hooks, index, tensor)._array
        if index in hooks.retained and (keeper := hooks.retained[index]()) is not None:
            _add_to_grad(keeper, grad)
    return grads


def _hooks_before(node: Op, hooks: NodeHooks, grads: Gradients) -> Gradients:
    return _arrays(_run_node_prehooks(hooks, _output_gradients(node, grads))) if hooks.before else grads


def _hooks_after(node: Op, hooks: NodeHooks, results: Gradients, grads: Gradients) -> Gradients:
    if not hooks.after:
        return results
    grad_inputs: list[Tensor | None] = []
    for (source, index), result in zip(node.next_functions, results, strict=True):
        if source is None or result is None:
            grad_inputs.append(None)
        else:
            shape, dtype, where = source.outputs[index]
            grad_inputs.append(gradient_tensor(fit_gradient(result, shape, dtype), where))
    return _arrays(_run_node_hooks(hooks, tuple(grad_inputs), _output_gradients(node, grads)))


def _run_tensor_hooks(hooks: NodeHooks, index: int, grad: Tensor) -> Tensor:
    for hook in list(hooks.on_tensors[index].values()):
        replacement = hook(grad)
        if replacement is not None:
            array_of(replacement, "what a tensor hook returns")
            _check_alike(replacement, grad, "the gradient that a tensor hook returns")
            grad = replacement
    return grad


def _run_post_accumulate_grad_hooks(tensor: Tensor) -> None:
    for hook in list((tensor._post_accumulate_grad_hooks or {}).values()):
        if hook(tensor) is not None:
            raise RuntimeError("a post-accumulate-grad hook changes the tensor in place, and returns None")


def _run_node_prehooks(
    hooks: NodeHooks, grad_outputs: tuple[Tensor | None, ...]
) -> tuple[Tensor | None, ...]:
    for hook in list(hooks.before.values()):
        grad_outputs = _replaced(grad_outputs, hook(grad_outputs))
    return grad_outputs


def _run_node_hooks(
    hooks: NodeHooks, grad_inputs: tuple[Tensor | None, ...], grad_outputs: tuple[Tensor | None, ...]
) -> tuple[Tensor | None, ...]:
    for hook in list(hooks.after.values()):
        grad_inputs = _replaced(grad_inputs, hook(grad_inputs, grad_outputs))
    return grad_inputs


def _replaced(old: tuple[Tensor | None, ...], new: object) -> tuple[Tensor | None, ...]:
    if new is None:
        return old
    if not isinstance(new, tuple):
        raise TypeError(f"a hook on a grad_fn returns None or a tuple of gradients, not {type(new).__name__}")
    if len(new) != len(old):
        raise RuntimeError(f"a hook was given {len(old)} gradients, but returned {len(new)}")
    for before, after in zip(old, new, strict=True):
        if before is not None and after is not None:
            array_of(after, "a gradient")
            _check_alike(after, before, "a gradient that a hook returns")
    return new
