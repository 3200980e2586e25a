"""Datasets: anything that gives a sample for an index, or a stream of samples."""

from __future__ import annotations

import math
import warnings
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence, Sized
from itertools import accumulate
from typing import Any, Generic, TypeVar, cast

from minitorch._creation import randperm
from minitorch._random import Generator, default_generator
from minitorch._tensor import Tensor

__all__ = [
    "ChainDataset",
    "ConcatDataset",
    "Dataset",
    "IterableDataset",
    "Subset",
    "TensorDataset",
    "random_split",
]

Sample = TypeVar("Sample", covariant=True)


class Dataset(Generic[Sample]):
    """Subclass it, and write `__getitem__` and `__len__`."""

    def __getitem__(self, index: Any) -> Sample:
        raise NotImplementedError(f"{type(self).__name__} must define __getitem__(self, index)")

    def __add__(self, other: Dataset[Sample]) -> Dataset[Sample]:
        return ConcatDataset([self, other])


class IterableDataset(Dataset[Sample], Iterable[Sample]):
    """A stream of samples. Subclass it, and write `__iter__`."""

    def __add__(self, other: Dataset[Sample]) -> Dataset[Sample]:
        return ChainDataset([self, other])


class TensorDataset(Dataset[tuple[Tensor, ...]]):
    """Sample `i` is row `i` of each tensor."""

    def __init__(self, *tensors: Tensor) -> None:
        rows = [tensor.size(0) for tensor in tensors]
        if len(set(rows)) > 1:
            raise AssertionError(f"each tensor needs one row per sample, but their first sizes are {rows}")
        self.tensors = tensors

    def __getitem__(self, index: Any) -> tuple[Tensor, ...]:
        return tuple(tensor[index] for tensor in self.tensors)

    def __len__(self) -> int:
        return self.tensors[0].size(0)


class Subset(Dataset[Sample]):
    """The samples of `dataset` at `indices`."""

    def __init__(self, dataset: Dataset[Sample], indices: Sequence[int]) -> None:
        self.dataset = dataset
        self.indices = indices

    def __getitem__(self, idx: Any) -> Sample:
        return self.dataset[[self.indices[i] for i in idx] if isinstance(idx, list) else self.indices[idx]]

    def __getitems__(self, indices: list[int]) -> list[Sample]:
        if type(self).__getitem__ is not Subset.__getitem__:  # a subclass must see each sample
            return [self[index] for index in indices]
        return _samples_at(self.dataset, [self.indices[index] for index in indices])

    def __len__(self) -> int:
        return len(self.indices)


class ConcatDataset(Dataset[Sample]):
    """Several indexed datasets, end to end."""

    def __init__(self, datasets: Iterable[Dataset[Sample]]) -> None:
        self.datasets = list(datasets)
        if not self.datasets:
            raise AssertionError("ConcatDataset needs at least one dataset")
        if any(isinstance(dataset, IterableDataset) for dataset in self.datasets):
            raise AssertionError("an IterableDataset has no indices: join streams with ChainDataset")
        self.cumulative_sizes = list(accumulate(_length(dataset) for dataset in self.datasets))

    def __getitem__(self, idx: int) -> Sample:
        if not -len(self) <= idx < len(self):
            error = ValueError if idx < 0 else IndexError
            raise error(f"index {idx} is outside a dataset of {len(self)} samples")
        position = idx + len(self) if idx < 0 else idx
        part = bisect_right(self.cumulative_sizes, position)
        start = self.cumulative_sizes[part - 1] if part else 0
        return self.datasets[part][position - start]

    def __len__(self) -> int:
        return self.cumulative_sizes[-1]


class ChainDataset(IterableDataset[Sample]):
    """Several streams, one after another."""

    def __init__(self, datasets: Iterable[Dataset[Sample]]) -> None:
        self.datasets = datasets

    def __iter__(self) -> Iterator[Sample]:
        for dataset in self.datasets:
            if not isinstance(dataset, IterableDataset):
                raise AssertionError(f"ChainDataset joins IterableDatasets, not a {type(dataset).__name__}")
            yield from dataset

    def __len__(self) -> int:
        return sum(_length(dataset) for dataset in self.datasets)


def random_split(
    dataset: Dataset[Sample], lengths: Sequence[float], generator: Generator | None = default_generator
) -> list[Subset[Sample]]:
    """Deal the samples out at random. `lengths` are counts, or fractions that add up to 1."""
    total = _length(dataset)
    if math.isclose(sum(lengths), 1) and sum(lengths) <= 1:
        counts = _counts_from_fractions(lengths, total)
    elif sum(lengths) == total:
        counts = [int(length) for length in lengths]
    else:
        raise ValueError(
            f"the lengths {list(lengths)} add up to {sum(lengths)}, but the dataset has {total} samples"
        )
    order = randperm(total, generator=generator).tolist()
    return [
        Subset(dataset, order[end - count : end])
        for count, end in zip(counts, accumulate(counts), strict=True)
    ]


def _counts_from_fractions(fractions: Sequence[float], total: int) -> list[int]:
    if not all(0 <= fraction <= 1 for fraction in fractions):
        raise ValueError(f"{list(fractions)} asks for less than none, or more than all, of the dataset")
    counts = [math.floor(total * fraction) for fraction in fractions]
    for leftover in range(total - sum(counts)):
        counts[leftover % len(counts)] += 1
    if 0 in counts:
        warnings.warn(f"part {counts.index(0)} of the split gets no samples", stacklevel=3)
    return counts


def _length(source: object) -> int:
    """Dataset and Sampler leave `__len__` to the subclasses that have a length."""
    return len(cast(Sized, source))


def _samples_at(dataset: Dataset[Sample], indices: Iterable[Any]) -> list[Sample]:
    """The samples of one batch. A dataset that can fetch many at once offers `__getitems__`."""
    fetch_many = getattr(dataset, "__getitems__", None)
    samples: list[Sample] = fetch_many(indices) if fetch_many else [dataset[index] for index in indices]
    return samples
