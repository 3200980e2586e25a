"""Resizing. When an image shrinks, each new pixel averages all that it covers: that is antialiasing."""

from __future__ import annotations

from numbers import Integral
from typing import Any

import numpy as np

from minitorch._ops.resampling import Recipe, Resample, interpolating
from minitorch._tensor import Tensor, apply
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
        rows = _antialiased(img.shape[-2], height, mode == "bicubic", batch._array.dtype.type)
        columns = _antialiased(img.shape[-1], width, mode == "bicubic", batch._array.dtype.type)
        # The width goes first, as in PyTorch: the order decides which way a half is rounded.
        batch = apply(Resample([columns]), batch).transpose(-1, -2)
        return restored(apply(Resample([rows]), batch).transpose(-1, -2).contiguous(), img)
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
    for dim, count in ((-1, width), (-2, height)):
        length = pixels.shape[dim]
        if antialias:
            recipe = _antialiased(length, count, cubic, np.float64)
        else:
            recipe = _merged(interpolating(length, count, length / count, False, cubic))
        assert recipe.weights is not None
        largest = recipe.weights.max()
        bits = next((bits for bits in range(22) if int(largest * 2 ** (bits + 1) + 0.5) >= 2**15), 22)
        weights = np.trunc(recipe.weights * 2**bits + np.copysign(0.5, recipe.weights))
        sums = recipe._replace(weights=weights).follow(pixels.astype(np.int32), dim)
        pixels = ((sums + 2 ** (bits - 1)) >> bits).clip(0, 255)
    return Tensor._wrap(np.ascontiguousarray(pixels, np.uint8), img.device)


def _merged(recipe: Recipe) -> Recipe:
    """At an edge, a pixel uses one source several times. Those weights are added before they are rounded."""
    pairs, places = np.unique(recipe.targets * recipe.input_length + recipe.sources, return_inverse=True)
    targets, sources = np.divmod(pairs, recipe.input_length)
    return recipe._replace(targets=targets, sources=sources, weights=np.bincount(places, recipe.weights))


def _antialiased(length: int, count: int, cubic: bool, real: type[np.floating[Any]]) -> Recipe:
    """The usual triangle or cubic, stretched by as much as the image shrinks."""
    step = real(length) / real(count)
    stretch = max(step, real(1))
    reach = stretch * (2 if cubic else 1)
    centres = (np.arange(count, dtype=real)[:, None] + 0.5) * step
    sources = np.floor(centres - reach + 0.5).astype(np.intp) + np.arange(2 * int(np.ceil(reach)) + 1)
    x = abs((sources.astype(real) - centres + 0.5) * (1 / stretch))
    if cubic:  # Keys' kernel, with a = -0.5
        weights = np.where(x < 1, (1.5 * x - 2.5) * x * x + 1, ((-0.5 * x + 2.5) * x - 4) * x + 2) * (x < 2)
    else:
        weights = (1 - x).clip(0)
    weights *= (sources >= 0) & (sources < length)
    weights /= weights.cumsum(1)[:, -1:]
    used = weights.nonzero()
    return Recipe(used[0], sources[used], weights[used], count, length)
