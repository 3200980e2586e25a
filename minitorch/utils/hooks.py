"""The handle that removes a hook, and the way that a module's backward hooks get into the autograd graph."""

from __future__ import annotations

import itertools
import warnings
import weakref
from collections import OrderedDict
from collections.abc import Callable, Sequence
from typing import Any, Self, TypeAlias

from minitorch._creation import zeros
from minitorch._grad_mode import is_grad_enabled
from minitorch._tensor import Tensor
from minitorch.autograd import Function

__all__ = ["BackwardHook", "RemovableHandle"]

_Gradients: TypeAlias = tuple[Tensor | None, ...]


class RemovableHandle:
    """What registering a hook returns. `remove()`, or the end of a `with` block, takes the hook out."""

    _ids = itertools.count()

    def __init__(self, hooks_dict: OrderedDict[int, Any], *, extra_dict: Any = None) -> None:
        self.id = next(RemovableHandle._ids)
        extras = [extra_dict] if isinstance(extra_dict, OrderedDict) else extra_dict or []
        self._refer_to(hooks_dict, extras)

    def remove(self) -> None:
        for reference in (self.hooks_dict_ref, *self.extra_dict_ref):
            if (hooks := reference()) is not None:
                hooks.pop(self.id, None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.remove()

    def _refer_to(self, hooks: OrderedDict[int, Any], extras: Sequence[OrderedDict[int, Any]]) -> None:
        # Weakly, so that a forgotten handle does not keep the hooks alive.
        self.hooks_dict_ref = weakref.ref(hooks)
        self.extra_dict_ref = tuple(weakref.ref(extra) for extra in extras)

    def __getstate__(self) -> tuple[Any, ...]:
        """A handle that is copied along with its module removes the hook from the copy."""
        return self.hooks_dict_ref(), self.id, tuple(reference() for reference in self.extra_dict_ref)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        hooks, self.id, *rest = state
        extras = [extra for extra in (rest[0] if rest else ()) if extra is not None]
        self._refer_to(OrderedDict() if hooks is None else hooks, extras)
        # The id may come from another process, and no later hook may be given the same one.
        RemovableHandle._ids = itertools.count(max(next(RemovableHandle._ids), self.id + 1))


class BackwardHookFunction(Function):
    """Changes nothing. It only puts a node in the graph, for hooks to hang on."""

    @staticmethod
    def forward(ctx: Any, *tensors: Tensor) -> tuple[Tensor, ...]:
        ctx.mark_non_differentiable(*(tensor for tensor in tensors if not tensor.requires_grad))
        return tensors

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, ...]:
        return gradients


class BackwardHook:
    """The full backward hooks of one call of one module.

    The graph knows ops, not modules. So the module's edges are marked with two nodes that do nothing:

        inputs -> [marker] -> the ops of forward -> [marker] -> outputs

    backward() meets the right marker first, and runs the pre-hooks. At the left one it runs the hooks.
    """

    def __init__(
        self,
        module: object,
        user_hooks: Sequence[Callable[..., Any]],
        user_pre_hooks: Sequence[Callable[..., Any]],
    ) -> None:
        self.module = module
        self.user_hooks = user_hooks
        self.user_pre_hooks = user_pre_hooks
        self._inputs = self._outputs = _Layout(())
        self._inputs_marked = False
        self._grad_output: _Gradients | None = None

    def setup_input_hook(self, args: tuple[Any, ...]) -> tuple[Any, ...]:
        if not self.user_hooks and not self.user_pre_hooks:
            return args
        self._inputs = _Layout(args)
        marked = _mark(args, self._at_inputs)
        self._inputs_marked = marked is not args
        return marked

    def setup_output_hook(self, result: Any) -> Any:
        if not self.user_hooks and not self.user_pre_hooks:
            return result
        if not isinstance(result, Tensor | tuple):
            warnings.warn(
                f"backward hooks cannot see into the {type(result).__name__} that forward gave", stacklevel=2
            )
        outputs = result if isinstance(result, tuple) else (result,)
        self._outputs = _Layout(outputs)
        marked = _mark(outputs, self._at_outputs)
        return marked if isinstance(result, tuple) else marked[0]

    def _at_outputs(self, _passed_on: _Gradients, arrived: _Gradients) -> _Gradients:
        grad_output = self._run_backward_pre_hooks(self._outputs.spread(arrived))
        if self._inputs_marked:
            self._grad_output = grad_output
        elif self.user_hooks:
            # There is no left marker to wait for.
            warnings.warn(
                "no input of the module needs a gradient, so its backward hooks run early", stacklevel=2
            )
            if any(
                grad is not None for grad in self._run_backward_hooks(self._inputs.spread(()), grad_output)
            ):
                raise RuntimeError(
                    "a backward hook returned a gradient, but no input of the module needs one"
                )
        return self._outputs.pick(grad_output)

    def _at_inputs(self, passed_on: _Gradients, _arrived: _Gradients) -> _Gradients | None:
        grad_output, self._grad_output = self._grad_output, None
        if grad_output is None:  # this backward() did not come through the module's outputs
            return None
        grad_input = self._inputs.spread(self._inputs.zeros_for_none(passed_on))
        return self._inputs.pick(self._run_backward_hooks(grad_input, grad_output))

    def _run_backward_pre_hooks(self, grad_output: _Gradients) -> _Gradients:
        for hook in self.user_pre_hooks:
            grad_output = _replaced(grad_output, hook(self.module, grad_output))
        return grad_output

    def _run_backward_hooks(self, grad_input: _Gradients, grad_output: _Gradients) -> _Gradients:
        for hook in self.user_hooks:
            grad_input = _replaced(grad_input, hook(self.module, grad_input, grad_output))
        return grad_input


class _Layout:
    """Where the tensors are in a tuple. A marker sees only those; hooks see None in the other places."""

    def __init__(self, values: tuple[Any, ...]) -> None:
        self.size = len(values)
        self.places = [place for place, value in enumerate(values) if isinstance(value, Tensor)]
        self._kinds = [(tensor.shape, tensor.dtype, tensor.device) for tensor in self.pick(values)]

    def pick(self, values: tuple[Any, ...]) -> tuple[Any, ...]:
        return tuple(values[place] for place in self.places)

    def spread(self, tensors: _Gradients) -> _Gradients:
        by_place = dict(zip(self.places, tensors, strict=False))
        return tuple(by_place.get(place) for place in range(self.size))

    def zeros_for_none(self, gradients: _Gradients) -> _Gradients:
        return tuple(
            zeros(shape, dtype=dtype, device=device) if gradient is None else gradient
            for gradient, (shape, dtype, device) in zip(gradients, self._kinds, strict=True)
        )


def _mark(values: tuple[Any, ...], on_backward: Callable[..., Any]) -> tuple[Any, ...]:
    """Pass the tensors among `values` through a marker, if any gradient will come that way."""
    layout = _Layout(values)
    tensors = layout.pick(values)
    if not is_grad_enabled() or not any(tensor.requires_grad for tensor in tensors):
        return values
    tensors = BackwardHookFunction.apply(*tensors)
    next(tensor.grad_fn for tensor in tensors if tensor.requires_grad).register_hook(on_backward)
    marked = [old if new is None else new for old, new in zip(values, layout.spread(tensors), strict=True)]
    return tuple(marked) if type(values) is tuple else type(values)(*marked)


def _replaced(gradients: _Gradients, returned: Any) -> _Gradients:
    if returned is None:
        return gradients
    if len(returned) != len(gradients):
        raise RuntimeError(
            f"a backward hook was given {len(gradients)} gradients, but returned {len(returned)}"
        )
    return tuple(returned)
