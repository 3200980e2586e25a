"""An op's bookkeeping as a node of the graph: its hooks, and the check that what it saved is unchanged."""

from __future__ import annotations

import itertools
import weakref
from collections.abc import Callable, Sequence
from typing import Any, Protocol, Self, TypeAlias

import numpy as np

from minitorch._device import CPU
from minitorch._device import device as Device
from minitorch._traits import Traits

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
Shape: TypeAlias = tuple[int, ...]
Gradients: TypeAlias = Sequence[Array | None]

clock = itertools.count()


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


class Node(Traits):
    outputs: Sequence[tuple[Shape, np.dtype[Any], Device]] = ()  # what the arriving gradients must be like
    out: Array | None = None  # offered by an in-place call: `forward` may write its result here
    hooks: NodeHooks | None = None
    made_by: str | None = None  # under `detect_anomaly`, the traceback of its forward
    _device = CPU  # of its results
    _is_widened = False  # it was given float16, and computes in float32
    _saved: tuple[Any, ...] | None = ()  # None once backward has freed them
    _watched: tuple[_Watched, ...] = ()
    _time = 0  # when it joined the graph

    @property
    def output_shape(self) -> Shape:
        return self.outputs[0][0]

    def register_prehook(self, hook: Callable[..., Any]) -> NodeHookHandle:
        """Call `hook(grad_outputs)` before this node runs. It may return replacements."""
        return NodeHookHandle(self._own_hooks().before, hook)

    def register_hook(self, hook: Callable[..., Any]) -> NodeHookHandle:
        """Call `hook(grad_inputs, grad_outputs)` after this node runs. It may return new grad_inputs."""
        return NodeHookHandle(self._own_hooks().after, hook)

    def _own_hooks(self) -> NodeHooks:
        if self.hooks is None:
            self.hooks = NodeHooks()
        return self.hooks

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
        self.id = next(clock)
        self._hooks = hooks
        hooks[self.id] = hook

    def remove(self) -> None:
        self._hooks.pop(self.id, None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.remove()
