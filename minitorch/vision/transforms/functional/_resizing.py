"""Resizing. When an image shrinks, each new pixel averages all that it covers: that is antialiasing."""

from __future__ import annotations

import functools
from numbers import Integral
from typing import Any

import numpy as np

from minitorch._graph import Array
from minitorch._tensor import Tensor
from minitorch.nn import functional as F
from minitorch.vision.transforms.functional._framing import crop
from minitorch.vision.transforms.functional._images import (
    Interpolation,
    InterpolationMode,
    Picture,
    Sizes,
    as_float_batch,
    get_dimensions,
    interpolation_mode,
    pillow_filter,
    restored,
)


def resize(
    img: Picture,
    size: Sizes,
    interpolation: Interpolation = InterpolationMode.BILINEAR,
    max_size: int | None = None,
    antialias: bool | None = True,
) -> Picture:
    """To (height, width). One number is the shorter side's length, unless the longer would pass `max_size`.

    Pillow always antialiases.
    """
    height, width = new_size(img, size, max_size)
    mode = interpolation_mode(interpolation).value
    if [height, width] == get_dimensions(img)[1:]:
        return img
    if not isinstance(img, Tensor):
        return img.resize((width, height), pillow_filter(interpolation))
    if mode in ("box", "hamming", "lanczos"):
        raise NotImplementedError(f"{mode} interpolation is for PIL images: resize before ToTensor()")
    batch = as_float_batch(img)
    if antialias and mode in ("bilinear", "bicubic"):
        for count in (width, height):  # in PyTorch's order, which decides which way a half is rounded
            batch = _mix_rows(batch.transpose(-1, -2), count, mode == "bicubic")
        return restored(batch.contiguous(), img)
    return restored(F.interpolate(batch, (height, width), mode=mode), img)


def resized_crop(
    img: Picture,
    top: int,
    left: int,
    height: int,
    width: int,
    size: Sizes,
    interpolation: Interpolation = InterpolationMode.BILINEAR,
    antialias: bool | None = True,
) -> Picture:
    return resize(crop(img, top, left, height, width), size, interpolation, antialias=antialias)


def new_size(img: Picture, size: Sizes, max_size: int | None) -> tuple[int, int]:
    _, height, width = get_dimensions(img)
    lengths = checked_lengths(size)
    if len(lengths) == 2:
        if max_size is not None:
            raise ValueError(f"max_size goes with a size of one number, not with {size}")
        return lengths[0], lengths[1]
    short = lengths[0]
    long = int(short * max(height, width) / min(height, width))
    if max_size is not None and max_size <= short:
        raise ValueError(f"max_size={max_size} limits the longer side, so it must exceed size={size}")
    if max_size is not None and long > max_size:
        short, long = int(max_size * short / long), max_size
    return (long, short) if width <= height else (short, long)


def checked_lengths(size: Any) -> list[int]:
    lengths = list(size) if isinstance(size, tuple | list) else [size]
    if not all(isinstance(length, Integral) for length in lengths):
        raise TypeError(f"a size counts whole pixels, so it cannot be {size!r}")
    if len(lengths) not in (1, 2) or min(lengths) < 1:
        raise ValueError(f"a size is one positive number or (height, width), not {size!r}")
    return lengths


def resize_bytes(img: Tensor, height: int, width: int, cubic: bool, antialias: bool) -> Tensor:
    """v2 resizes uint8 in whole numbers: the weights are scaled to 15 bits, and each pass is rounded."""
    pixels = img._array
    for count in (width, height):
        pixels = pixels.swapaxes(-1, -2)
        sources, weights = _taps(pixels.shape[-2], count, cubic, antialias, np.dtype("float64"))
        bits = _bits_that_fit(float(weights.max()))
        whole = (weights * 2**bits + np.copysign(0.5, weights)).astype(np.int32)
        sums = (pixels[..., sources, :] * whole).sum(-3, dtype=np.int32)
        pixels = ((sums + 2 ** (bits - 1)) >> bits).clip(0, 255).astype(np.uint8)
    return Tensor._wrap(np.ascontiguousarray(pixels), img.device)


def _bits_that_fit(weight: float) -> int:
    """How often the weight can be doubled, up to 22 times, and still be rounded to a 15-bit number."""
    bits = 0
    while bits < 22 and int(weight * 2 ** (bits + 1) + 0.5) < 2**15:
        bits += 1
    return bits


def _mix_rows(batch: Tensor, count: int, cubic: bool) -> Tensor:
    sources, weights = _taps(batch.shape[-2], count, cubic, True, batch._array.dtype)
    return (batch[..., Tensor._wrap(sources), :] * Tensor._wrap(weights, batch.device)).sum(-3)


@functools.lru_cache(maxsize=256)
def _taps(length: int, count: int, cubic: bool, antialias: bool, dtype: np.dtype[Any]) -> tuple[Array, Array]:
    """Which old rows each of `count` new ones mixes, as [taps, count], and their weights, [taps, count, 1].

    The weights follow a triangle or a cubic. Antialiasing stretches that by as much as the image shrinks.
    """
    real = dtype.type
    step = real(length) / real(count)  # old rows for each new one
    stretch = max(step, real(1)) if antialias else real(1)
    reach = stretch * (2 if cubic else 1)  # further than this from a centre, the weight is 0

    centres = (np.arange(count, dtype=real) + 0.5) * step
    first = np.floor(centres - reach + 0.5).astype(np.intp)
    sources = first + np.arange(int(np.ceil(2 * reach)))[:, None]

    distances = abs((sources.astype(real) - centres + 0.5) * (1 / stretch))
    weights = _keys_cubic(distances, -0.5 if antialias else -0.75) if cubic else (1 - distances).clip(0)
    if not antialias:  # the first and the last row stand in for those beyond them
        weights += (sources == 0) * (weights * (sources < 0)).sum(0)
        weights += (sources == length - 1) * (weights * (sources >= length)).sum(0)
    weights *= (sources >= 0) & (sources < length)
    return sources.clip(0, length - 1), (weights / weights.sum(0))[..., None]


def _keys_cubic(x: Array, a: float) -> Array:
    """1 at a distance of 0, and 0 at 1 and from 2 on. Between those it dips below 0, by more as `a` falls."""
    near = ((a + 2) * x - (a + 3)) * x * x + 1
    far = a * (((x - 5) * x + 8) * x - 4)
    weights: Array = np.where(x < 1, near, far) * (x < 2)
    return weights
