"""Pooling. Each function takes a batch (N, C, ...) or one sample (C, ...)."""

import math
from collections.abc import Sequence
from typing import Any, TypeAlias

from minitorch._operands import array_of
from minitorch._ops import resampling
from minitorch._ops.floating import require_float
from minitorch._ops.pooling import AdaptiveMaxPool, AvgPool, MaxPool
from minitorch._ops.window import Sizes, Window, spell_out
from minitorch._tensor import Tensor, apply

__all__ = [
    "adaptive_avg_pool1d",
    "adaptive_avg_pool2d",
    "adaptive_avg_pool3d",
    "adaptive_max_pool1d",
    "adaptive_max_pool2d",
    "adaptive_max_pool3d",
    "avg_pool1d",
    "avg_pool2d",
    "avg_pool3d",
    "max_pool1d",
    "max_pool2d",
    "max_pool3d",
    "max_unpool1d",
    "max_unpool2d",
    "max_unpool3d",
]

OutputSize: TypeAlias = int | Sequence[int | None]  # None keeps the input's size
Maxima: TypeAlias = Tensor | Any  # a tensor or, with return_indices=True, the pair (values, indices)


def max_pool2d(
    input: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    dilation: Sizes = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Maxima:
    """The largest value in each window of (N, C, H, W)."""
    window = _window(2, input, kernel_size, stride, padding, dilation)
    op = MaxPool(window, window.output_size(input.shape, ceil_mode), return_indices)
    output = apply(op, input)
    return (output, Tensor._wrap(op.indices, output.device)) if return_indices else output


def max_pool1d(
    input: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    dilation: Sizes = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Maxima:
    """The largest value in each window of (N, C, L)."""
    window = _window(1, input, kernel_size, stride, padding, dilation)
    op = MaxPool(window, window.output_size(input.shape, ceil_mode), return_indices)
    output = apply(op, input)
    return (output, Tensor._wrap(op.indices, output.device)) if return_indices else output


def max_pool3d(
    input: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    dilation: Sizes = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Maxima:
    """The largest value in each window of (N, C, D, H, W)."""
    window = _window(3, input, kernel_size, stride, padding, dilation)
    op = MaxPool(window, window.output_size(input.shape, ceil_mode), return_indices)
    output = apply(op, input)
    return (output, Tensor._wrap(op.indices, output.device)) if return_indices else output


def avg_pool1d(
    input: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
) -> Tensor:
    """The mean of each window of (N, C, L)."""
    window = _window(1, input, kernel_size, stride, padding)
    return apply(AvgPool(window, window.output_size(input.shape, ceil_mode), count_include_pad, None), input)


def avg_pool2d(
    input: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Tensor:
    """The mean of each window of (N, C, H, W)."""
    window = _window(2, input, kernel_size, stride, padding)
    size = window.output_size(input.shape, ceil_mode)
    return apply(AvgPool(window, size, count_include_pad, divisor_override), input)


def avg_pool3d(
    input: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Tensor:
    """The mean of each window of (N, C, D, H, W)."""
    window = _window(3, input, kernel_size, stride, padding)
    if any(length < size for length, size in zip(input.shape[-3:], window.kernel, strict=True)):
        raise RuntimeError(f"in 3d, kernel_size={kernel_size} has to fit {list(input.shape)} without padding")
    size = window.output_size(input.shape, ceil_mode)
    return apply(AvgPool(window, size, count_include_pad, divisor_override), input)


def adaptive_avg_pool1d(input: Tensor, output_size: OutputSize) -> Tensor:
    """(N, C, L) -> (N, C, *output_size), by averaging."""
    return _adaptive_average(1, input, output_size)


def adaptive_avg_pool2d(input: Tensor, output_size: OutputSize) -> Tensor:
    """(N, C, H, W) -> (N, C, *output_size), by averaging."""
    return _adaptive_average(2, input, output_size)


def adaptive_avg_pool3d(input: Tensor, output_size: OutputSize) -> Tensor:
    """(N, C, D, H, W) -> (N, C, *output_size), by averaging."""
    return _adaptive_average(3, input, output_size)


def adaptive_max_pool1d(input: Tensor, output_size: OutputSize, return_indices: bool = False) -> Maxima:
    """(N, C, L) -> (N, C, *output_size), by keeping maxima."""
    return _adaptive_maximum(1, input, output_size, return_indices)


def adaptive_max_pool2d(input: Tensor, output_size: OutputSize, return_indices: bool = False) -> Maxima:
    """(N, C, H, W) -> (N, C, *output_size), by keeping maxima."""
    return _adaptive_maximum(2, input, output_size, return_indices)


def adaptive_max_pool3d(input: Tensor, output_size: OutputSize, return_indices: bool = False) -> Maxima:
    """(N, C, D, H, W) -> (N, C, *output_size), by keeping maxima."""
    return _adaptive_maximum(3, input, output_size, return_indices)


def max_unpool1d(
    input: Tensor,
    indices: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    output_size: Sequence[int] | None = None,
) -> Tensor:
    """Put each value back where `max_pool1d` found it, among zeros."""
    return _unpool(input, indices, _window(1, input, kernel_size, stride, padding), output_size)


def max_unpool2d(
    input: Tensor,
    indices: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    output_size: Sequence[int] | None = None,
) -> Tensor:
    """Put each value back where `max_pool2d` found it, among zeros."""
    return _unpool(input, indices, _window(2, input, kernel_size, stride, padding), output_size)


def max_unpool3d(
    input: Tensor,
    indices: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    output_size: Sequence[int] | None = None,
) -> Tensor:
    """Put each value back where `max_pool3d` found it, among zeros."""
    return _unpool(input, indices, _window(3, input, kernel_size, stride, padding), output_size)


def _check_input(dims: int, input: Tensor) -> None:
    shape = array_of(input).shape
    if len(shape) not in (dims + 1, dims + 2):
        layout = ("L", "H, W", "D, H, W")[dims - 1]
        raise RuntimeError(
            f"{dims}d pooling takes the shape (N, C, {layout}) or (C, {layout}), but got {list(shape)}"
        )
    if 0 in shape[-dims:]:
        raise RuntimeError(f"there is nothing to pool in an input of shape {list(shape)}")


def _window(
    dims: int, input: Tensor, kernel: Sizes, stride: Sizes | None, padding: Sizes, dilation: Sizes = 1
) -> Window:
    _check_input(dims, input)
    if input.shape[-dims - 1] == 0:
        raise RuntimeError(f"an input of shape {list(input.shape)} has no channels to pool")
    window = Window.checked(
        dims, kernel, kernel if stride is None or stride in ((), []) else stride, padding, dilation
    )
    if any(before > size // 2 for (before, _), size in zip(window.padding, window.kernel, strict=True)):
        raise RuntimeError(
            f"padding={padding} is more than half of kernel_size={kernel}: a window could be all padding"
        )
    return window


def _adaptive_size(dims: int, input: Tensor, output_size: OutputSize) -> tuple[int, ...]:
    if not isinstance(output_size, Sequence):
        return spell_out("output_size", output_size, dims, 0)
    if dims > 1 and len(input.shape) <= len(output_size):
        raise ValueError(
            f"output_size={output_size} leaves no dimension of {list(input.shape)} for the channels"
        )
    if len(output_size) != dims:
        raise RuntimeError(
            f"output_size={output_size} has {len(output_size)} values, for {dims} spatial dimensions"
        )
    sizes = [input.shape[dim] if size is None else size for dim, size in enumerate(output_size, -dims)]
    return spell_out("output_size", sizes, dims, 0)


def _adaptive_average(dims: int, input: Tensor, output_size: OutputSize) -> Tensor:
    size = _adaptive_size(dims, input, output_size)
    if set(size) == {1} and len(input.shape) > dims:
        return input.mean(tuple(range(-dims, 0)), keepdim=True)
    _check_input(dims, input)
    require_float(input._array.dtype, "adaptive pooling")
    recipes = [resampling.averaging(input.shape[dim], count) for dim, count in enumerate(size, -dims)]
    return apply(resampling.Resample(recipes).named(f"AdaptiveAvgPool{dims}DBackward0"), input)


def _adaptive_maximum(dims: int, input: Tensor, output_size: OutputSize, return_indices: bool) -> Maxima:
    op = AdaptiveMaxPool(_adaptive_size(dims, input, output_size))
    _check_input(dims, input)
    require_float(input._array.dtype, "adaptive pooling")
    output = apply(op, input)
    return (output, Tensor._wrap(op.indices, output.device)) if return_indices else output


def _unpool(input: Tensor, indices: Tensor, window: Window, output_size: Sequence[int] | None) -> Tensor:
    dims = len(window.kernel)
    if indices.shape != input.shape:
        raise RuntimeError(
            f"values of shape {list(input.shape)} need indices of that shape, not {list(indices.shape)}"
        )
    size = [
        (input.shape[dim] - 1) * window.stride[dim] + window.kernel[dim] - sum(window.padding[dim])
        for dim in range(-dims, 0)
    ]
    if output_size is not None:
        if len(output_size) not in (dims, dims + 2) or any(
            abs(output_size[dim] - size[dim]) >= window.stride[dim] for dim in range(-dims, 0)
        ):
            raise ValueError(f"output_size {list(output_size)} must lie within one stride of {size}")
        size = list(output_size[-dims:])
    stack = input.shape[:-dims]
    planes = input.new_zeros((*stack, math.prod(size)))
    return planes.scatter(-1, indices.flatten(-dims), input.flatten(-dims)).view(*stack, *size)
