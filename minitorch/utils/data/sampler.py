"""Samplers: the order in which a DataLoader asks for samples.

They draw random numbers at the same moments and in the same amounts as PyTorch's do, so one seed gives
the same order, and the same numbers afterwards.
"""

from collections.abc import Iterable, Iterator, Sequence, Sized
from itertools import islice
from typing import Generic, TypeVar

from minitorch._creation import as_tensor, empty, multinomial, randint, randperm
from minitorch._dtype import float64, int64
from minitorch._random import Generator
from minitorch._tensor import Tensor
from minitorch.utils.data.dataset import _length

__all__ = [
    "BatchSampler",
    "RandomSampler",
    "Sampler",
    "SequentialSampler",
    "SubsetRandomSampler",
    "WeightedRandomSampler",
]

Index = TypeVar("Index", covariant=True)
T = TypeVar("T")

_DRAWS_AT_ONCE = 32


class Sampler(Generic[Index]):
    """Subclass it and write `__iter__`, which yields indices; `__len__` gives the DataLoader a length."""

    def __iter__(self) -> Iterator[Index]:
        raise NotImplementedError(f"{type(self).__name__} must define __iter__(self)")


class SequentialSampler(Sampler[int]):
    """0, 1, 2, ..."""

    def __init__(self, data_source: Sized) -> None:
        self.data_source = data_source

    def __iter__(self) -> Iterator[int]:
        return iter(range(len(self)))

    def __len__(self) -> int:
        return len(self.data_source)


class RandomSampler(Sampler[int]):
    """A new shuffle on each pass, or independent draws if `replacement` is set."""

    def __init__(
        self,
        data_source: Sized,
        replacement: bool = False,
        num_samples: int | None = None,
        generator: Generator | None = None,
    ) -> None:
        self.data_source = data_source
        self.replacement = replacement
        self._num_samples = num_samples
        self.generator = generator
        if not isinstance(replacement, bool):
            raise TypeError(f"replacement must be True or False, not {replacement!r}")
        if num_samples is None and len(data_source) == 0:
            raise ValueError("there is nothing to shuffle: the dataset is empty")
        _check_count("num_samples", self.num_samples)

    @property
    def num_samples(self) -> int:
        return len(self.data_source) if self._num_samples is None else self._num_samples

    def __iter__(self) -> Iterator[int]:
        size = len(self.data_source)
        generator = self.generator or Generator().manual_seed(_draw_seed(None))
        per_round = _DRAWS_AT_ONCE if self.replacement else size
        full_rounds, rest = divmod(self.num_samples, per_round)
        # The last round is drawn even if none of it is needed.
        for count in [per_round] * full_rounds + [rest]:
            if self.replacement:
                yield from randint(size, (count,), generator=generator).tolist()
            else:
                yield from randperm(size, generator=generator).tolist()[:count]

    def __len__(self) -> int:
        return self.num_samples


class SubsetRandomSampler(Sampler[int]):
    """The given indices, shuffled anew on each pass."""

    def __init__(self, indices: Sequence[int], generator: Generator | None = None) -> None:
        self.indices = indices
        self.generator = generator

    def __iter__(self) -> Iterator[int]:
        for position in randperm(len(self), generator=self.generator).tolist():
            yield self.indices[position]

    def __len__(self) -> int:
        return len(self.indices)


class WeightedRandomSampler(Sampler[int]):
    """Draws index `i` with a chance in proportion to `weights[i]`."""

    def __init__(
        self,
        weights: Sequence[float] | Tensor,
        num_samples: int,
        replacement: bool = True,
        generator: Generator | None = None,
    ) -> None:
        _check_count("num_samples", num_samples)
        _check_flag("replacement", replacement)
        self.weights = as_tensor(weights, dtype=float64)
        if self.weights.dim() != 1:
            raise ValueError(f"give one weight per sample, not a table of shape {list(self.weights.shape)}")
        self.num_samples = num_samples
        self.replacement = replacement
        self.generator = generator

    def __iter__(self) -> Iterator[int]:
        yield from multinomial(self.weights, len(self), self.replacement, generator=self.generator).tolist()

    def __len__(self) -> int:
        return self.num_samples


class BatchSampler(Sampler[list[int]]):
    """Gathers another sampler's indices into lists of `batch_size`."""

    def __init__(self, sampler: Iterable[int], batch_size: int, drop_last: bool) -> None:
        _check_count("batch_size", batch_size)
        _check_flag("drop_last", drop_last)
        self.sampler = sampler
        self.batch_size = batch_size
        self.drop_last = drop_last

    def __iter__(self) -> Iterator[list[int]]:
        return _in_batches(self.sampler, self.batch_size, self.drop_last)

    def __len__(self) -> int:
        return _batch_count(_length(self.sampler), self.batch_size, self.drop_last)


def _in_batches(items: Iterable[T], size: int, drop_last: bool) -> Iterator[list[T]]:
    stream = iter(items)
    while len(batch := list(islice(stream, size))) == size:
        yield batch
    if batch and not drop_last:
        yield batch


def _batch_count(samples: int, size: int, drop_last: bool) -> int:
    full, rest = divmod(samples, size)
    return full + 1 if rest and not drop_last else full


def _draw_seed(generator: Generator | None) -> int:
    return int(empty((), dtype=int64).random_(generator=generator))


def _check_count(name: str, value: object) -> None:
    if isinstance(value, bool) or not isinstance(value, int) or value < 1:
        raise ValueError(f"{name} must be an int from 1 up, not {value!r}")


def _check_flag(name: str, value: object) -> None:
    if not isinstance(value, bool):
        raise ValueError(f"{name} must be True or False, not {value!r}")
