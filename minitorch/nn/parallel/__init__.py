"""Running one module on several devices. Start with data_parallel.py."""

from typing import TYPE_CHECKING

from minitorch._unsupported import namespace_hooks
from minitorch.nn.parallel.data_parallel import DataParallel, data_parallel
from minitorch.nn.parallel.parallel_apply import parallel_apply
from minitorch.nn.parallel.replicate import replicate
from minitorch.nn.parallel.scatter_gather import gather, scatter

__all__ = ["DataParallel", "data_parallel", "gather", "parallel_apply", "replicate", "scatter"]

if not TYPE_CHECKING:
    __getattr__, __dir__ = namespace_hooks(globals())
