"""Pooling by a norm, pooling by a fraction, and the names of max pooling that always give indices."""

import math
from collections.abc import Callable, Sequence

import minitorch
from minitorch._ops.floating import require_float
from minitorch._ops.window import Sizes, spell_out
from minitorch._tensor import Tensor
from minitorch.nn.functional import pooling
from minitorch.nn.functional.pooling import Maxima, OutputSize

__all__ = [
    "adaptive_max_pool1d_with_indices", "adaptive_max_pool2d_with_indices",
    "adaptive_max_pool3d_with_indices", "fractional_max_pool2d", "fractional_max_pool2d_with_indices",
    "fractional_max_pool3d", "fractional_max_pool3d_with_indices", "lp_pool1d", "lp_pool2d", "lp_pool3d",
    "max_pool1d_with_indices", "max_pool2d_with_indices", "max_pool3d_with_indices",
]  # fmt: skip

Ratios = float | Sequence[float]


def lp_pool1d(
    input: Tensor, norm_type: float, kernel_size: Sizes, stride: Sizes | None = None, ceil_mode: bool = False
) -> Tensor:
    """sum(x ** p) ** (1 / p) for each window of (N, C, L), where p is `norm_type`."""
    return _lp_pool(1, input, norm_type, kernel_size, stride, ceil_mode)


def lp_pool2d(
    input: Tensor, norm_type: float, kernel_size: Sizes, stride: Sizes | None = None, ceil_mode: bool = False
) -> Tensor:
    """sum(x ** p) ** (1 / p) for each window of (N, C, H, W), where p is `norm_type`."""
    return _lp_pool(2, input, norm_type, kernel_size, stride, ceil_mode)


def lp_pool3d(
    input: Tensor, norm_type: float, kernel_size: Sizes, stride: Sizes | None = None, ceil_mode: bool = False
) -> Tensor:
    """sum(x ** p) ** (1 / p) for each window of (N, C, D, H, W), where p is `norm_type`."""
    return _lp_pool(3, input, norm_type, kernel_size, stride, ceil_mode)


def fractional_max_pool2d(
    input: Tensor,
    kernel_size: Sizes,
    output_size: Sizes | None = None,
    output_ratio: Ratios | None = None,
    return_indices: bool = False,
    _random_samples: Tensor | None = None,
) -> Maxima:
    """Max pooling of (N, C, H, W) to any smaller size, by windows that take random, uneven steps."""
    maxima = _fractional_pool(2, input, kernel_size, output_size, output_ratio, _random_samples)
    return maxima if return_indices else maxima[0]


def fractional_max_pool3d(
    input: Tensor,
    kernel_size: Sizes,
    output_size: Sizes | None = None,
    output_ratio: Ratios | None = None,
    return_indices: bool = False,
    _random_samples: Tensor | None = None,
) -> Maxima:
    """Max pooling of (N, C, D, H, W) to any smaller size, by windows that take random, uneven steps."""
    maxima = _fractional_pool(3, input, kernel_size, output_size, output_ratio, _random_samples)
    return maxima if return_indices else maxima[0]


