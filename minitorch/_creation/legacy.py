"""FloatTensor, LongTensor and their kin: the old way to name a dtype and a device at once."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar

from minitorch import _device, _dtype, _tensor
from minitorch._functions import conversion
from minitorch._unsupported import unsupported

if TYPE_CHECKING:
    from minitorch._tensor import Tensor


class tensortype(type):
    """These classes have no instances of their own: calling one makes an ordinary Tensor."""

    dtype: _dtype.dtype
    is_cuda: bool

    def __call__(cls, *data_or_sizes: Any, device: _device.DeviceLike | None = None) -> Tensor:
        home = "cuda" if cls.is_cuda else "cpu"
        if cls.is_cuda and not _device.device_count():
            raise TypeError(f"{cls._name()} needs a cuda device; simulate some with --devices 2")
        if device is not None and _device.device(device).type != home:
            raise RuntimeError(f"{cls._name()} makes tensors on {home}, not on {device}")
        given = data_or_sizes[0] if data_or_sizes else None
        if isinstance(given, _tensor.Tensor) and len(data_or_sizes) == 1 and not isinstance(given, cls):
            raise TypeError(f"{cls._name()}(...) does not convert a {given.type()}; use .to() or .type()")
        return conversion._construct(
            _tensor.Tensor, data_or_sizes, cls.dtype, home if device is None else device
        )

    def __instancecheck__(cls, value: object) -> bool:
        if not isinstance(value, _tensor.Tensor):
            return False
        return value.dtype == cls.dtype and (value.device.type == "cuda") == cls.is_cuda

    def __repr__(cls) -> str:
        return f"<class '{cls._name()}'>"

    def _name(cls) -> str:
        return f"torch.{'cuda.' if cls.is_cuda else ''}{cls.__name__}"


class _OnCpu(metaclass=tensortype):
    is_cuda: ClassVar[bool] = False


class HalfTensor(_OnCpu):
    dtype = _dtype.float16


class FloatTensor(_OnCpu):
    dtype = _dtype.float32


class DoubleTensor(_OnCpu):
    dtype = _dtype.float64


class ByteTensor(_OnCpu):
    dtype = _dtype.uint8


class CharTensor(_OnCpu):
    dtype = _dtype.int8


class ShortTensor(_OnCpu):
    dtype = _dtype.int16


class IntTensor(_OnCpu):
    dtype = _dtype.int32


class LongTensor(_OnCpu):
    dtype = _dtype.int64


class BoolTensor(_OnCpu):
    dtype = _dtype.bool


def set_default_tensor_type(t: tensortype | str) -> None:
    """The old spelling of `set_default_dtype`."""
    name = t._name() if isinstance(t, tensortype) else t
    for candidate in (HalfTensor, FloatTensor, DoubleTensor):
        if name == candidate._name():
            _dtype.set_default_dtype(candidate.dtype)
            return
    if str(name).startswith("torch.cuda."):
        raise unsupported("a default tensor type on cuda")
    raise TypeError(f"the default tensor type must be a floating-point one such as FloatTensor, not {t!r}")
