"""Tensors in an ordinary pickle, or in `copy.copy`: each one carries its own numpy array."""

from __future__ import annotations

from typing import TYPE_CHECKING

from minitorch import _device
from minitorch._graph import Array

if TYPE_CHECKING:
    from minitorch._tensor import Tensor


def reduce_tensor(tensor: Tensor) -> tuple[object, ...]:
    """As in PyTorch, the tensor comes back as a leaf, without its gradient or its hooks."""
    arguments = (type(tensor), tensor._array, str(tensor.device), tensor.requires_grad)
    return restore_tensor, arguments, vars(tensor) or None


def restore_tensor(cls: type[Tensor], array: Array, device: str, requires_grad: bool) -> Tensor:
    tensor = cls._wrap(array if array.flags.writeable else array.copy(), _device.resolve(device))
    tensor.requires_grad = requires_grad
    return tensor
