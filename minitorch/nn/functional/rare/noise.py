"""Random noise for training, other than plain dropout."""

import math

from minitorch._creation import empty_like
from minitorch._dtype import float64
from minitorch._ops.floating import require_float
from minitorch._tensor import Tensor
from minitorch.nn.functional.activation import leaky_relu
from minitorch.nn.functional.dropping import _is_off

__all__ = ["alpha_dropout", "feature_alpha_dropout", "rrelu", "rrelu_"]

_SELU_FLOOR = -1.7580993408473766  # what SELU gives far below zero


def rrelu(
    input: Tensor, lower: float = 1 / 8, upper: float = 1 / 3, training: bool = False, inplace: bool = False
) -> Tensor:
    """`leaky_relu` with a random slope for each element in training, and with the mean slope otherwise."""
    if not -math.inf < lower <= upper < math.inf:
        raise RuntimeError(f"lower={lower} and upper={upper} are no range to draw slopes from")
    if not training:
        return leaky_relu(input, (lower + upper) / 2, inplace)
    require_float(input._array.dtype, "rrelu")
    leaks = input <= 0
    drawn = input.new_empty(int(leaks.sum()), dtype=float64).uniform_(lower, upper)
    slopes = input.new_ones(input.shape).masked_scatter(leaks, drawn.type_as(input))
    return input.mul_(slopes) if inplace else input.contiguous() * slopes


def rrelu_(input: Tensor, lower: float = 1 / 8, upper: float = 1 / 3, training: bool = False) -> Tensor:
    """`rrelu`, in place."""
    return rrelu(input, lower, upper, training, inplace=True)


def alpha_dropout(input: Tensor, p: float = 0.5, training: bool = False, inplace: bool = False) -> Tensor:
    """Dropout for SELU networks: it drops to SELU's floor, and then restores mean 0 and variance 1."""
    if _is_off(input, p, training):
        return input
    return _drop_to_floor(input, empty_like(input), p, inplace)


def feature_alpha_dropout(
    input: Tensor, p: float = 0.5, training: bool = False, inplace: bool = False
) -> Tensor:
    """`alpha_dropout` of whole channels of (N, C, ...)."""
    if _is_off(input, p, training):
        return input
    if input.ndim < 2 and p < 1:
        raise RuntimeError(f"an input of shape {list(input.shape)} has no channels to drop")
    return _drop_to_floor(input, input.new_empty((*input.shape[:2], *[1] * (input.ndim - 2))), p, inplace)


def _drop_to_floor(input: Tensor, mask: Tensor, p: float, inplace: bool) -> Tensor:
    if p == 1:
        return input.mul_(0) if inplace else input * 0
    if not input.is_floating_point():
        raise RuntimeError(f"alpha dropout rescales its input, which cannot be {input.dtype}: call .float()")
    kept = mask.bernoulli_(1 - p)
    scale = ((1 - p) * (1 + p * _SELU_FLOOR**2)) ** -0.5
    shift = (1 - kept - p) * (_SELU_FLOOR * scale)
    return (input.mul_(kept * scale) if inplace else input * (kept * scale)).add_(shift)
