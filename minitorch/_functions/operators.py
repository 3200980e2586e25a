"""Python's operators. `x + y` calls `x.__add__(y)`, `2 + x` calls `x.__radd__(2)`, `x += y` is in place."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, cast

import numpy as np

from minitorch import _tensor
from minitorch._functions.arithmetic import _power, _refuse_bools
from minitorch._functions.products import _product
from minitorch._graph import Op
from minitorch._ops import arithmetic as ops
from minitorch._views import apply_inplace

if TYPE_CHECKING:
    from minitorch._tensor import Operand, Tensor

_NUMBERS = (int, float, complex, np.number, np.bool_)


def _binary(op: Op, self: Any, other: Any) -> Tensor:
    """Given something unknown, an operator declines, and Python asks the other operand."""
    for operand in (self, other):
        if not isinstance(operand, _tensor.Tensor) and not isinstance(operand, _NUMBERS):
            return cast("Tensor", NotImplemented)
    return _tensor.apply(op, self, other)


def _inplace(op: Op, self: Tensor, other: Operand) -> Tensor:
    if not isinstance(other, _tensor.Tensor) and not isinstance(other, _NUMBERS):
        return cast("Tensor", NotImplemented)
    return apply_inplace(op, self, other)


def __add__(self: Tensor, other: Operand) -> Tensor:
    return _binary(ops.Add(), self, other)


def __iadd__(self: Tensor, other: Operand) -> Tensor:
    return _inplace(ops.Add(), self, other)


def __sub__(self: Tensor, other: Operand) -> Tensor:
    _refuse_bools(self, other)
    return _binary(ops.Sub(), self, other)


def __rsub__(self: Tensor, other: Operand) -> Tensor:
    _refuse_bools(self, other)
    return _binary(ops.Sub().named("RsubBackward1"), other, self)


def __isub__(self: Tensor, other: Operand) -> Tensor:
    _refuse_bools(self, other)
    return _inplace(ops.Sub(), self, other)


def __mul__(self: Tensor, other: Operand) -> Tensor:
    return _binary(ops.Mul(), self, other)


def __imul__(self: Tensor, other: Operand) -> Tensor:
    return _inplace(ops.Mul(), self, other)


def __truediv__(self: Tensor, other: Operand) -> Tensor:
    return _binary(ops.Div(), self, other)


def __rtruediv__(self: Tensor, other: Operand) -> Tensor:
    return _binary(ops.Mul(), self.reciprocal(), other)


def __itruediv__(self: Tensor, other: Operand) -> Tensor:
    return _inplace(ops.Div(), self, other)


def __floordiv__(self: Tensor, other: Operand) -> Tensor:
    return _binary(ops.RoundedDiv(floor=True), self, other)


def __rfloordiv__(self: Tensor, other: Operand) -> Tensor:
    return _binary(ops.RoundedDiv(floor=True), other, self)


def __ifloordiv__(self: Tensor, other: Operand) -> Tensor:
    return _inplace(ops.RoundedDiv(floor=True), self, other)


def __mod__(self: Tensor, other: Operand) -> Tensor:
    return _binary(ops.Remainder(floor=True), self, other)


def __rmod__(self: Tensor, other: Operand) -> Tensor:
    return _binary(ops.Remainder(floor=True), other, self)


def __imod__(self: Tensor, other: Operand) -> Tensor:
    return _inplace(ops.Remainder(floor=True), self, other)


def __pow__(self: Tensor, other: Operand) -> Tensor:
    return _binary(_power(self, other), self, other)


def __rpow__(self: Tensor, other: Operand) -> Tensor:
    return _binary(_power(other, self), other, self)


def __ipow__(self: Tensor, other: Operand) -> Tensor:
    return _inplace(_power(self, other), self, other)


def __matmul__(self: Tensor, other: Tensor) -> Tensor:
    if not isinstance(other, _tensor.Tensor):
        return cast("Tensor", NotImplemented)
    return _tensor.apply(_product(self, other), self, other)


def __eq__(self: Tensor, other: object) -> Tensor:
    if isinstance(other, np.ndarray):  # PyTorch takes a numpy array for ==, though not for !=
        other = _tensor.Tensor._wrap(other)
    return _binary(ops.Compare(np.equal), self, other)


def __ne__(self: Tensor, other: object) -> Tensor:
    return _binary(ops.Compare(np.not_equal), self, other)


def __lt__(self: Tensor, other: Operand) -> Tensor:
    return _binary(ops.Compare(np.less), self, other)


def __le__(self: Tensor, other: Operand) -> Tensor:
    return _binary(ops.Compare(np.less_equal), self, other)


def __gt__(self: Tensor, other: Operand) -> Tensor:
    return _binary(ops.Compare(np.greater), self, other)


def __ge__(self: Tensor, other: Operand) -> Tensor:
    return _binary(ops.Compare(np.greater_equal), self, other)


def __and__(self: Tensor, other: Operand) -> Tensor:
    return _binary(ops.Bitwise(np.bitwise_and), self, other)


def __iand__(self: Tensor, other: Operand) -> Tensor:
    return _inplace(ops.Bitwise(np.bitwise_and), self, other)


def __or__(self: Tensor, other: Operand) -> Tensor:
    return _binary(ops.Bitwise(np.bitwise_or), self, other)


def __ior__(self: Tensor, other: Operand) -> Tensor:
    return _inplace(ops.Bitwise(np.bitwise_or), self, other)


def __xor__(self: Tensor, other: Operand) -> Tensor:
    return _binary(ops.Bitwise(np.bitwise_xor), self, other)


def __ixor__(self: Tensor, other: Operand) -> Tensor:
    return _inplace(ops.Bitwise(np.bitwise_xor), self, other)


def __lshift__(self: Tensor, other: Operand) -> Tensor:
    return _binary(ops.Bitwise(np.left_shift), self, other)


def __rlshift__(self: Tensor, other: Operand) -> Tensor:
    return _binary(ops.Bitwise(np.left_shift), other, self)


def __rshift__(self: Tensor, other: Operand) -> Tensor:
    return _binary(ops.Bitwise(np.right_shift), self, other)


def __rrshift__(self: Tensor, other: Operand) -> Tensor:
    return _binary(ops.Bitwise(np.right_shift), other, self)


def __invert__(self: Tensor) -> Tensor:
    if self.dtype.is_floating_point:
        raise TypeError(f"~ works on bool and integer tensors, not on {self.dtype}")
    return _tensor.apply(ops.Bitwise(np.invert), self)


def __pos__(self: Tensor) -> Tensor:
    return self
