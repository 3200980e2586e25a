"""The release of PyTorch that minitorch follows. Programs compare it to decide which features to use."""

from typing import TYPE_CHECKING

from minitorch._unsupported import namespace_hooks
from minitorch.torch_version import TorchVersion

__all__ = ["__version__", "cuda", "hip"]


__version__ = TorchVersion("2.13.0+minitorch")
cuda: str | None = None
hip: str | None = None


if not TYPE_CHECKING:
    __getattr__, __dir__ = namespace_hooks(globals())
