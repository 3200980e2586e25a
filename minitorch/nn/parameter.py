"""Parameter and Buffer: tensors whose type tells `Module.__setattr__` which registry they belong in."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NoReturn, Self, cast

import minitorch
from minitorch._device import DeviceLike
from minitorch._dtype import DType
from minitorch._graph import Array
from minitorch._tensor import Tensor

__all__ = ["Buffer", "Parameter", "UninitializedBuffer", "UninitializedParameter", "is_lazy"]


class Parameter(Tensor):
    """A tensor that a module learns. It shares `data`'s memory, and needs a gradient unless told otherwise.

    It computes exactly as a Tensor does, and results are plain tensors. The class is only a label.
    """

    def __new__(cls, data: Tensor | None = None, requires_grad: bool = True) -> Self:
        return Tensor._make_subclass(cls, _tensor_or_empty(data, "Parameter"), requires_grad)

    def __repr__(self) -> str:
        return "Parameter containing:\n" + super().__repr__()

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """The copy has the values, and no gradient."""
        return type(self)(self.detach().clone(), self.requires_grad)


class _BufferType(type):
    def __instancecheck__(cls, instance: object) -> bool:
        if cls is Buffer and isinstance(instance, Tensor) and "_is_buffer" in vars(instance):
            return True
        return super().__instancecheck__(instance)


class Buffer(Tensor, metaclass=_BufferType):
    """`self.x = Buffer(t)` is another way to write `self.register_buffer("x", t)`.

    What it returns is a plain Tensor, with a mark that `isinstance(x, Buffer)` looks for.
    """

    persistent: bool

    def __new__(cls, data: Tensor | None = None, *, persistent: bool = True) -> Self:
        data = _tensor_or_empty(data, "Buffer")
        marked = Tensor._make_subclass(Tensor, data, data.requires_grad)
        vars(marked).update(persistent=persistent, _is_buffer=True)
        return cast(Self, marked)


def _tensor_or_empty(data: object, wrapper: str) -> Tensor:
    if data is None:
        return minitorch.empty(0)
    if not isinstance(data, Tensor):
        # PyTorch raises this type too.
        raise AttributeError(
            f"{wrapper} wraps a tensor, not a {type(data).__name__}: use torch.tensor(...) first"
        )
    return data


# ---- For lazy modules --------------------------------------------------------------------------------------

# The mixin is only ever combined with a Tensor.
if TYPE_CHECKING:
    _Base = Tensor
else:
    _Base = object


class UninitializedTensorMixin(_Base):
    """A tensor that has a dtype and a device, but no shape and no values until `materialize`.

    It holds an empty stand-in, and refuses to hand over its array, so that no op can use it by mistake.
    """

    cls_to_become: type[Tensor]
    _stand_in: Tensor

    def materialize(
        self, shape: Sequence[int], device: DeviceLike | None = None, dtype: DType | None = None
    ) -> None:
        """Become an ordinary tensor. It stays the same object, so an optimizer may already hold it."""
        data = minitorch.empty(
            shape, device=self.device if device is None else device, dtype=dtype or self.dtype
        )
        array = vars(self).pop("_stand_in")._array
        self.__class__ = self.cls_to_become  # type: ignore[assignment]
        self._array = array
        self.data = data

    @property
    def _array(self) -> Array:
        raise self._too_early()

    @_array.setter
    def _array(self, array: Array) -> None:
        self._stand_in = Tensor._wrap(array)

    @property
    def shape(self) -> NoReturn:
        raise RuntimeError(
            f"an {type(self).__name__} has no shape yet: call its lazy module once, on any batch"
        )

    def _too_early(self) -> ValueError:
        return ValueError(f"an {type(self).__name__} has no values yet: call its lazy module once first")

    def __repr__(self) -> str:
        return f"<{type(self).__name__}>"

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self.to(self.device)

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        state = {name: value for name, value in vars(self).items() if name != "_stand_in"}
        return type(self), (self.requires_grad, self.device, self.dtype), state or None

    @classmethod
    def _empty(cls, requires_grad: bool, device: DeviceLike | None, dtype: DType | None) -> Self:
        stand_in = minitorch.empty(0, device=device, dtype=dtype).requires_grad_(requires_grad)
        made = cls._wrap(stand_in._array, stand_in.device)
        made._stand_in = stand_in.detach()
        made._requires_grad = requires_grad
        return made

    # What does not depend on the values works already, so a lazy module can be moved and cast.

    @property
    def data(self) -> Tensor:
        return self._stand_in

    @data.setter
    def data(self, new: Tensor) -> None:
        self._stand_in, self._device = new.data, new.device

    @property
    def dtype(self) -> DType:
        return self._stand_in.dtype

    @property
    def ndim(self) -> int:
        return self._stand_in.ndim

    @property
    def requires_grad(self) -> bool:
        return self._requires_grad

    @requires_grad.setter
    def requires_grad(self, wanted: bool) -> None:
        self._requires_grad = wanted

    def requires_grad_(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise self._too_early()

    def to(self, *args: Any, **kwargs: Any) -> Self:
        stand_in = self._stand_in.to(*args, **kwargs)
        moved = self._empty(self.requires_grad, stand_in.device, stand_in.dtype)
        vars(moved).update(vars(self), _stand_in=stand_in)
        return moved

    def cuda(self, *args: Any, **kwargs: Any) -> Self:
        return self.to(self._stand_in.cuda(*args, **kwargs))

    def cpu(self, *args: Any, **kwargs: Any) -> Self:
        return self.to("cpu")

    def half(self, memory_format: object = None) -> Self:
        return self.to(minitorch.float16)

    def float(self, memory_format: object = None) -> Self:
        return self.to(minitorch.float32)

    def double(self, memory_format: object = None) -> Self:
        return self.to(minitorch.float64)

    def size(self, *args: Any, **kwargs: Any) -> Any:
        return self._stand_in.size(*args, **kwargs)

    def is_floating_point(self) -> bool:
        return self._stand_in.is_floating_point()


class UninitializedParameter(UninitializedTensorMixin, Parameter):
    cls_to_become = Parameter

    def __new__(
        cls, requires_grad: bool = True, device: DeviceLike | None = None, dtype: DType | None = None
    ) -> Self:
        return cls._empty(requires_grad, device, dtype)


class UninitializedBuffer(UninitializedTensorMixin, Tensor):
    cls_to_become = Tensor

    def __new__(
        cls,
        requires_grad: bool = False,
        device: DeviceLike | None = None,
        dtype: DType | None = None,
        persistent: bool = True,
    ) -> Self:
        made = cls._empty(requires_grad, device, dtype)
        vars(made).update(persistent=persistent, _is_buffer=True)
        return made


def is_lazy(param: object) -> bool:
    return isinstance(param, UninitializedTensorMixin)
