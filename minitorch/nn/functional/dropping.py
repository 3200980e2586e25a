"""Dropout. These functions know nothing of `eval()`: whoever calls them passes `training`."""

import warnings

from minitorch._operands import array_of
from minitorch._ops.activations import Dropout
from minitorch._random import default_generator
from minitorch._tensor import Tensor, apply
from minitorch._views import apply_inplace

__all__ = ["dropout", "dropout1d", "dropout2d", "dropout3d"]


def dropout(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """Zero each element with probability p, and scale the others by 1 / (1 - p)."""
    if _is_off(input, p, training):
        return input
    op = Dropout(p, default_generator.bernoulli)
    return apply_inplace(op, input) if inplace else apply(op, input)


def dropout1d(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """Dropout of whole channels of (N, C, L) or (C, L)."""
    if len(input.shape) not in (2, 3):
        raise RuntimeError(f"dropout1d takes the shape (N, C, L) or (C, L), but got {list(input.shape)}")
    return _drop_channels(input, p, training, inplace, len(input.shape) - 1)


def dropout2d(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """Dropout of whole channels of (N, C, H, W). The first dimension always counts as the batch."""
    if len(input.shape) != 4:
        warnings.warn(
            f"dropout2d is meant for (N, C, H, W), and reads the shape {list(input.shape)} as (N, C, ...): "
            "perhaps you want dropout or dropout1d",
            stacklevel=2,
        )
    return _drop_channels(input, p, training, inplace, 2)


def dropout3d(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """Dropout of whole channels of (N, C, D, H, W) or (C, D, H, W)."""
    if len(input.shape) not in (4, 5):
        warnings.warn(
            f"dropout3d is meant for (N, C, D, H, W), and reads the shape {list(input.shape)} as (C, ...): "
            "perhaps you want dropout",
            stacklevel=2,
        )
    return _drop_channels(input, p, training, inplace, 2 if len(input.shape) == 5 else 1)


def _is_off(input: Tensor, p: float, training: bool) -> bool:
    if p < 0 or p > 1:
        raise ValueError(f"p is the probability of dropping a value, so it cannot be {p}")
    return array_of(input).size == 0 or not training or p == 0


def _drop_channels(input: Tensor, p: float, training: bool, inplace: bool, channel_dims: int) -> Tensor:
    if _is_off(input, p, training):
        return input
    if len(input.shape) < channel_dims and p < 1:
        raise RuntimeError(f"an input of shape {list(input.shape)} has no channels to drop")
    op = Dropout(p, default_generator.bernoulli, channel_dims)
    return apply_inplace(op, input) if inplace else apply(op, input)
