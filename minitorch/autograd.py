"""Automatic differentiation: `backward`, `grad`, and `Function` for ops that you write yourself."""

from __future__ import annotations

import itertools
import warnings
import weakref
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

import numpy as np

from minitorch import _backward, _operands, _tensor, _views
from minitorch._anomaly import detect_anomaly, set_detect_anomaly
from minitorch._device import CPU
from minitorch._grad_mode import enable_grad, inference_mode, no_grad, set_grad_enabled
from minitorch._graph import NO_EDGE, Array, Gradients, Op, grad_mode
from minitorch._lazy import lazy_hooks
from minitorch._tensor import Tensor
from minitorch._unsupported import unsupported

__all__ = [
    "Function", "Variable", "backward", "detect_anomaly", "enable_grad", "grad", "inference_mode", "no_grad",
    "set_detect_anomaly", "set_grad_enabled",
]  # fmt: skip

_Backward = TypeVar("_Backward")


def backward(
    tensors: Tensor | Sequence[Tensor],
    grad_tensors: Tensor | Sequence[Tensor | None] | None = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    grad_variables: Tensor | Sequence[Tensor | None] | None = None,
    inputs: Tensor | Sequence[Tensor] | None = None,
) -> None:
    """`Tensor.backward`, for several tensors at once. `grad_variables` is the old name of `grad_tensors`."""
    if grad_variables is not None:
        if grad_tensors is not None:
            raise RuntimeError("grad_variables is only another name for grad_tensors: give one of the two")
        grad_tensors = grad_variables
    outputs = _listed(tensors)
    _backward._accumulate(outputs, _one_each(grad_tensors, outputs), retain_graph, create_graph, inputs)


def grad(
    outputs: Tensor | Sequence[Tensor],
    inputs: Tensor | Iterable[Tensor],
    grad_outputs: Tensor | Sequence[Tensor | None] | None = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    only_inputs: bool = True,
    allow_unused: bool | None = None,
    is_grads_batched: bool = False,
    materialize_grads: bool = False,
) -> tuple[Tensor | None, ...]:
    """Return the gradients of `outputs` with respect to `inputs`, instead of adding them to `.grad`."""
    if is_grads_batched:
        raise unsupported("autograd.grad(is_grads_batched=True)")
    outputs, inputs = _listed(outputs), _listed(inputs)
    if not inputs:
        raise RuntimeError("autograd.grad got no inputs to differentiate with respect to")
    edges = [_backward._edge_of(tensor, "an input") for tensor in inputs]
    targets = {node for node, _ in edges}
    reached = _backward._walk(
        outputs, _one_each(grad_outputs, outputs), retain_graph, create_graph, targets, run_leaves=False
    )
    results: list[Tensor | None] = []
    for position, (tensor, (node, index)) in enumerate(zip(inputs, edges, strict=True)):
        array = reached[node][index] if node in reached else None
        if array is None and materialize_grads:
            array = np.zeros_like(tensor._array)
        if array is None and not allow_unused:
            raise RuntimeError(
                f"the outputs do not depend on input {position}; pass allow_unused=True to get None for it"
            )
        results.append(None if array is None else Tensor._wrap(array.copy(), tensor.device))
    return tuple(results)


def _listed(tensors: Tensor | Iterable[Tensor]) -> list[Tensor]:
    return [tensors] if isinstance(tensors, Tensor) else list(tensors)


def _one_each(grads: Tensor | Sequence[Tensor | None] | None, outputs: list[Tensor]) -> list[Tensor | None]:
    if grads is None:
        return [None] * len(outputs)
    return [grads] if isinstance(grads, Tensor) else list(grads)


class FunctionCtx:
    """The `ctx` of a Function, which carries values from forward to backward. Any attribute may be set."""

    def __init__(self, needs_input_grad: tuple[bool, ...]) -> None:
        self.needs_input_grad = needs_input_grad
        self._to_save: tuple[Tensor | None, ...] = ()
        self._dirty: tuple[Tensor, ...] = ()
        self._constant: tuple[Tensor, ...] = ()
        self._materialize = True
        self._node: weakref.ref[Op] | None = None

    def save_for_backward(self, *tensors: Tensor | None) -> None:
        for tensor in tensors:
            if tensor is not None:
                _operands.array_of(tensor, "what save_for_backward keeps (put other values on ctx itself)")
        self._to_save = tensors

    @property
    def saved_tensors(self) -> tuple[Tensor | None, ...]:
        if self._node is not None and (node := self._node()) is not None:
            node._check_saved()
        return self._to_save

    def mark_dirty(self, *tensors: Tensor) -> None:
        """Declare the inputs that forward changed in place."""
        self._dirty = tensors

    def mark_non_differentiable(self, *tensors: Tensor) -> None:
        self._constant = tensors

    def set_materialize_grads(self, value: bool) -> None:
        """Whether backward gets zeros (the default) or None for an output that was not used."""
        self._materialize = value


