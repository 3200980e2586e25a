"""Resizing and rearranging images."""

import math
import warnings
from collections.abc import Sequence
from typing import TypeVar

from minitorch._dtype import uint8
from minitorch._ops import resampling
from minitorch._ops.floating import require_float
from minitorch._ops.pooling import ColumnsToImage, ImageToColumns
from minitorch._ops.window import Sizes, Window, spell_out
from minitorch._tensor import Tensor, apply
from minitorch._unsupported import unsupported
from minitorch.nn.functional.pooling import _adaptive_average

__all__ = ["fold", "interpolate", "pixel_shuffle", "pixel_unshuffle", "unfold", "upsample"]

T = TypeVar("T")

# The numbers of spatial dimensions that each mode of `interpolate` is for.
_COPYING_MODES = {"nearest": (1, 2, 3), "nearest-exact": (1, 2, 3), "area": (1, 2, 3)}
_MIXING_MODES = {"linear": (1,), "bilinear": (2,), "bicubic": (2,), "trilinear": (3,)}


def interpolate(
    input: Tensor,
    size: Sizes | None = None,
    scale_factor: float | Sequence[float] | None = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
) -> Tensor:
    """Resize the spatial dimensions of (N, C, ...) to `size`, or by `scale_factor`."""
    lengths = input.shape[2:]
    if (size is None) == (scale_factor is None):
        raise ValueError("interpolate needs exactly one of size and scale_factor")
    if size is not None and recompute_scale_factor:
        raise ValueError("with a size there is no scale_factor to recompute")
    _check_mode(input, mode, align_corners, antialias)

    factors: Sequence[float] = ()
    if size is not None:
        counts: Sizes = _for_each_dim("size", size, input)
    elif scale_factor is not None:
        factors = _for_each_dim("scale_factor", scale_factor, input)
        counts = [math.floor(length * factor) for length, factor in zip(lengths, factors, strict=True)]
    if mode == "area":
        return _adaptive_average(len(lengths), input, counts)
    counts = spell_out("the output's size", counts, len(lengths), 1)

    recipes = []
    for dim, (length, count) in enumerate(zip(lengths, counts, strict=True)):
        follows_factor = factors and not recompute_scale_factor and not _is_round(mode, length, count, counts)
        step = 1 / factors[dim] if follows_factor else length / count
        if mode in _MIXING_MODES:
            recipes.append(
                resampling.interpolating(length, count, step, bool(align_corners), mode == "bicubic")
            )
        else:
            recipes.append(resampling.nearest(length, count, step, exact=mode == "nearest-exact"))
    name = f"Upsample{mode.title().replace('-', '')}{len(lengths)}DBackward0"
    return apply(resampling.Resample(recipes).named(name), input)


def upsample(
    input: Tensor,
    size: Sizes | None = None,
    scale_factor: float | Sequence[float] | None = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
) -> Tensor:
    """The old name of `interpolate`."""
    warnings.warn("F.upsample is the old name of F.interpolate", stacklevel=2)
    return interpolate(input, size, scale_factor, mode, align_corners)


