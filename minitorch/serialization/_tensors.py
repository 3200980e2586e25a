"""A tensor as a checkpoint holds it: a call that rebuilds it from a storage.

The functions' arguments are PyTorch's, because files name them. They come from the file, so each is checked.
"""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable

import numpy as np

from minitorch import _dtype
from minitorch._graph import Array
from minitorch._tensor import Tensor
from minitorch._unsupported import unsupported
from minitorch.nn.parameter import Parameter
from minitorch.serialization._storage import TYPED, Storage, damaged


def take_apart(tensor: Tensor, storage_for: Callable[[Array, str], object]) -> tuple[object, ...]:
    """The function and arguments that rebuild `tensor`. `storage_for` registers a run of memory."""
    array = tensor._array
    if array.size == 0 or any(stride < 0 or stride % array.itemsize for stride in array.strides):
        array = array.copy()
    memory = _memory_of(array)
    offset = (_address(array) - _address(memory)) // array.itemsize if array.size else 0
    strides = Tensor._wrap(array).stride()
    is_parameter = type(tensor) is Parameter
    requires_grad = tensor.requires_grad and not is_parameter

    rebuild: Callable[..., Tensor] = rebuild_tensor
    storage = storage_for(memory, str(tensor.device))
    arguments: tuple[object, ...] = (storage, offset, array.shape, strides, requires_grad, OrderedDict())
    if array.dtype not in TYPED:
        rebuild, arguments = rebuild_untyped_tensor, (*arguments, tensor.dtype)

    attributes = dict(vars(tensor))
    if is_parameter:
        arguments = (_Call(rebuild, arguments), tensor.requires_grad, OrderedDict())
        if attributes:
            return rebuild_parameter_with_state, (*arguments, attributes)
        return rebuild_parameter, arguments
    if attributes or type(tensor) is not Tensor:
        return rebuild_subclass, (rebuild, type(tensor), arguments, attributes)
    return rebuild, arguments


class _Call:
    """Pickled as a call of `function`."""

    def __init__(self, function: Callable[..., Tensor], arguments: tuple[object, ...]) -> None:
        self.call = function, arguments

    def __reduce__(self) -> tuple[object, ...]:
        return self.call


def _memory_of(array: Array) -> Array:
    """All the memory that `array` is a view of, as one flat run."""
    owner, link = array, array.base
    while link is not None:
        if isinstance(link, np.ndarray):
            if link.dtype != array.dtype or min(link.strides, default=0) < 0:
                break
            owner = link
        link = getattr(link, "base", None)  # as_strided puts a helper object between two arrays
    last = sum((size - 1) * stride for size, stride in zip(owner.shape, owner.strides, strict=True))
    count = last // array.itemsize + 1 if owner.size else 0
    return np.lib.stride_tricks.as_strided(owner, (count,), (array.itemsize,))


def _address(array: Array) -> int:
    return int(array.__array_interface__["data"][0])


def rebuild_tensor(
    storage: Storage,
    offset: int,
    size: tuple[int, ...],
    stride: tuple[int, ...],
    requires_grad: bool = False,
    hooks: object = None,
    metadata: object = None,
) -> Tensor:
    if not isinstance(storage, Storage):
        raise damaged(f"a tensor's storage is a {type(storage).__name__}")
    if metadata:
        raise unsupported("tensors that were saved as lazily negated or conjugated views")
    values = storage.values
    if len(size) != len(stride) or not all(
        type(n) is int and 0 <= n < 2**63 for n in (offset, *size, *stride)
    ):
        raise damaged(f"a tensor has the impossible size {size}, strides {stride} and offset {offset}")

    if 0 in size:
        array = np.empty(size, values.dtype)
    else:
        last = offset + sum((length - 1) * step for length, step in zip(size, stride, strict=True))
        if last >= len(values):
            raise damaged(
                f"a tensor of size {list(size)}, strides {list(stride)} and offset {offset} reaches "
                f"outside its storage, which has {len(values)} elements"
            )
        byte_strides = [min(step, len(values)) * values.itemsize for step in stride]
        array = np.ndarray(size, values.dtype, values, offset * values.itemsize, byte_strides)
    tensor = Tensor._wrap(array, storage.device)
    tensor.requires_grad = requires_grad
    return tensor


def rebuild_untyped_tensor(
    storage: Storage,
    offset: int,
    size: tuple[int, ...],
    stride: tuple[int, ...],
    requires_grad: bool,
    hooks: object,
    dtype: _dtype.dtype,
    metadata: object = None,
) -> Tensor:
    if not isinstance(storage, Storage) or storage.values.dtype != np.uint8:
        raise damaged("a tensor that names its own dtype has no storage of bytes")
    typed = Storage(storage.values.view(_dtype.to_numpy(dtype)), storage.device)
    return rebuild_tensor(typed, offset, size, stride, requires_grad, hooks, metadata)


def rebuild_parameter(data: Tensor, requires_grad: bool, hooks: object) -> Parameter:
    if not isinstance(data, Tensor):
        raise damaged(f"a Parameter's data is a {type(data).__name__}")
    return Tensor._make_subclass(Parameter, data, requires_grad)


def rebuild_parameter_with_state(
    data: Tensor, requires_grad: bool, hooks: object, attributes: dict[str, object]
) -> Parameter:
    parameter = rebuild_parameter(data, requires_grad, hooks)
    vars(parameter).update(attributes)
    return parameter


def rebuild_subclass(
    rebuild: Callable[..., object],
    cls: type[Tensor],
    arguments: tuple[object, ...],
    attributes: dict[str, object] | None,
) -> Tensor:
    plain = rebuild(*arguments)
    if not isinstance(plain, Tensor) or not (isinstance(cls, type) and issubclass(cls, Tensor)):
        raise damaged("something that is not a tensor is saved as one")
    tensor = Tensor._make_subclass(cls, plain, plain.requires_grad)
    vars(tensor).update(attributes or {})
    return tensor
