"""The distances within one set of vectors."""

import math

from minitorch._dtype import bool as bool_
from minitorch._tensor import Tensor

__all__ = ["pdist"]


def pdist(input: Tensor, p: float = 2.0) -> Tensor:
    """The p-norm of input[i] - input[j], for each pair of rows with i < j."""
    if input.ndim != 2 or not input.is_floating_point() or p < 0:
        raise RuntimeError(
            f"pdist takes a floating-point matrix and p >= 0, not {input.dtype} {list(input.shape)} and p={p}"
        )
    first, second = input.new_ones((len(input), len(input)), dtype=bool_).triu(1).nonzero(as_tuple=True)
    differences = input[first] - input[second]
    if p != math.inf:
        return differences.norm(p, 1)
    # Equal maxima each get the whole gradient here, where `norm` would share it out.
    largest, sizes = differences.detach().norm(p, 1), differences.abs()
    return largest + (sizes - sizes.detach()).where(sizes == largest[:, None], 0.0).sum(1)
