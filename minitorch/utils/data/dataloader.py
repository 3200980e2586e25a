"""DataLoader: asks a sampler for indices, the dataset for those samples, and `collate_fn` for a batch."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Iterator, Sized
from itertools import cycle, repeat
from typing import Any, Generic, cast

from minitorch._random import Generator
from minitorch.utils.data._collate import default_collate, default_convert
from minitorch.utils.data._workers import Worker, WorkerInfo, read_ahead, take_turns
from minitorch.utils.data.dataset import Dataset, IterableDataset, Sample, _length, _samples_at
from minitorch.utils.data.sampler import (
    BatchSampler,
    RandomSampler,
    SequentialSampler,
    _batch_count,
    _draw_seed,
    _in_batches,
)

__all__ = ["DataLoader", "default_collate", "default_convert"]

# The samplers are built from these, so a later change would have no effect.
_FIXED = ("dataset", "batch_size", "drop_last", "sampler", "batch_sampler", "persistent_workers")


class DataLoader(Generic[Sample]):
    """Iterating over it gives one epoch of batches.

    Everything is loaded in the calling process. `num_workers` still gives the numbers that it gives in
    PyTorch; `pin_memory`, `timeout`, `multiprocessing_context` and `in_order` have nothing to act on.
    """

    def __init__(
        self,
        dataset: Dataset[Sample],
        batch_size: int | None = 1,
        shuffle: bool | None = None,
        sampler: Iterable[Any] | None = None,
        batch_sampler: Iterable[list[Any]] | None = None,
        num_workers: int = 0,
        collate_fn: Callable[[Any], Any] | None = None,
        pin_memory: bool = False,
        drop_last: bool = False,
        timeout: float = 0,
        worker_init_fn: Callable[[int], object] | None = None,
        multiprocessing_context: object = None,
        generator: Generator | None = None,
        *,
        prefetch_factor: int | None = None,
        persistent_workers: bool = False,
        pin_memory_device: str = "",
        in_order: bool = True,
    ) -> None:
        if num_workers < 0 or timeout < 0:
            raise ValueError(f"num_workers and timeout must be zero or more, not {num_workers} and {timeout}")
        if num_workers == 0 and (
            prefetch_factor is not None or persistent_workers or multiprocessing_context
        ):
            raise ValueError(
                "prefetch_factor, persistent_workers and multiprocessing_context need num_workers > 0"
            )
        if prefetch_factor is not None and prefetch_factor < 1:
            raise ValueError(f"prefetch_factor must be 1 or more, not {prefetch_factor}")
        if isinstance(dataset, IterableDataset) and (
            shuffle or sampler is not None or batch_sampler is not None
        ):
            raise ValueError(
                "an IterableDataset sets its own order: leave out shuffle, sampler and batch_sampler"
            )
        if shuffle and sampler is not None:
            raise ValueError("shuffle=True and sampler both set the order: give one of them")
        if batch_sampler is not None and (batch_size != 1 or shuffle or sampler is not None or drop_last):
            raise ValueError(
                "a batch_sampler makes the batches: leave out sampler, shuffle, drop_last and batch_size"
            )
        if batch_size is None and drop_last:
            raise ValueError("with batch_size=None there are no batches, so drop_last has nothing to drop")

        if sampler is None:
            sampler = _default_sampler(dataset, bool(shuffle), generator)
        if batch_sampler is not None:
            batch_size = None
        elif batch_size is not None:
            batch_sampler = BatchSampler(sampler, batch_size, drop_last)
        if collate_fn is None:
            collate_fn = default_convert if batch_sampler is None else default_collate

        self.dataset = dataset
        self.batch_size = batch_size
        self.drop_last = drop_last
        self.sampler = sampler
        self.batch_sampler = batch_sampler
        self.collate_fn: Callable[[Any], Any] = collate_fn
        self.generator = generator
        self.num_workers = num_workers
        self.worker_init_fn = worker_init_fn
        self.prefetch_factor = prefetch_factor or (2 if num_workers else None)
        self.persistent_workers = persistent_workers
        self.pin_memory = pin_memory
        self.pin_memory_device = pin_memory_device
        self.timeout = timeout
        self.multiprocessing_context = multiprocessing_context
        self.in_order = in_order
        self._workers: list[Worker] = []

    def __setattr__(self, name: str, value: object) -> None:
        if name in _FIXED and "_workers" in vars(self):
            raise ValueError(f"{name} is fixed once a DataLoader is made: make a new DataLoader")
        super().__setattr__(name, value)

    def __len__(self) -> int:
        if not isinstance(self.dataset, IterableDataset):
            return _length(self._index_sampler)
        return _batch_count(_length(self.dataset), self.batch_size or 1, self.drop_last)

    def __iter__(self) -> _Epoch:
        requests = iter(self._index_sampler)
        if not (self.persistent_workers and self._workers):
            # The seed is drawn even if there are no workers, so every pass moves the random stream on.
            base_seed = _draw_seed(self.generator)
            self._workers = [self._start_worker(index, base_seed) for index in range(self.num_workers)]

        if isinstance(self.dataset, IterableDataset):
            streams = [(worker, self._stream(worker.info.dataset)) for worker in self._workers]
            return _Epoch(self, take_turns(streams) if streams else self._stream(self.dataset))
        if self._workers:
            requests = read_ahead(requests, (self.prefetch_factor or 2) * self.num_workers)
            return _Epoch(self, map(self._load_in, cycle(self._workers), requests))
        return _Epoch(self, map(self._load, repeat(self.dataset), requests))

    @property
    def _index_sampler(self) -> Iterable[Any]:
        return self.sampler if self.batch_sampler is None else self.batch_sampler

    def _load(self, dataset: Dataset[Any], request: Any) -> Any:
        """One batch for a list of indices or, without batching, one sample for an index."""
        return self.collate_fn(
            dataset[request] if self.batch_sampler is None else _samples_at(dataset, request)
        )

    def _load_in(self, worker: Worker, request: Any) -> Any:
        with worker.running():
            return self._load(worker.info.dataset, request)

    def _stream(self, dataset: Dataset[Any]) -> Iterator[Any]:
        items = cast(Iterable[Any], dataset)
        if self.batch_size is not None:
            items = _in_batches(items, self.batch_size, self.drop_last)
        yield from map(self.collate_fn, items)

    def _start_worker(self, index: int, base_seed: int) -> Worker:
        # A stream or a worker_init_fn may set attributes of the dataset that are meant for one worker only.
        private = isinstance(self.dataset, IterableDataset) or self.worker_init_fn is not None
        dataset = copy.copy(self.dataset) if private else self.dataset
        return Worker(WorkerInfo(index, self.num_workers, base_seed + index, dataset), self.worker_init_fn)


class _Epoch(Iterator[Any]):
    """One pass over a DataLoader. Unlike a generator, it has a length."""

    def __init__(self, loader: Sized, batches: Iterator[Any]) -> None:
        self._loader = loader
        self._batches = batches

    def __next__(self) -> Any:
        return next(self._batches)

    def __len__(self) -> int:
        return len(self._loader)


def _default_sampler(dataset: Dataset[Any], shuffle: bool, generator: Generator | None) -> Iterable[Any]:
    if isinstance(dataset, IterableDataset):
        return repeat(None)  # a stream needs no indices
    sized = cast(Sized, dataset)
    return RandomSampler(sized, generator=generator) if shuffle else SequentialSampler(sized)
