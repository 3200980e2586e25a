"""Sharing tensors between processes is not covered. A file may import this: only a use is refused."""

from multiprocessing import cpu_count, freeze_support
from typing import TYPE_CHECKING

from minitorch._unsupported import Uncovered, namespace_hooks

__all__ = ["cpu_count", "freeze_support"]

if not TYPE_CHECKING:
    _, __dir__ = namespace_hooks(globals())
    __getattr__ = Uncovered("torch.multiprocessing").__getattr__
