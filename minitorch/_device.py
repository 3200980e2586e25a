"""Devices. All memory is the CPU's; a simulated "cuda" device is a label that tensors carry and ops check."""

from __future__ import annotations

import functools
import threading
from typing import TypeAlias

from minitorch._unsupported import unsupported

__all__ = ["device", "simulate_devices"]

_TYPES = ("cpu", "cuda", "mps", "xpu", "meta", "xla", "hpu", "mtia")
_simulated = 0


class device:
    """Where a tensor lives: `device("cpu")`, `device("cuda:1")` or `device("cuda", 1)`."""

    __module__ = "minitorch"
    type: str
    index: int | None

    def __init__(self, type: DeviceLike, index: int | None = None) -> None:
        if isinstance(type, device | int):
            type = f"cuda:{type}" if isinstance(type, int) else str(type)
        elif not isinstance(type, str):
            raise TypeError(f'a device is named by a string such as "cpu" or "cuda:0", not by {type!r}')
        name, colon, number = type.partition(":")
        if name not in _TYPES or (colon and not number.isdecimal()):
            raise RuntimeError(f'{type!r} does not name a device: write "cpu", "cuda" or "cuda:0"')
        if colon and index is not None:
            raise RuntimeError(f"the device's index is given twice: in {type!r}, and as {index}")
        if index is not None and index < 0:
            raise RuntimeError(f"devices are numbered from 0, so there is no device {index}")
        self.type = name
        self.index = int(number) if colon else index

    def __eq__(self, other: object) -> bool:
        return isinstance(other, device) and (self.type, self.index) == (other.type, other.index)

    def __hash__(self) -> int:
        return hash((self.type, self.index))

    def __str__(self) -> str:
        return self.type if self.index is None else f"{self.type}:{self.index}"

    def __repr__(self) -> str:
        index = "" if self.index is None else f", index={self.index}"
        return f"device(type={self.type!r}{index})"

    def __enter__(self) -> device:
        if self.type != "cpu":
            raise unsupported(f"`with torch.device({str(self)!r})`, which changes the default device")
        return self

    def __exit__(self, *error: object) -> None:
        """The CPU was the default before, too."""

    def __reduce__(self) -> tuple[object, ...]:
        return device, ((self.type,) if self.index is None else (self.type, self.index))


DeviceLike: TypeAlias = device | str | int
CPU = device("cpu")


class _Current(threading.local):
    """The device that a plain "cuda" means, in this thread."""

    index = 0


current = _Current()


def simulate_devices(count: int) -> None:
    """Pretend that this machine has `count` CUDA devices. 0, the default, switches the pretence off."""
    global _simulated
    if not isinstance(count, int) or count < 0:
        raise ValueError(f"the number of simulated devices must be 0 or more, not {count!r}")
    _simulated = count
    current.index = 0


def device_count() -> int:
    return _simulated


def resolve(requested: DeviceLike | None) -> device:
    """The device for a `device=` argument. Each has one object, so tensors' devices compare with `is`."""
    if requested is None or requested is CPU:
        return CPU
    wanted = device(requested)
    if wanted.type == "cpu":
        return CPU
    if wanted.type != "cuda":
        raise unsupported(f"the device {wanted.type!r}")
    if not _simulated:
        # PyTorch without CUDA raises this type too.
        raise AssertionError(
            f"there is no device '{wanted}': minitorch runs on the CPU. To simulate some, pass --devices 2 "
            "or call minitorch.simulate_devices(2); for a real GPU, use --backend torch"
        )
    index = current.index if wanted.index is None else wanted.index
    if index >= _simulated:
        raise RuntimeError(
            f"there is no device 'cuda:{index}': the last simulated one is cuda:{_simulated - 1}"
        )
    return _cuda(index)


@functools.cache
def _cuda(index: int) -> device:
    return device("cuda", index)
