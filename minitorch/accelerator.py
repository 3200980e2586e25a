"""The newer, vendor-neutral way to ask for a GPU. The only kind here is a simulated "cuda"."""

from typing import TYPE_CHECKING

from minitorch import _device, cuda
from minitorch._device import DeviceLike
from minitorch._unsupported import namespace_hooks

__all__ = [
    "current_accelerator", "current_device_index", "device_count", "is_available", "set_device_index",
    "synchronize",
]  # fmt: skip


def is_available() -> bool:
    return cuda.is_available()


def device_count() -> int:
    return cuda.device_count()


def current_accelerator(check_available: bool = False) -> _device.device | None:
    return _device.device("cuda") if is_available() else None


def current_device_index() -> int:
    _require_one()
    return cuda.current_device()


def set_device_index(device: DeviceLike, /) -> None:
    _require_one()
    cuda.set_device(device)


def synchronize(device: DeviceLike | None = None, /) -> None:
    _require_one()
    cuda.synchronize(device)


def _require_one() -> None:
    if not is_available():
        raise RuntimeError(
            "there is no accelerator: minitorch runs on the CPU. Simulate some with --devices 2"
        )


if not TYPE_CHECKING:
    __getattr__, __dir__ = namespace_hooks(globals())
