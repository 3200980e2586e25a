"""Switches for the libraries that PyTorch computes with. Programs may set them; numpy has no use for them."""

from typing import TYPE_CHECKING

from minitorch._unsupported import namespace_hooks
from minitorch.backends import cuda, cudnn, mps

__all__ = ["cuda", "cudnn", "mps"]


if not TYPE_CHECKING:
    __getattr__, __dir__ = namespace_hooks(globals())
