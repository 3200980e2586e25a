"""Arithmetic between tensors and numbers."""

from __future__ import annotations

from typing import TYPE_CHECKING

from minitorch import _dtype, _tensor
from minitorch._dtype import Number
from minitorch._graph import Op
from minitorch._operands import array_of, exactly
from minitorch._ops import arithmetic as ops
from minitorch._views import apply_inplace, into

if TYPE_CHECKING:
    from minitorch._tensor import Operand, Tensor

__all__ = [
    "add", "addcdiv", "addcmul", "atan2", "clamp", "clamp_", "clamp_max", "clamp_min", "clip", "div",
    "divide", "floor_divide", "fmod", "lerp", "maximum", "minimum", "mul", "multiply", "pow", "remainder",
    "result_type", "square", "sub", "subtract", "true_divide",
]  # fmt: skip


def add(
    input: Operand,
    other: Operand,
    scaled: Tensor | None = None,
    *,
    alpha: Number = 1,
    out: Tensor | None = None,
) -> Tensor:
    if scaled is not None:
        other, alpha = scaled, _old_alpha(other)
    return into(out, _tensor.apply(ops.Add(alpha), input, other))


def add_(input: Tensor, other: Operand, scaled: Tensor | None = None, *, alpha: Number = 1) -> Tensor:
    if scaled is not None:
        other, alpha = scaled, _old_alpha(other)
    return apply_inplace(ops.Add(alpha), input, other)


def _old_alpha(factor: Operand) -> Number:
    """The factor once came first, as in `p.add_(-lr, grad)`. Hand-written loops still put it there."""
    return factor.item() if isinstance(factor, _tensor.Tensor) else factor


def sub(input: Operand, other: Operand, *, alpha: Number = 1, out: Tensor | None = None) -> Tensor:
    _refuse_bools(input, other)
    return into(out, _tensor.apply(ops.Sub(alpha), input, other))


def sub_(input: Tensor, other: Operand, scaled: Tensor | None = None, *, alpha: Number = 1) -> Tensor:
    if scaled is not None:
        other, alpha = scaled, _old_alpha(other)
    _refuse_bools(input, other)
    return apply_inplace(ops.Sub(alpha), input, other)


def _refuse_bools(*operands: Operand) -> None:
    for operand in operands:
        if isinstance(operand, bool) or (
            isinstance(operand, _tensor.Tensor) and operand._array.dtype == bool
        ):
            raise RuntimeError("bools cannot take part in a subtraction: write ~mask, or use mask.float()")


