"""What the recurrent layers refuse, and what they say about it."""

from __future__ import annotations

import warnings
from numbers import Real
from typing import TYPE_CHECKING

from minitorch._tensor import Tensor
from minitorch.nn.modules._recurrence import GATES, State
from minitorch.nn.modules.module import Module

if TYPE_CHECKING:
    from minitorch.nn.modules.rnn import RNNBase, RNNCellBase


def _checked_state(module: Module, given: State | None, input: Tensor, shapes: list[list[int]]) -> State:
    """The state to start from: the given one if it fits, and zeros if none was given."""
    if given is None:
        return tuple(input.new_zeros(shape) for shape in shapes)
    name, form = type(module).__name__, "a pair of tensors (h, c)" if len(shapes) == 2 else "one tensor"
    if not isinstance(given, tuple | list) or not all(isinstance(part, Tensor) for part in given):
        raise TypeError(f"the state of {name} is {form}")
    if len(given) != len(shapes):
        raise RuntimeError(f"the state of {name} is {form}, not {len(given)} tensors")
    for letter, part, shape in zip("hc", given, shapes, strict=False):
        if list(part.shape) != shape:
            layout = " (layers * directions, batch, size)" if len(shape) == 3 else ""
            raise RuntimeError(
                f"for this input, {name} needs a state {letter} of shape {shape}{layout}, "
                f"not {list(part.shape)}"
            )
    return tuple(given)


def _check_features(module: RNNBase | RNNCellBase, input: Tensor) -> None:
    if input.shape[-1] != module.input_size:
        raise RuntimeError(
            f"{type(module).__name__} has input_size={module.input_size}, "
            f"but the last dimension of its input {list(input.shape)} is {input.shape[-1]}"
        )


def _refuse_projection(proj_size: object) -> None:
    if proj_size is not None:
        raise ValueError("only LSTM has a proj_size")


def _check_options(layer: RNNBase, dropout: object) -> None:
    if layer.mode not in GATES:
        raise ValueError(f"mode must be one of {list(GATES)}, not {layer.mode!r}")
    if isinstance(dropout, bool) or not isinstance(dropout, Real) or not 0 <= layer.dropout <= 1:
        raise ValueError(f"dropout is a probability, so it cannot be {dropout!r}")
    for name, kind in (("input_size", int), ("hidden_size", int), ("bias", bool), ("batch_first", bool)):
        if not isinstance(value := getattr(layer, name), kind):
            raise TypeError(f"{name} must be of type {kind.__name__}, not {type(value).__name__}")
    for name in ("input_size", "hidden_size", "num_layers"):
        if getattr(layer, name) < 1:
            raise ValueError(f"{name} must be 1 or more, not {getattr(layer, name)}")
    if not 0 <= layer.proj_size < layer.hidden_size:
        raise ValueError(
            f"proj_size must be from 0 to below hidden_size={layer.hidden_size}, not {layer.proj_size}"
        )
    if layer.dropout and layer.num_layers == 1:
        warnings.warn("dropout acts between layers, so with num_layers=1 it does nothing", stacklevel=4)
