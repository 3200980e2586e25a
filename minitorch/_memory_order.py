"""In which order a result's elements lie in memory.

The values do not depend on it, but two things do: whether `view` works on the result, and which elements
a dropout mask hits under a given seed. So results are laid out as PyTorch lays them out.
"""

from collections.abc import Sequence

import numpy as np

from minitorch._graph import Array, Op


def arranged(op: Op, result: Array, inputs: Sequence[Array]) -> Array:
    """`result`, copied only if it is in another order than it should be."""
    if op.is_view:
        return np.asarray(result)
    if op.contiguous:
        return np.asarray(result, order="C")
    if op.elementwise:
        return _like_first_input(np.asarray(result), inputs)
    if op.keeps_channels_last and all(map(_is_channels_last, inputs[: op.keeps_channels_last])):
        return np.ascontiguousarray(result.transpose(0, 2, 3, 1)).transpose(0, 3, 1, 2)
    return np.asarray(result, order="C")


def _like_first_input(result: Array, inputs: Sequence[Array]) -> Array:
    """numpy follows the inputs' order as long as they agree. If they do not, the first one should win."""
    first = inputs[0]
    if len(inputs) == 1 or first.flags.c_contiguous or first.shape != result.shape or 0 in first.strides:
        return result
    ordered = np.empty_like(first, result.dtype)
    if ordered.strides == result.strides:
        return result
    ordered[...] = result
    return ordered


def _is_channels_last(images: Array) -> bool:
    """Whether (N, C, H, W) lies in memory as (N, H, W, C), as it does after `permute(0, 3, 1, 2)`."""
    if images.ndim != 4 or min(images.shape) < 2:  # a dimension of size 1 has no place in the order
        return False
    batch, channel, row, column = images.strides
    return bool(0 < channel < column < row < batch)