def mul(input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor:
    return into(out, _tensor.apply(ops.Mul(), input, other))


def mul_(input: Tensor, other: Operand) -> Tensor:
    return apply_inplace(ops.Mul(), input, other)


def div(
    input: Operand, other: Operand, *, rounding_mode: str | None = None, out: Tensor | None = None
) -> Tensor:
    return into(out, _tensor.apply(_division(rounding_mode), input, other))


def div_(input: Tensor, other: Operand, *, rounding_mode: str | None = None) -> Tensor:
    return apply_inplace(_division(rounding_mode), input, other)


def _division(rounding_mode: str | None) -> Op:
    if rounding_mode is None:
        return ops.Div()
    if rounding_mode not in ("floor", "trunc"):
        raise RuntimeError(f'rounding_mode is None, "floor" or "trunc", not {rounding_mode!r}')
    return ops.RoundedDiv(floor=rounding_mode == "floor")


def floor_divide(input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor:
    return into(out, _tensor.apply(ops.RoundedDiv(floor=True), input, other))


def floor_divide_(input: Tensor, other: Operand) -> Tensor:
    return apply_inplace(ops.RoundedDiv(floor=True), input, other)


def remainder(input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor:
    return into(out, _tensor.apply(ops.Remainder(floor=True), input, other))


def remainder_(input: Tensor, other: Operand) -> Tensor:
    return apply_inplace(ops.Remainder(floor=True), input, other)


def fmod(input: Tensor, other: Operand, *, out: Tensor | None = None) -> Tensor:
    return into(out, _tensor.apply(ops.Remainder(floor=False).named("FmodBackward0"), input, other))


def fmod_(input: Tensor, other: Operand) -> Tensor:
    return apply_inplace(ops.Remainder(floor=False).named("FmodBackward0"), input, other)


def pow(input: Operand, exponent: Operand, *, out: Tensor | None = None) -> Tensor:
    if not isinstance(input, _tensor.Tensor):
        array_of(exponent, "the base or the exponent")
    return into(out, _tensor.apply(_power(input, exponent), input, exponent))


def pow_(input: Tensor, exponent: Operand) -> Tensor:
    return apply_inplace(_power(input, exponent), input, exponent)


def _power(base: Operand, exponent: Operand) -> Op:
    if not isinstance(base, _tensor.Tensor):
        return ops.Pow().named("PowBackward2")
    if isinstance(exponent, _tensor.Tensor):
        return ops.Pow().named("PowBackward1")
    if isinstance(exponent, int) and exponent < 0 and not base.dtype.is_floating_point:
        raise RuntimeError("an integer tensor has no negative integer powers: use .float()")
    return ops.Pow()


def square(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    return into(out, _tensor.apply(ops.Pow(), input, 2))


def square_(input: Tensor) -> Tensor:
    return apply_inplace(ops.Pow(), input, 2)


def atan2(input: Tensor, other: Tensor, *, out: Tensor | None = None) -> Tensor:
    array_of(other, "other")
    return into(out, _tensor.apply(ops.Atan2(), input, other))


def maximum(input: Tensor, other: Tensor, *, out: Tensor | None = None) -> Tensor:
    array_of(other, "other")
    return into(out, _tensor.apply(ops.Maximum(), input, other))


def minimum(input: Tensor, other: Tensor, *, out: Tensor | None = None) -> Tensor:
    array_of(other, "other")
    return into(out, _tensor.apply(ops.Minimum(), input, other))


def clamp(
    input: Tensor, min: Operand | None = None, max: Operand | None = None, *, out: Tensor | None = None
) -> Tensor:
    return into(out, _tensor.apply(_clamping(input, min, max), input, min, max))


def clamp_(input: Tensor, min: Operand | None = None, max: Operand | None = None) -> Tensor:
    return apply_inplace(_clamping(input, min, max), input, min, max)


def _clamping(input: Tensor, low: Operand | None, high: Operand | None) -> Op:
    if low is None and high is None:
        raise RuntimeError("clamp needs a min, a max, or both")
    for bound in (low, high):
        if isinstance(bound, int | float):
            exactly(bound, _dtype.common_type([array_of(input), bound]))
    by_tensor = isinstance(low, _tensor.Tensor) or isinstance(high, _tensor.Tensor)
    return ops.Clamp().named("ClampBackward0" if by_tensor else "ClampBackward1")


def clamp_min(input: Tensor, min: Operand, *, out: Tensor | None = None) -> Tensor:
    return into(out, _tensor.apply(_clamping(input, min, None).named("ClampMinBackward0"), input, min, None))


def clamp_min_(input: Tensor, min: Operand) -> Tensor:
    return apply_inplace(_clamping(input, min, None).named("ClampMinBackward0"), input, min, None)


def clamp_max(input: Tensor, max: Operand, *, out: Tensor | None = None) -> Tensor:
    return into(out, _tensor.apply(_clamping(input, None, max).named("ClampMaxBackward0"), input, None, max))


def clamp_max_(input: Tensor, max: Operand) -> Tensor:
    return apply_inplace(_clamping(input, None, max).named("ClampMaxBackward0"), input, None, max)


def addcmul(
    input: Tensor, tensor1: Tensor, tensor2: Tensor, *, value: Operand = 1, out: Tensor | None = None
) -> Tensor:
    """input + value * tensor1 * tensor2"""
    return into(out, input + value * tensor1 * tensor2)


def addcmul_(
    input: Tensor, tensor1: Tensor, tensor2: Tensor, last: Tensor | None = None, *, value: Operand = 1
) -> Tensor:
    if last is not None:  # the old order: (value, tensor1, tensor2)
        value, tensor1, tensor2 = tensor1, tensor2, last
    return add_(input, value * tensor1 * tensor2)


def addcdiv(
    input: Tensor, tensor1: Tensor, tensor2: Tensor, *, value: Operand = 1, out: Tensor | None = None
) -> Tensor:
    """input + value * tensor1 / tensor2"""
    return into(out, input + value * tensor1 / tensor2)


def addcdiv_(
    input: Tensor, tensor1: Tensor, tensor2: Tensor, last: Tensor | None = None, *, value: Operand = 1
) -> Tensor:
    if last is not None:  # the old order: (value, tensor1, tensor2)
        value, tensor1, tensor2 = tensor1, tensor2, last
    return add_(input, value * tensor1 / tensor2)


def lerp(input: Tensor, end: Tensor, weight: Operand, *, out: Tensor | None = None) -> Tensor:
    """The point that is `weight` of the way from `input` to `end`."""
    return into(out, input + weight * (end - input))


def lerp_(input: Tensor, end: Tensor, weight: Operand) -> Tensor:
    return add_(input, weight * (end - input))


def result_type(tensor1: Operand, tensor2: Operand) -> _dtype.dtype:
    operands = [each._array if isinstance(each, _tensor.Tensor) else each for each in (tensor1, tensor2)]
    return _dtype.from_numpy(_dtype.common_type(operands))


clip = clamp
divide = true_divide = div
multiply = mul
subtract = sub