class _FunctionNode(Op):
    """The grad_fn of a Function's results. It calls the Function's backward with tensors."""

    ctx: FunctionCtx

    def __init__(self, function: type[Function], args: Sequence[object]) -> None:
        self.node_name = f"{function.__name__}Backward"
        self._function = function
        self._is_tensor_input = [isinstance(arg, Tensor) for arg in args]
        self._is_tensor_output: list[bool] = []

    def backward(self, *grads: Array | None) -> Gradients:
        given = [self._grad_output(index, grad) for index, grad in enumerate(grads)]
        returned = self._function.backward(self.ctx, *given)
        results = list(returned) if isinstance(returned, tuple) else [returned]
        count = len(self._is_tensor_input)
        if len(results) < count or any(extra is not None for extra in results[count:]):
            raise RuntimeError(
                f"{self._function.__name__}.backward returned {len(results)} gradients, but forward took "
                f"{count} arguments: return one for each, with None for those that have none"
            )
        arrays: list[Array | None] = []
        for position, (result, is_tensor) in enumerate(zip(results, self._is_tensor_input, strict=False)):
            if is_tensor:
                arrays.append(None if result is None else _operands.array_of(result, "a gradient"))
            elif result is not None:
                raise RuntimeError(f"argument {position} was no tensor, so its gradient must be None")
        return arrays

    def _has_work(self, grads: Gradients) -> bool:
        return True  # even if no gradient has arrived

    def _grad_output(self, index: int, grad: Array | None) -> Tensor | None:
        shape, dtype, device = self.outputs[index]
        if grad is None and self.ctx._materialize and self._is_tensor_output[index]:
            grad = np.zeros(shape, dtype)
        return None if grad is None else _backward.gradient_tensor(grad, device)

    def _made_just_for_one(self, grad: Array | None, in_use: Gradients) -> bool:
        return False  # the user's backward may have kept it

    def _free(self) -> None:
        super()._free()
        self.ctx._to_save = ()

    def _record(self, ctx: FunctionCtx, args: Sequence[object], results: Sequence[Any]) -> list[Any]:
        """Become the grad_fn of what forward returned."""
        self.ctx, ctx._node = ctx, weakref.ref(self)
        self.next_functions = tuple(itertools.compress(self.next_functions, self._is_tensor_input))
        self._is_tensor_output = [isinstance(result, Tensor) for result in results]
        self.outputs = [
            (r._array.shape, r._array.dtype, r.device) if isinstance(r, Tensor) else ((), np.dtype(bool), CPU)
            for r in results
        ]
        outputs = [
            self._adopt(result, index, _among(result, args)) if isinstance(result, Tensor) else result
            for index, result in enumerate(results)
        ]
        # A result refers to this node, so saving the result itself would make a reference cycle.
        ctx._to_save = tuple(t.detach() if t is not None and _among(t, outputs) else t for t in ctx._to_save)
        ctx._dirty = ctx._constant = ()
        self.save(*(None if tensor is None else tensor._array for tensor in ctx._to_save))
        for tensor in ctx._to_save:
            if tensor is not None:
                self._watch(tensor._array, tensor)
        return outputs

    def _adopt(self, result: Tensor, index: int, is_input: bool) -> Tensor:
        if result._array.dtype.kind != "f" or _among(result, self.ctx._constant):
            return result.detach() if result.requires_grad else result
        if _among(result, self.ctx._dirty):
            _views.check_may_change(result, (result,))
            result._counter.count += 1
            _views.record_change(result, (self, index))
            return result
        if is_input or result._requires_grad or result._origin is not NO_EDGE:
            # This tensor has a place in the graph already, and keeps it. The result is a view of it.
            source, result = result, Tensor._wrap(result._array, result.device)
            _views.mark_as_view(result, source)
        if result._view is not None:
            result._view = _views.ViewOf(result._view.base, _views.FROM_FUNCTION)
        result._origin = (self, index)
        return result


def _among(tensor: object, others: Iterable[object]) -> bool:
    return any(tensor is other for other in others)


class Function:
    """Subclass this with static methods `forward(ctx, ...)` and `backward(ctx, *grads)`; call `apply`."""

    setup_context: ClassVar[Any] = None  # a subclass that defines this has a forward without ctx

    @staticmethod
    def forward(*args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError("a Function needs a static method forward(ctx, ...)")

    @staticmethod
    def backward(*args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError("a gradient reached a Function without a static method backward(ctx, ...)")

    @classmethod
    def apply(cls, *args: Any) -> Any:
        node = _FunctionNode(cls, args)
        if recording := any(_operands.gradients_needed(node, args)):
            node._link(_tensor.edges_of(args))
        ctx = FunctionCtx(tuple(isinstance(arg, Tensor) and arg.requires_grad for arg in args))
        was_enabled, grad_mode.enabled = grad_mode.enabled, False
        try:
            if cls.setup_context is None:
                result = cls.forward(ctx, *args)
            else:
                result = cls.forward(*args)
                cls.setup_context(ctx, args, result)
        finally:
            grad_mode.enabled = was_enabled
        if not recording:
            return result
        if isinstance(result, tuple):
            return tuple(node._record(ctx, args, result))
        return node._record(ctx, args, [result])[0]

    def __call__(self, *args: object) -> None:
        raise RuntimeError(f"a Function is not called like a module: write {type(self).__name__}.apply(...)")


def once_differentiable(fn: _Backward) -> _Backward:
    """Marks a `backward` that cannot be differentiated in its turn. Here none can."""
    return fn


class _AnyTensor(type):
    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, Tensor)


class Variable(metaclass=_AnyTensor):
    """An old spelling: tensors once had to be wrapped in this. It returns a detached tensor."""

    def __new__(cls, data: Tensor, requires_grad: bool = False, volatile: bool = False) -> Any:
        _operands.array_of(data, "a Variable's data")
        if volatile:
            warnings.warn("volatile=True does nothing: use `with torch.no_grad():`", stacklevel=2)
        return data.detach().requires_grad_(requires_grad)


if TYPE_CHECKING:
    from minitorch._gradcheck import gradcheck as gradcheck
else:
    __getattr__, __dir__ = lazy_hooks(globals(), {"minitorch._gradcheck": ["gradcheck"]})
