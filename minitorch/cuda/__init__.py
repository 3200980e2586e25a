"""What programs ask about GPUs. There are none, unless `simulate_devices` has made some up."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from minitorch import _device, random
from minitorch._creation import legacy
from minitorch._device import DeviceLike
from minitorch._unsupported import namespace_hooks, unsupported
from minitorch.cuda import amp

if TYPE_CHECKING:
    from minitorch._tensor import Tensor

__all__ = [
    "BoolTensor", "ByteTensor", "CharTensor", "DoubleTensor", "FloatTensor", "HalfTensor", "IntTensor",
    "LongTensor", "ShortTensor", "amp", "current_device", "device", "device_count", "empty_cache",
    "get_device_name", "get_rng_state_all", "is_available", "is_bf16_supported", "manual_seed",
    "manual_seed_all", "max_memory_allocated", "memory_allocated", "memory_reserved", "set_device",
    "set_rng_state_all", "synchronize",
]  # fmt: skip


def is_available() -> bool:
    return _device.device_count() > 0


def device_count() -> int:
    return _device.device_count()


def current_device() -> int:
    """The device that a plain "cuda" means in this thread."""
    return _index(None)


def set_device(device: DeviceLike) -> None:
    """Choose the device that a plain "cuda" means in this thread. A negative number changes nothing."""
    if not (isinstance(device, int) and device < 0):
        _device.current.index = _index(device)


class device:
    """`with cuda.device(1):` is `set_device(1)` until the block ends."""

    def __init__(self, device: DeviceLike | None) -> None:
        self._wanted = -1 if device is None else device

    def __enter__(self) -> None:
        self._before = _device.current.index
        set_device(self._wanted)

    def __exit__(self, *error: object) -> None:
        _device.current.index = self._before


def get_device_name(device: DeviceLike | None = None) -> str:
    return f"minitorch simulated device {_index(device)}"


def is_bf16_supported(including_emulation: bool = True) -> bool:
    return False


def synchronize(device: DeviceLike | None = None) -> None:
    """Wait for a device to finish its work. A simulated one is never behind."""
    _index(device)


def empty_cache() -> None:
    """Give unused GPU memory back. Simulated devices hold none."""


def memory_allocated(device: DeviceLike | None = None) -> int:
    """The bytes in use on a device: 0 where there is no device."""
    if is_available():
        raise unsupported("measuring the memory of a simulated device")
    return 0


max_memory_allocated = memory_reserved = memory_allocated


def manual_seed(seed: int) -> None:
    """Seed the GPU's own stream. Simulated devices have none: they draw from the default stream."""


manual_seed_all = manual_seed


def get_rng_state_all() -> list[Tensor]:
    return [random.get_rng_state() for _ in range(device_count())]


def set_rng_state_all(new_states: Iterable[Tensor]) -> None:
    for state in list(new_states)[: device_count()]:
        random.set_rng_state(state)


def _index(device: DeviceLike | None) -> int:
    index = _device.resolve("cuda" if device is None else device).index
    if index is None:
        raise ValueError(f"this needs a cuda device, and {device} is not one")
    return index


class HalfTensor(legacy.HalfTensor):
    is_cuda = True


class FloatTensor(legacy.FloatTensor):
    is_cuda = True


class DoubleTensor(legacy.DoubleTensor):
    is_cuda = True


class ByteTensor(legacy.ByteTensor):
    is_cuda = True


class CharTensor(legacy.CharTensor):
    is_cuda = True


class ShortTensor(legacy.ShortTensor):
    is_cuda = True


class IntTensor(legacy.IntTensor):
    is_cuda = True


class LongTensor(legacy.LongTensor):
    is_cuda = True


class BoolTensor(legacy.BoolTensor):
    is_cuda = True


if not TYPE_CHECKING:
    __getattr__, __dir__ = namespace_hooks(globals())
