"""The default stream of random numbers, which every function uses unless it is given a `generator`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, SupportsInt

from minitorch._random import Generator, default_generator
from minitorch._unsupported import namespace_hooks

if TYPE_CHECKING:
    from minitorch._tensor import Tensor

__all__ = ["get_rng_state", "initial_seed", "manual_seed", "seed", "set_rng_state"]


def manual_seed(seed: SupportsInt) -> Generator:
    """Make the random numbers that follow repeatable, and the same as PyTorch's for this seed."""
    return default_generator.manual_seed(int(seed))


def seed() -> int:
    """Choose an unpredictable seed, and return it."""
    return default_generator.seed()


def initial_seed() -> int:
    return default_generator.initial_seed()


def get_rng_state() -> Tensor:
    return default_generator.get_state()


def set_rng_state(new_state: Tensor) -> None:
    default_generator.set_state(new_state)


@contextmanager
def fork_rng(
    devices: Iterable[object] | None = None, enabled: bool = True, device_type: str = "cuda"
) -> Iterator[None]:
    """Put the stream back where it was when the block ends. All devices share that one stream."""
    state = get_rng_state()
    try:
        yield
    finally:
        if enabled:
            set_rng_state(state)


if not TYPE_CHECKING:
    __getattr__, __dir__ = namespace_hooks(globals())