def fractional_max_pool2d_with_indices(
    input: Tensor,
    kernel_size: Sizes,
    output_size: Sizes | None = None,
    output_ratio: Ratios | None = None,
    return_indices: bool = False,
    _random_samples: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """The values and the indices, whatever `return_indices` says."""
    return _fractional_pool(2, input, kernel_size, output_size, output_ratio, _random_samples)


def fractional_max_pool3d_with_indices(
    input: Tensor,
    kernel_size: Sizes,
    output_size: Sizes | None = None,
    output_ratio: Ratios | None = None,
    return_indices: bool = False,
    _random_samples: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """The values and the indices, whatever `return_indices` says."""
    return _fractional_pool(3, input, kernel_size, output_size, output_ratio, _random_samples)


def max_pool1d_with_indices(
    input: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    dilation: Sizes = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Maxima:
    """The values and the indices, whatever `return_indices` says."""
    return pooling.max_pool1d(input, kernel_size, stride, padding, dilation, ceil_mode, True)


def max_pool2d_with_indices(
    input: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    dilation: Sizes = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Maxima:
    """The values and the indices, whatever `return_indices` says."""
    return pooling.max_pool2d(input, kernel_size, stride, padding, dilation, ceil_mode, True)


def max_pool3d_with_indices(
    input: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    dilation: Sizes = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Maxima:
    """The values and the indices, whatever `return_indices` says."""
    return pooling.max_pool3d(input, kernel_size, stride, padding, dilation, ceil_mode, True)


def adaptive_max_pool1d_with_indices(
    input: Tensor, output_size: OutputSize, return_indices: bool = False
) -> Maxima:
    """The values and the indices, whatever `return_indices` says."""
    return pooling.adaptive_max_pool1d(input, output_size, True)


def adaptive_max_pool2d_with_indices(
    input: Tensor, output_size: OutputSize, return_indices: bool = False
) -> Maxima:
    """The values and the indices, whatever `return_indices` says."""
    return pooling.adaptive_max_pool2d(input, output_size, True)


def adaptive_max_pool3d_with_indices(
    input: Tensor, output_size: OutputSize, return_indices: bool = False
) -> Maxima:
    """The values and the indices, whatever `return_indices` says."""
    return pooling.adaptive_max_pool3d(input, output_size, True)


def _lp_pool(
    dims: int, input: Tensor, p: float, kernel: Sizes, stride: Sizes | None, ceil_mode: bool
) -> Tensor:
    if math.isinf(p):  # the largest magnitude, or the smallest
        maximum = (pooling.max_pool1d, pooling.max_pool2d, pooling.max_pool3d)[dims - 1]
        sign = 1 if p > 0 else -1
        return sign * maximum(sign * input.abs(), kernel, stride, ceil_mode=ceil_mode)
    average: Callable[..., Tensor] = getattr(pooling, f"avg_pool{dims}d")
    means = average(input**p, kernel, stride, ceil_mode=ceil_mode)
    sums = means * math.prod(spell_out("kernel_size", kernel, dims, 1))
    return sums.where(sums != 0, 0.0) ** (1 / p)  # the root's slope at 0 is infinite: this stops it


def _fractional_pool(
    dims: int, input: Tensor, kernel: Sizes, size: Sizes | None, ratio: Ratios | None, samples: Tensor | None
) -> tuple[Tensor, Tensor]:
    if size is None:
        size = _size_by_ratio(dims, input, ratio)
    pooling._check_input(dims, input)
    require_float(input._array.dtype, "fractional pooling")
    kernel, size = spell_out("kernel_size", kernel, dims, 1), spell_out("output_size", size, dims, 1)
    stack, lengths = input.shape[:-dims], input.shape[-dims:]
    shifts = _shifts(dims, input, samples).unbind(1)

    # For each channel, window and element of a window: its index in the flattened channel.
    windows = input.new_zeros((math.prod(stack), 1, 1), dtype=minitorch.int64)
    for length, width, count, shift in zip(lengths, kernel, size, shifts, strict=True):
        if count + width - 1 > (length if dims == 2 else length - 1):
            raise RuntimeError(
                f"output_size={size} is too large for kernel_size={kernel} and the shape {list(input.shape)}"
            )
        along = _starts(length - width, count, shift)[:, :, None] + minitorch.arange(
            width, device=input.device
        )
        windows = (windows[:, :, None, :, None] * length + along[:, None, :, None]).flatten(3).flatten(1, 2)

    planes = input.reshape(len(windows), math.prod(lengths))
    candidates = planes.gather(1, windows.flatten(1)).view(windows.shape)
    maxima, best = pooling.max_pool1d(candidates, math.prod(kernel), return_indices=True)
    return maxima.view(*stack, *size), windows.gather(2, best).view(*stack, *size)


def _size_by_ratio(dims: int, input: Tensor, ratio: Ratios | None) -> list[int]:
    ratios = ratio if isinstance(ratio, Sequence) else [ratio] * dims if ratio is not None else ()
    if len(ratios) != dims:
        raise ValueError(f"fractional pooling needs an output_size, or an output_ratio for {dims} dimensions")
    return [int(input.size(dim) * each) for dim, each in enumerate(ratios, -dims)]


def _shifts(dims: int, input: Tensor, samples: Tensor | None) -> Tensor:
    """A number in [0, 1) for each channel of each sample, and each axis."""
    shape = (len(input) if input.ndim == dims + 2 else 1, input.shape[-dims - 1], dims)
    if not shape[1]:
        raise RuntimeError(f"an input of shape {list(input.shape)} has no channels to pool")
    if samples is None:
        samples = minitorch.rand(shape, dtype=input.dtype, device=input.device)
    elif samples.shape[1:] != shape[1:] or len(samples) < shape[0] or samples.dtype is not input.dtype:
        raise RuntimeError(
            f"_random_samples must be {input.dtype} {list(shape)}, not {samples.dtype} {list(samples.shape)}"
        )
    shifts = samples.detach()[: shape[0]].flatten(0, 1)
    return shifts.flip(1) if dims == 2 else shifts  # for images, PyTorch gives the first to the width


def _starts(last: int, count: int, shift: Tensor) -> Tensor:
    """Where each channel's `count` windows begin: even steps from 0 to `last`, shifted and rounded down."""
    step = shift.new_tensor(last) / max(count - 1, 1)
    places = ((minitorch.arange(count, device=shift.device) + shift[:, None]) * step).long()
    starts = places - places[:, :1]
    starts[:, -1] = last
    return starts