def pixel_shuffle(input: Tensor, upscale_factor: int) -> Tensor:
    """(..., C * r * r, H, W) -> (..., C, H * r, W * r)."""
    r = upscale_factor
    if len(input.shape) < 3 or r < 1 or input.shape[-3] % (r * r):
        raise RuntimeError(
            f"upscaling by {r} needs the shape (..., C * {r * r}, H, W), but got {list(input.shape)}"
        )
    *batch, channels, height, width = input.shape
    blocks = input.reshape(math.prod(batch) * channels // (r * r), r, r, height, width)
    return _copied(blocks.permute(0, 3, 1, 4, 2), (*batch, channels // (r * r), height * r, width * r))


def pixel_unshuffle(input: Tensor, downscale_factor: int) -> Tensor:
    """(..., C, H * r, W * r) -> (..., C * r * r, H, W)."""
    r = downscale_factor
    if len(input.shape) < 3 or r < 1 or input.shape[-2] % r or input.shape[-1] % r:
        raise RuntimeError(
            f"downscaling by {r} needs the shape (..., C, H * {r}, W * {r}), but got {list(input.shape)}"
        )
    *batch, channels, height, width = input.shape
    blocks = input.reshape(math.prod(batch) * channels, height // r, r, width // r, r)
    return _copied(blocks.permute(0, 2, 4, 1, 3), (*batch, channels * r * r, height // r, width // r))


def unfold(
    input: Tensor, kernel_size: Sizes, dilation: Sizes = 1, padding: Sizes = 0, stride: Sizes = 1
) -> Tensor:
    """(N, C, H, W) -> (N, C * kH * kW, number of windows): one column for each window."""
    if len(input.shape) not in (3, 4) or 0 in input.shape[-3:]:
        error = IndexError if len(input.shape) < 3 else RuntimeError
        raise error(f"unfold takes images of shape (N, C, H, W) or (C, H, W), but got {list(input.shape)}")
    window = Window.checked(2, kernel_size, stride, padding, dilation)
    return apply(ImageToColumns(window, window.output_size(input.shape)), input)


def fold(
    input: Tensor,
    output_size: Sizes,
    kernel_size: Sizes,
    dilation: Sizes = 1,
    padding: Sizes = 0,
    stride: Sizes = 1,
) -> Tensor:
    """Unfold's columns back to (N, C, *output_size). Where windows overlap, their values add up."""
    window = Window.checked(2, kernel_size, stride, padding, dilation)
    size = spell_out("output_size", output_size, 2, 1)
    places, elements = window.output_size(size), math.prod(window.kernel)
    if len(input.shape) not in (2, 3) or input.shape[-2] % elements or input.shape[-1] != math.prod(places):
        raise RuntimeError(
            f"to fill the size {list(size)}, fold needs the shape (N, C * {elements}, {math.prod(places)}), "
            f"but got {list(input.shape)}"
        )
    return apply(
        ColumnsToImage(window, places, (*input.shape[:-2], input.shape[-2] // elements, *size)), input
    )


def _is_round(mode: str, length: int, count: int, counts: Sequence[int]) -> bool:
    """Whether PyTorch disregards the fraction in a factor such as 1.1, because the size rounds it away."""
    if mode == "nearest":
        return count in (length, 2 * length) and len(counts) == 2 and sum(counts) <= 128
    return mode.endswith("linear") and count == length


def _copied(blocks: Tensor, shape: tuple[int, ...]) -> Tensor:
    """`reshape` alone would sometimes share the input's memory."""
    return blocks.reshape(shape).clone().contiguous()


def _for_each_dim(name: str, value: T | Sequence[T], input: Tensor) -> Sequence[T]:
    dims = len(input.shape) - 2
    if not isinstance(value, Sequence):
        return [value] * dims
    if len(value) != dims:
        raise ValueError(
            f"{name}={value} has {len(value)} values, but the shape {list(input.shape)} has {dims} "
            "dimensions to resize after N and C"
        )
    return value


def _check_mode(input: Tensor, mode: str, align_corners: bool | None, antialias: bool) -> None:
    modes = _COPYING_MODES | _MIXING_MODES
    if mode in _COPYING_MODES and align_corners is not None:
        raise ValueError(f"align_corners means nothing for mode={mode!r}, which does not interpolate")
    if antialias and (mode not in ("bilinear", "bicubic", "lanczos") or len(input.shape) != 4):
        raise ValueError(
            f"antialias is for bilinear or bicubic resizing of images, not for mode={mode!r} here"
        )
    if antialias or mode == "lanczos":
        raise unsupported("interpolate with antialias=True or mode='lanczos'")
    if len(input.shape) - 2 not in modes.get(mode, ()):
        suitable = [name for name, dims in modes.items() if len(input.shape) - 2 in dims]
        raise NotImplementedError(
            f"mode={mode!r} cannot resize the shape {list(input.shape)}, read as (N, C, ...); "
            f"the modes that can: {', '.join(suitable) or 'none'}"
        )
    if 0 in input.shape[1:]:
        raise RuntimeError(f"there is nothing to resize in the shape {list(input.shape)}")
    if input.dtype is not uint8:
        require_float(input._array.dtype, "interpolate")
    elif mode in _MIXING_MODES:
        raise unsupported(f"interpolate(mode={mode!r}) on a uint8 tensor")
