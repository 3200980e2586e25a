"""Random numbers as arrays, drawn so that a seed gives the same numbers as it does in PyTorch.

Everything comes from one stream of 32-bit words, the Mersenne Twister's. Each method below spends
as many words as PyTorch does, in the same order, so the two stay in step for a whole program.
"""

from __future__ import annotations

import math
import operator
import os
import random
import struct
import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np

if TYPE_CHECKING:
    from numpy.typing import DTypeLike, NDArray

    from minitorch import _device
    from minitorch._tensor import Tensor

__all__ = ["Generator", "default_generator"]

_UNSEEDED = 67280421310721  # where a new Generator starts in PyTorch
_TWISTER_WORDS = 624
_NORMAL_BLOCK = 16
_MANY_WORDS = 2**16
_drawing = threading.RLock()
# PyTorch's layout, so that a state kept in a checkpoint resumes in either library: the seed, words left,
# "is seeded", next word, the twister's words, then the spare normal number and whether there is one.
_STATE = struct.Struct(f"<QiiQ{_TWISTER_WORDS}Q8xd8xi12x")


class Generator:
    """A stream of random numbers. Pass one as `generator=` to keep it apart from the default stream."""

    def __init__(self, device: str | _device.device = "cpu") -> None:
        self._device = device
        self._seed = _UNSEEDED
        self._started: random.Random | None = None
        self._spare_normal: float | None = None

    @property
    def device(self) -> _device.device:
        from minitorch import _device

        return _device.device(self._device)

    def manual_seed(self, seed: int) -> Self:
        """Restart the stream at the point that `seed` names."""
        if isinstance(seed, bool) or not isinstance(seed, int):
            raise RuntimeError(f"a Generator's seed must be a Python int, not {type(seed).__name__}")
        if not -(2**63) <= seed < 2**64:
            raise ValueError(f"the seed {seed} does not fit in 64 bits")
        self._seed = seed % 2**64
        self._started = None
        self._spare_normal = None
        return self

    def seed(self) -> int:
        """Restart the stream at an unpredictable point, and return the seed of that point."""
        return self.manual_seed(int.from_bytes(os.urandom(8))).initial_seed()

    def initial_seed(self) -> int:
        return self._seed

    def get_state(self) -> Tensor:
        """The present point of the stream, as a tensor of bytes that `set_state` returns to."""
        from minitorch._tensor import Tensor

        return Tensor._wrap(np.frombuffer(self._pack(), np.uint8).copy())

    def set_state(self, new_state: Tensor) -> Self:
        from minitorch._tensor import Tensor

        if not isinstance(new_state, Tensor) or new_state._array.dtype != np.uint8:
            raise TypeError("a random state is the uint8 tensor that get_state or get_rng_state returned")
        self._unpack(new_state._array.tobytes())
        return self

    def __reduce__(self) -> tuple[object, ...]:
        # The middle item is a real GPU's position in its stream.
        return Generator, (self.device,), (self._seed, None, self.get_state())

    def __setstate__(self, state: tuple[int, None, Tensor]) -> None:
        self.set_state(state[2])

    def uniform(
        self, shape: Sequence[int], dtype: DTypeLike, low: float = 0.0, high: float = 1.0
    ) -> NDArray[Any]:
        """Numbers spread evenly from `low` up to, but without, `high`."""
        if np.dtype(dtype).kind == "c":
            return self.uniform((*shape, 2), np.finfo(dtype).dtype, low, high).view(dtype)[..., 0]
        precision = np.promote_types(dtype, np.float32)
        start, end = np.array([low, high], precision)
        fractions = self._fractions(math.prod(shape), precision)
        if (low, high) == (0, 1) and precision == dtype:
            return fractions.reshape(shape)
        # In float64 the product and the sum are rounded once, as by a processor's fused multiply-add.
        values: NDArray[Any] = fractions.astype(np.float64) * (end - start) + start
        values = values.astype(precision).astype(dtype)
        values[values == end.astype(dtype)] = start
        return values.reshape(shape)

    def normal(
        self,
        shape: Sequence[int],
        dtype: DTypeLike,
        mean: float = 0.0,
        std: float = 1.0,
        contiguous: bool = True,
    ) -> NDArray[Any]:
        """Numbers from a bell curve, by the Box-Muller method: two uniform numbers give two normal ones."""
        if np.dtype(dtype).kind == "c":  # the two parts share the variance
            parts = self.normal((*shape, 2), np.finfo(dtype).dtype, mean, std / math.sqrt(2), contiguous)
            return parts.view(dtype)[..., 0]
        count = math.prod(shape)
        if contiguous and count >= _NORMAL_BLOCK:
            values = self._normals_by_block(count, dtype)
        else:
            values = self._normals_by_pair(count)
        return np.asarray(values * float(std) + float(mean), dtype).reshape(shape)

    def bernoulli(self, shape: Sequence[int], p: float | NDArray[Any]) -> NDArray[np.bool_]:
        """True with probability `p`: one number, or an array that broadcasts to `shape`."""
        if isinstance(p, np.ndarray):
            fractions = self._fractions(math.prod(shape), np.promote_types(p.dtype, np.float32))
            return np.asarray(fractions.reshape(shape) < p)
        # The same as comparing float64 fractions with p, without the time it takes to make them.
        words = self._long_words(math.prod(shape))
        words &= 2**53 - 1
        return (words < math.ceil(p * 2**53)).reshape(shape)

    def integers(self, shape: Sequence[int], low: int, high: int) -> NDArray[np.int64]:
        """Whole numbers from `low` up to, but without, `high`."""
        count, span = math.prod(shape), operator.index(high) - operator.index(low)
        words = self._long_words(count) if span >= 2**28 else self._words(count).astype(np.uint64)
        if span < 2**64:
            words %= np.uint64(span)
        return (words.view(np.int64) + np.int64(low)).reshape(shape)

    def any_integers(self, shape: Sequence[int], dtype: DTypeLike) -> NDArray[Any]:
        """Whole numbers from 0 as far as `dtype` counts without a gap, for a bare `random_()`."""
        kind, count = np.dtype(dtype), math.prod(shape)
        if kind.kind == "f":
            largest = 2 ** (np.finfo(kind.name).nmant + 1)
        else:
            largest = 1 if kind.kind == "b" else np.iinfo(kind.name).max
        words = self._long_words(count) if kind.itemsize == 8 else self._words(count)
        return (words % np.uint64(largest + 1)).astype(kind).reshape(shape)

    def permutation(self, n: int) -> NDArray[np.int64]:
        """The numbers below `n`, shuffled: each place in turn swaps with a later one, or with itself."""
        order = list(range(n))
        distances = self._words(max(n - 1, 0)) % np.arange(n, 1, -1)
        for place, distance in enumerate(distances.tolist()):
            order[place], order[place + distance] = order[place + distance], order[place]
        return np.array(order, np.int64)

    def exponential(self, shape: Sequence[int], dtype: DTypeLike, rate: float = 1.0) -> NDArray[Any]:
        """Waiting times between events that come `rate` times per unit of time."""
        fractions = self._fractions(math.prod(shape), np.float64)
        values = (-1 / rate * np.log1p(-fractions)).astype(np.promote_types(dtype, np.float32))
        return np.asarray(values, dtype).reshape(shape)

    def _twister(self) -> random.Random:
        # Python's own generator is the same twister, and is much quicker to import than numpy's.
        if self._started is None:
            self._started = _twister_at(_first_words(self._seed), _TWISTER_WORDS)
        return self._started

    def _words(self, count: int) -> NDArray[np.uint32]:
        with _drawing:
            twister = self._twister()
            if count < _MANY_WORDS:
                return np.frombuffer(twister.randbytes(4 * count), "<u4")
            # A speed trick: numpy's twister is three times as fast, so it takes over for one long draw.
            *words, position = twister.getstate()[1]
            faster = np.random.RandomState(0)
            faster.set_state(("MT19937", np.array(words, np.uint32), position, 0, 0.0))
            drawn = faster.randint(0, 2**32, count, dtype=np.uint32)
            state = faster.get_state(legacy=False)["state"]
            self._started = _twister_at(state["key"].tolist(), state["pos"])
            return drawn

    def _long_words(self, count: int) -> NDArray[np.uint64]:
        """Two words each, the high half first."""
        words = self._words(2 * count)
        return np.asarray(words[0::2].astype(np.uint64) << 32 | words[1::2], np.uint64)

    def _fractions(self, count: int, precision: DTypeLike) -> NDArray[Any]:
        """Numbers in [0, 1), with as many random bits as a float32 or a float64 can hold."""
        if precision == np.float64:
            return (self._long_words(count) & (2**53 - 1)).view(np.int64) * 2.0**-53
        return (self._words(count) & (2**24 - 1)).view(np.int32).astype(np.float32) * 2.0**-24

    def _normals_by_pair(self, count: int) -> NDArray[Any]:
        """Pair after pair. Half a pair that is left over is the first number of the next draw."""
        if count == 0:
            return np.empty(0)
        spare = [] if self._spare_normal is None else [self._spare_normal]
        pairs = (count - len(spare) + 1) // 2
        fractions = self._fractions(2 * pairs, np.float64).reshape(pairs, 2)
        angle = 2 * math.pi * fractions[:, 0]
        radius = np.sqrt(-2 * np.log1p(-fractions[:, 1]))
        values = np.append(spare, np.stack([radius * np.cos(angle), radius * np.sin(angle)], axis=1))
        self._spare_normal = float(values[-1]) if len(values) > count else None
        return values[:count]

    def _normals_by_block(self, count: int, dtype: DTypeLike) -> NDArray[Any]:
        """Sixteen at a time. A ragged end is filled by drawing the last sixteen again."""
        precision = np.promote_types(dtype, np.float32)
        whole = count - count % _NORMAL_BLOCK
        values = np.empty(count, precision)
        values[:whole] = _box_muller(self._fractions(whole, precision))
        if whole < count:
            if dtype != np.float16:
                self._fractions(count - whole, precision)  # drawn and dropped, to stay in step
            values[-_NORMAL_BLOCK:] = _box_muller(self._fractions(_NORMAL_BLOCK, precision))
        return values

    def _pack(self) -> bytes:
        *words, position = self._twister().getstate()[1]
        spare = self._spare_normal
        left = _TWISTER_WORDS + 1 - position
        return _STATE.pack(self._seed, left, True, position, *words, spare or 0.0, spare is not None)

    def _unpack(self, packed: bytes) -> None:
        if len(packed) != _STATE.size:
            raise RuntimeError(f"a random state has {_STATE.size} bytes, but this one has {len(packed)}")
        seed, left, seeded, _, *words, spare, has_spare = _STATE.unpack(packed)
        if not seeded or not 1 <= left <= _TWISTER_WORDS:
            raise RuntimeError("these bytes are not a state that get_state or get_rng_state returned")
        self._started = _twister_at([word % 2**32 for word in words], _TWISTER_WORDS + 1 - left)
        self._seed = seed
        self._spare_normal = spare if has_spare else None


def _first_words(seed: int) -> list[int]:
    """The twister's classic way from a seed to a state. Python's `seed` takes another."""
    words = [seed % 2**32] * _TWISTER_WORDS
    for index in range(1, _TWISTER_WORDS):
        previous = words[index - 1]
        words[index] = (1812433253 * (previous ^ previous >> 30) + index) % 2**32
    return words


def _twister_at(words: list[int], position: int) -> random.Random:
    twister = random.Random(0)
    twister.setstate((twister.VERSION, (*words, position), None))
    return twister


def _box_muller(fractions: NDArray[Any]) -> NDArray[Any]:
    """In each block, the first half gives the radii and the second half the angles."""
    halves = fractions.reshape(-1, 2, _NORMAL_BLOCK // 2)
    radius = np.sqrt(-2 * np.log(1 - halves[:, 0]))
    angle = 2 * math.pi * halves[:, 1]
    return np.stack([radius * np.cos(angle), radius * np.sin(angle)], axis=1).reshape(-1)


default_generator = Generator()
default_generator.seed()
