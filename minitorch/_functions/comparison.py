"""Comparisons, tests and logic. None of them has a gradient."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from minitorch import _tensor
from minitorch._operands import array_of, beside
from minitorch._ops.arithmetic import Bitwise, Compare
from minitorch._views import into

if TYPE_CHECKING:
    from minitorch._tensor import Operand, Tensor

__all__ = [
    "allclose", "bitwise_and", "bitwise_not", "bitwise_or", "bitwise_xor", "eq", "equal", "ge", "greater",
    "greater_equal", "gt", "isclose", "isfinite", "isin", "isinf", "isnan", "le", "less", "less_equal",
    "logical_and", "logical_not", "logical_or", "logical_xor", "lt", "ne", "not_equal",
]  # fmt: skip


def eq(input: Tensor, other: Operand, *, out: Tensor | None = None) -> Tensor:
    return into(out, _tensor.apply(Compare(np.equal), input, other))


def eq_(input: Tensor, other: Operand) -> Tensor:
    return input.copy_(eq(input, other))


def ne(input: Tensor, other: Operand, *, out: Tensor | None = None) -> Tensor:
    return into(out, _tensor.apply(Compare(np.not_equal), input, other))


def ne_(input: Tensor, other: Operand) -> Tensor:
    return input.copy_(ne(input, other))


def lt(input: Tensor, other: Operand, *, out: Tensor | None = None) -> Tensor:
    return into(out, _tensor.apply(Compare(np.less), input, other))


def lt_(input: Tensor, other: Operand) -> Tensor:
    return input.copy_(lt(input, other))


def le(input: Tensor, other: Operand, *, out: Tensor | None = None) -> Tensor:
    return into(out, _tensor.apply(Compare(np.less_equal), input, other))


def le_(input: Tensor, other: Operand) -> Tensor:
    return input.copy_(le(input, other))


def gt(input: Tensor, other: Operand, *, out: Tensor | None = None) -> Tensor:
    return into(out, _tensor.apply(Compare(np.greater), input, other))


def gt_(input: Tensor, other: Operand) -> Tensor:
    return input.copy_(gt(input, other))


def ge(input: Tensor, other: Operand, *, out: Tensor | None = None) -> Tensor:
    return into(out, _tensor.apply(Compare(np.greater_equal), input, other))


def ge_(input: Tensor, other: Operand) -> Tensor:
    return input.copy_(ge(input, other))


def isnan(input: Tensor) -> Tensor:
    return _tensor.apply(Compare(np.isnan), input)


def isinf(input: Tensor) -> Tensor:
    return _tensor.apply(Compare(np.isinf), input)


def isfinite(input: Tensor) -> Tensor:
    return _tensor.apply(Compare(np.isfinite), input)


def logical_not(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    return into(out, _tensor.apply(Compare(np.logical_not), input))


def logical_and(input: Tensor, other: Tensor, *, out: Tensor | None = None) -> Tensor:
    array_of(other, "other")
    return into(out, _tensor.apply(Compare(np.logical_and), input, other))


def logical_or(input: Tensor, other: Tensor, *, out: Tensor | None = None) -> Tensor:
    array_of(other, "other")
    return into(out, _tensor.apply(Compare(np.logical_or), input, other))


def logical_xor(input: Tensor, other: Tensor, *, out: Tensor | None = None) -> Tensor:
    array_of(other, "other")
    return into(out, _tensor.apply(Compare(np.logical_xor), input, other))


def bitwise_and(input: Tensor, other: Operand, *, out: Tensor | None = None) -> Tensor:
    return into(out, _tensor.apply(Bitwise(np.bitwise_and), input, other))


def bitwise_or(input: Tensor, other: Operand, *, out: Tensor | None = None) -> Tensor:
    return into(out, _tensor.apply(Bitwise(np.bitwise_or), input, other))


def bitwise_xor(input: Tensor, other: Operand, *, out: Tensor | None = None) -> Tensor:
    return into(out, _tensor.apply(Bitwise(np.bitwise_xor), input, other))


def bitwise_not(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    return into(out, _tensor.apply(Bitwise(np.invert), input))


def isclose(
    input: Tensor, other: Tensor, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> Tensor:
    """Where |input - other| <= atol + rtol * |other|."""
    if array_of(input).dtype != array_of(other, "other").dtype:
        raise RuntimeError(f"closeness is tested within one dtype, but got {input.dtype} and {other.dtype}")
    if rtol < 0 or atol < 0:
        raise RuntimeError(f"a tolerance is a distance, from 0 upwards; here rtol={rtol} and atol={atol}")
    if rtol == atol == 0 and not input.is_floating_point():
        return eq(input, other)  # as floats, large integers would merge
    test = Compare(lambda a, b: np.asarray(np.isclose(a, b, rtol, atol, equal_nan)))
    return _tensor.apply(test, input, other)


def allclose(
    input: Tensor, other: Tensor, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> bool:
    return bool(isclose(input, other, rtol, atol, equal_nan)._array.all())


def equal(input: Tensor, other: Tensor) -> bool:
    """Whether the shapes and all the values are the same."""
    return array_of(input).shape == array_of(other, "other").shape and bool(eq(input, other)._array.all())


def isin(
    elements: Tensor, test_elements: Operand, *, invert: bool = False, out: Tensor | None = None
) -> Tensor:
    among = test_elements._array if isinstance(test_elements, _tensor.Tensor) else test_elements
    return into(out, beside(elements, np.isin(array_of(elements), among, invert=invert)))


greater = gt
greater_equal = ge
less = lt
less_equal = le
not_equal = ne
