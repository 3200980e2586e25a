"""A few tensor functions under their second name. `relu`, `conv2d` and the losses are in nn.functional."""

from typing import TYPE_CHECKING

from minitorch import Tensor as Tensor
from minitorch import broadcast_tensors, cdist, einsum, meshgrid, norm, split, tensordot, unique
from minitorch._unsupported import namespace_hooks
from minitorch.nn import functional as F  # editors offer `from torch.functional import F`

__all__ = ["broadcast_tensors", "cdist", "einsum", "meshgrid", "norm", "split", "tensordot", "unique"]

if not TYPE_CHECKING:
    _refuse, __dir__ = namespace_hooks(globals())

    def __getattr__(name):
        if name in F.__all__:
            raise AttributeError(f"torch.functional has no {name}: write `import torch.nn.functional as F`")
        _refuse(name)
