"""Flags for matrix products on a GPU. They change nothing, as in PyTorch without one."""

from types import SimpleNamespace
from typing import TYPE_CHECKING

from minitorch import _device
from minitorch._unsupported import namespace_hooks

__all__ = ["is_built", "matmul"]

matmul = SimpleNamespace(allow_tf32=False)


def is_built() -> bool:
    return _device.device_count() > 0


if not TYPE_CHECKING:
    __getattr__, __dir__ = namespace_hooks(globals())
