"""From arrays to Summaries: many small ones at once, and a large one in blocks that fit the cache."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tracer.trace.values import Summary, make

SMALL = 2048  # elements
_ROW, _BLOCK = 1024, 2**17  # float32 sums are exact enough over a row or a column of a block
_ONES, _ZERO = np.ones(_ROW, np.float32), np.zeros((), np.float32)
_SAFE = 1e15  # a float32 can hold the squares from 1 / _SAFE to _SAFE


class Part(NamedTuple):
    """Of some of a tensor's elements."""

    size: int
    mean: float
    variance: float
    min: float
    max: float
    zeros: float
    nonfinite: float


def summarise_small(arrays: Sequence[Any], most_elements: int = 0) -> list[Summary]:
    """None of them is empty. Those with up to `most_elements` keep them."""
    elements = [array.ravel().tolist() if array.size <= most_elements else None for array in arrays]
    with np.errstate(all="ignore"):
        return list(map(summarise, zip(_parts(arrays)), elements))


def summarise_array(array: Any) -> Summary:
    """For one that is not empty."""
    blocks: Any = (
        [array.ravel("K")]
        if array.size <= _BLOCK
        else np.nditer(array, ["external_loop", "buffered"], buffersize=_BLOCK)
    )
    with np.errstate(all="ignore"):
        return summarise([_float32_part(block) or _parts([block])[0] for block in blocks])


def summarise(parts: Sequence[Part], elements: list[float] | None = None) -> Summary:
    size, mean, variance, low, high, zeros, nonfinite = parts[0] if len(parts) == 1 else _merged(parts)
    std = math.sqrt(variance * size / (size - 1)) if size > 1 else None
    numbers = (mean, std, low, high)
    if nonfinite or not math.isfinite(variance):
        numbers, elements = _with_one_nan(numbers), elements and _with_one_nan(elements)
    return make(Summary, (*numbers, zeros / size, int(nonfinite), elements and tuple(elements)))


def _parts(arrays: Sequence[Any]) -> list[Part]:
    """One for each array, in float64."""
    numbers = np.concatenate(arrays, axis=None, dtype=np.float64)
    sizes = np.array([array.size for array in arrays], np.intp)
    starts = sizes.cumsum() - sizes
    means = np.add.reduceat(numbers, starts) / sizes
    variances = np.add.reduceat(np.square(numbers - means.repeat(sizes)), starts) / sizes
    extremes = [extreme.reduceat(numbers, starts) for extreme in (np.minimum, np.maximum)]
    counts = [np.add.reduceat(each, starts, dtype=np.intp) for each in (numbers == 0, ~np.isfinite(numbers))]
    columns = [column.tolist() for column in (sizes, means, variances, *extremes, *counts)]
    return [make(Part, row) for row in zip(*columns, strict=True)]


def _float32_part(block: Any) -> Part | None:
    """A speed trick: sums and sums of squares without a copy. None where that would lose digits."""
    size = len(block)
    if block.dtype != np.float32 or size < _ROW:
        return None
    low, high = float(np.minimum.reduce(block)), float(np.maximum.reduce(block))
    if not 1 / _SAFE < max(-low, high) < _SAFE:
        return None
    count, extra = divmod(size, _ROW)
    rows, ones = block[extra:].reshape(count, _ROW), _ONES[:count]
    total = float(ones.dot(rows).dot(_ONES))
    squares = float(ones.dot((rows[:, None] @ rows[:, :, None]).ravel()))
    if extra:
        rest = block[:extra]
        total, squares = total + float(rest.dot(_ONES[:extra])), squares + float(rest.dot(rest))
    mean = total / size
    variance = squares / size - mean * mean
    if mean * mean > 4 * variance:
        return None
    return make(Part, (size, mean, variance, low, high, _count_zeros(block) if low <= 0 <= high else 0, 0))


def _count_zeros(block: Any) -> int:
    """Most blocks have none, and looking for the first is quicker than counting."""
    is_zero = block == _ZERO
    return int(np.count_nonzero(is_zero)) if is_zero[is_zero.argmax()] else 0


def _merged(parts: Sequence[Part]) -> Part:
    sizes, means, _, lows, highs, zeros, nonfinite = zip(*parts, strict=True)
    size, first = sum(sizes), means[0] if math.isfinite(means[0]) else 0  # so that equal means stay exact
    mean = first + sum([part.size * (part.mean - first) for part in parts]) / size
    squares = sum([part.size * (part.variance + (part.mean - mean) * (part.mean - mean)) for part in parts])
    low, high = (math.nan, math.nan) if any(map(math.isnan, lows)) else (min(lows), max(highs))
    return Part(size, mean, squares / size, low, high, sum(zeros), sum(nonfinite))


def _with_one_nan(numbers: Any) -> Any:
    """Tuples that hold the same NaN object are equal, as a trace and its saved copy should be."""
    return [number if number == number else math.nan for number in numbers]
