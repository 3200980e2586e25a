"""From an array to its Summary. A large one is read in parts, which fit the cache and need little memory."""

import math
from typing import Any, NamedTuple

import numpy as np

from tracer.trace.values import Summary, make

# A speed trick: up to this many elements are copied at once, and read later with many others.
SMALL = 1024
_CHUNK = 8192  # elements; for more, numpy's dot would wake its threads
_ROW, _BLOCK = 1024, 2**17  # float32 sums are exact enough over a row, and a block fits the cache
_ONES = np.ones((_ROW, 1), np.float32)
_SAFE = 1e15  # a float32 can hold the squares from 1 / _SAFE to _SAFE


class Part(NamedTuple):
    size: int
    mean: float
    variance: float
    min: float
    max: float
    zeros: float
    nonfinite: float


Reading = tuple[list[Part], list[float] | None]  # the parts, and the elements if they are kept


def read_array(array: Any, keep_elements: bool) -> Reading:
    """For an array that is not empty."""
    elements = array.ravel().tolist() if keep_elements else None
    with np.errstate(all="ignore"):
        if array.size <= _CHUNK:
            return [_part(array.astype(np.float64).ravel("K"))], elements
        if array.dtype != np.float32:
            return _parts(array), elements
        blocks = np.nditer(array, ["external_loop", "buffered"], buffersize=_BLOCK)
        return [part for block in blocks for part in _float32_parts(block)], elements


def _parts(array: Any) -> list[Part]:
    options: Any = {"op_dtypes": [np.float64], "casting": "unsafe", "buffersize": _CHUNK}
    return list(map(_part, np.nditer(array, ["external_loop", "buffered", "zerosize_ok"], **options)))


def _float32_parts(block: Any) -> list[Part]:
    """A speed trick: sums and sums of squares without a copy, unless that would lose digits."""
    size = len(block) - len(block) % _ROW
    numbers, rows = block[:size], block[:size].reshape(-1, 1, _ROW)
    low, high = (float(numbers.min()), float(numbers.max())) if size else (0, 0)
    if not 1 / _SAFE < max(-low, high) < _SAFE:
        return _parts(block)
    mean = float((rows @ _ONES).sum(dtype=np.float64)) / size
    variance = float((rows @ rows.swapaxes(1, 2)).sum(dtype=np.float64)) / size - mean * mean
    if mean * mean > 4 * variance:
        return _parts(block)
    zeros = 0 if low > 0 or high < 0 else int(np.count_nonzero(numbers == 0))
    return [
        Part(size, mean, variance, low, high, zeros, 0),
        *(_parts(block[size:]) if size < len(block) else ()),
    ]


def _part(numbers: Any) -> Part:
    size = len(numbers)
    mean = float(np.add.reduce(numbers)) / size
    spread = numbers - mean
    nonfinite = 0 if math.isfinite(mean) else size - np.count_nonzero(np.isfinite(numbers))
    low, high = numbers.item(numbers.argmin()), numbers.item(numbers.argmax())
    zeros = 0 if low > 0 or high < 0 else np.count_nonzero(numbers == 0)
    return make(Part, (size, mean, float(spread.dot(spread)) / size, low, high, zeros, nonfinite))


def summarise(reading: Reading) -> Summary:
    parts, elements = reading
    size, mean, variance, low, high, zeros, nonfinite = parts[0] if len(parts) == 1 else _merged(parts)
    std = math.sqrt(variance * size / (size - 1)) if size > 1 else None
    numbers = (mean, std, low, high)
    if nonfinite or not math.isfinite(variance):
        numbers, elements = _with_one_nan(numbers), elements and _with_one_nan(elements)
    return make(Summary, (*numbers, float(zeros / size), int(nonfinite), elements and tuple(elements)))


def _merged(parts: list[Part]) -> Part:
    sizes, means, variances, lows, highs, zeros, nonfinite = np.array(parts).T
    with np.errstate(all="ignore"):
        mean = np.average(means, weights=sizes)
        variance = np.average(variances + (means - mean) ** 2, weights=sizes)
    totals = mean, variance, lows.min(), highs.max(), zeros.sum(), nonfinite.sum()
    return Part(int(sizes.sum()), *map(float, totals))


def _with_one_nan(numbers: Any) -> Any:
    """Tuples that hold the same NaN object are equal, as a trace and its saved copy should be."""
    return [number if number == number else math.nan for number in numbers]
