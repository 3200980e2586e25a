"""Shuffling channels, and the oldest names of `interpolate`."""

import math
import warnings
from collections.abc import Sequence

from minitorch._ops.window import Sizes
from minitorch._tensor import Tensor
from minitorch.nn.functional.vision import _copied, interpolate

__all__ = ["channel_shuffle", "upsample_bilinear", "upsample_nearest"]


def channel_shuffle(input: Tensor, groups: int) -> Tensor:
    """Cut the channels of (N, C, ...) into `groups` piles, and take one from each pile in turn."""
    if input.ndim < 3 or groups < 1 or input.shape[1] % groups:
        raise RuntimeError(
            f"shuffling needs a positive number of groups and the shape (N, C * groups, L, ...), but got "
            f"groups={groups} and {list(input.shape)}"
        )
    batch, channels, *rest = input.shape
    piles = input.reshape(batch, groups, channels // groups, math.prod(rest))
    return _copied(piles.transpose(1, 2), input.shape)


def upsample_nearest(
    input: Tensor, size: Sizes | None = None, scale_factor: float | Sequence[float] | None = None
) -> Tensor:
    """The old spelling of `interpolate(mode="nearest")`."""
    warnings.warn("F.upsample_nearest is an old spelling of F.interpolate", stacklevel=2)
    return interpolate(input, size, scale_factor, "nearest")


def upsample_bilinear(
    input: Tensor, size: Sizes | None = None, scale_factor: float | Sequence[float] | None = None
) -> Tensor:
    """The old spelling of `interpolate(mode="bilinear", align_corners=True)`."""
    warnings.warn("F.upsample_bilinear is an old spelling of F.interpolate", stacklevel=2)
    return interpolate(input, size, scale_factor, "bilinear", align_corners=True)
