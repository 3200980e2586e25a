"""Looking up bags of indices, and making one vector of each bag."""

import math
import warnings

import minitorch
from minitorch._tensor import Tensor
from minitorch.nn.functional.sparse import embedding

__all__ = ["embedding_bag"]


def embedding_bag(
    input: Tensor,
    weight: Tensor,
    offsets: Tensor | None = None,
    max_norm: float | None = None,
    norm_type: float = 2,
    scale_grad_by_freq: bool = False,
    mode: str = "mean",
    sparse: bool = False,
    per_sample_weights: Tensor | None = None,
    include_last_offset: bool = False,
    padding_idx: int | None = None,
) -> Tensor:
    """The "sum", "mean" or "max" of weight[bag], for each bag. `padding_idx` is left out of the bags.

    The bags are the rows of a matrix, or the stretches of a vector that begin at `offsets`.
    """
    if weight.dtype is minitorch.int64 and input.is_floating_point():
        warnings.warn("embedding_bag(weight, input) is the old order: put the input first", stacklevel=2)
        input, weight = weight, input
    _check_options(input, weight, mode, scale_grad_by_freq, sparse, per_sample_weights)
    sizes = _bag_sizes(input, offsets, include_last_offset)
    indices = input.flatten()
    if indices.is_floating_point() or len(indices[(indices < 0) | (indices >= len(weight))]):
        raise RuntimeError(
            f"the bags can hold only the integers from 0 to {len(weight) - 1}, the table's rows"
        )
    rows = embedding(indices.long(), weight, None, max_norm, norm_type, False, sparse)
    if scale_grad_by_freq:
        rows = rows.detach() + (rows - rows.detach()) / _frequencies(indices)[:, None]
    if per_sample_weights is not None:
        rows = rows * per_sample_weights.reshape(-1, 1)

    bags = minitorch.arange(len(sizes), device=input.device).repeat_interleave(sizes)
    if padding_idx is not None:
        if not -len(weight) <= padding_idx < len(weight):
            raise RuntimeError(f"padding_idx={padding_idx} is not one of the table's {len(weight)} rows")
        counted = indices != padding_idx % len(weight)
        rows, bags = rows[counted], bags[counted]
        sizes = bags.bincount(minlength=len(sizes))
    if mode == "max":
        return _maxima(rows, bags, sizes)
    sums = rows.new_zeros((len(sizes), rows.shape[1])).index_add(0, bags, rows)
    return sums if mode == "sum" else sums / sizes.clamp(min=1)[:, None]


def _maxima(rows: Tensor, bags: Tensor, sizes: Tensor) -> Tensor:
    """Lay the bags side by side, filled up with -inf. An empty one gives zeros."""
    slots = minitorch.arange(len(bags), device=bags.device) - (sizes.cumsum(0) - sizes)[bags]
    filled = rows.new_full((len(sizes), max([1, *sizes.tolist()]), rows.shape[1]), -math.inf)
    maxima: Tensor = filled.index_put([bags, slots], rows).max(1).values
    return maxima.masked_fill(sizes[:, None] == 0, 0)


def _frequencies(indices: Tensor) -> Tensor:
    """As PyTorch counts on a CPU: the k-th distinct index gets the count of the k-th of all, in order."""
    _, ranks, counts = indices.unique(return_inverse=True, return_counts=True)
    frequencies: Tensor = counts.repeat_interleave(counts)[ranks]
    return frequencies


def _bag_sizes(input: Tensor, offsets: Tensor | None, include_last_offset: bool) -> Tensor:
    if input.ndim == 2 and offsets is None:
        return input.new_full((len(input),), input.shape[1], dtype=minitorch.int64)
    if input.ndim != 1 or offsets is None or offsets.ndim != 1:
        raise ValueError(
            "bags are the rows of a matrix, without offsets, or the stretches of a vector, with a vector of "
            f"offsets; but the input has shape {list(input.shape)} and offsets is {offsets}"
        )
    edges = offsets if include_last_offset else minitorch.cat([offsets, offsets.new_tensor([len(input)])])
    if (
        edges.is_floating_point()
        or edges[:1].tolist() != [0]
        or edges[-1] != len(input)
        or (edges.diff() < 0).any()
    ):
        end = "end at" if include_last_offset else "stay within"
        raise RuntimeError(
            f"offsets are integers that start at 0, never fall, and {end} the input's length, {len(input)}; "
            f"but they are {offsets}"
        )
    return edges.diff().long()


def _check_options(
    input: Tensor, weight: Tensor, mode: str, scale_grad_by_freq: bool, sparse: bool, factors: Tensor | None
) -> None:
    if mode not in ("sum", "mean", "max"):
        raise ValueError(f"the mode of a bag is 'sum', 'mean' or 'max', not {mode!r}")
    if mode == "max" and (scale_grad_by_freq or sparse):
        raise ValueError("mode='max' goes with neither scale_grad_by_freq nor sparse")
    if weight.ndim != 2:
        raise ValueError(f"a table of embeddings is a matrix, not of shape {list(weight.shape)}")
    if not weight.is_floating_point():
        raise RuntimeError(f"a table of embeddings is floating-point, not {weight.dtype}")
    if factors is None:
        return
    if factors.shape != input.shape:
        raise ValueError(
            f"per_sample_weights needs the input's shape, {list(input.shape)}, not {list(factors.shape)}"
        )
    if mode != "sum":
        raise NotImplementedError(f"per_sample_weights is for mode='sum' only, not for {mode!r}")
    if factors.dtype is not weight.dtype:
        raise RuntimeError(f"the table is {weight.dtype}, but per_sample_weights is {factors.dtype}")
