"""A DataLoader's workers, played one after another by the calling process.

In PyTorch each worker is a process with random streams of its own. Here each keeps its own states of
those streams and swaps them in while it loads, so that random augmentation gives the same numbers,
and leaves the program's own streams alone.
"""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any, NamedTuple, TypeVar

import numpy as np

from minitorch.random import get_rng_state, manual_seed, set_rng_state
from minitorch.utils.data.dataset import Dataset

T = TypeVar("T")

_running = threading.local()


class WorkerInfo(NamedTuple):
    id: int
    num_workers: int
    seed: int
    dataset: Dataset[Any]


def get_worker_info() -> WorkerInfo | None:
    """Which worker is loading this sample, or None outside a worker. Streams use it to share out the work."""
    return getattr(_running, "info", None)


class Worker:
    def __init__(self, info: WorkerInfo, init: Callable[[int], object] | None) -> None:
        import random

        self.info = info
        self._states = _get_states()
        base_seed = info.seed - info.id
        with self.running():
            manual_seed(info.seed)
            random.seed(info.seed)
            entropy = [info.id, base_seed & 0xFFFFFFFF, base_seed >> 32, 0]
            np.random.seed(np.random.SeedSequence(entropy).generate_state(4))
            if init is not None:
                init(info.id)

    @contextmanager
    def running(self) -> Iterator[None]:
        outer_info, outer_states = get_worker_info(), _get_states()
        _running.info = self.info
        _set_states(self._states)
        try:
            yield
        finally:
            self._states = _get_states()
            _set_states(outer_states)
            _running.info = outer_info


def take_turns(jobs: Iterable[tuple[Worker, Iterator[T]]]) -> Iterator[T]:
    """One batch from each worker in turn, until all have run out."""
    queue = deque(jobs)
    while queue:
        worker, batches = queue.popleft()
        with worker.running():
            loaded = list(islice(batches, 1))
        if loaded:
            queue.append((worker, batches))
            yield loaded[0]


def read_ahead(items: Iterator[T], count: int) -> Iterator[T]:
    """The same items, but taken `count` early, starting now. That decides when a sampler draws."""
    waiting = deque(islice(items, count))

    def hand_out() -> Iterator[T]:
        while waiting:
            waiting.extend(islice(items, 1))
            yield waiting.popleft()

    return hand_out()


def _get_states() -> tuple[Any, ...]:
    import random

    return get_rng_state(), random.getstate(), np.random.get_state()


def _set_states(states: tuple[Any, ...]) -> None:
    import random

    ours, pythons, numpys = states
    set_rng_state(ours)
    random.setstate(pythons)
    np.random.set_state(numpys)
