"""Moving pixels without mixing them: crops, borders, flips and erasing."""

from __future__ import annotations

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np

import minitorch
from minitorch._tensor import Tensor
from minitorch.nn import functional as F
from minitorch.vision._pillow import Image, ImageOps
from minitorch.vision.transforms.functional._images import (
    Fill,
    Picture,
    Sizes,
    fill_per_channel,
    get_dimensions,
    height_and_width,
    pillow_color,
)


def crop(img: Picture, top: int, left: int, height: int, width: int) -> Picture:
    """The given box. Any part of it that lies outside the image is black."""
    _, image_height, image_width = get_dimensions(img)
    bottom, right = top + height, left + width
    if not isinstance(img, Tensor):
        return img.crop((left, top, right, bottom))
    inside = img[..., max(top, 0) : max(bottom, 0), max(left, 0) : max(right, 0)]
    if min(top, left) >= 0 and bottom <= image_height and right <= image_width:
        return inside
    above, before = min(max(-top, 0), height), min(max(-left, 0), width)
    below, after = height - above - inside.shape[-2], width - before - inside.shape[-1]
    return F.pad(inside, (before, after, above, below))


def center_crop(img: Picture, output_size: Sizes) -> Picture:
    _, image_height, image_width = get_dimensions(img)
    height, width = height_and_width(output_size)
    return crop(img, _half(image_height - height), _half(image_width - width), height, width)


def _half(spare: int) -> int:
    return round(spare / 2) if spare >= 0 else -(-spare // 2)


def pad(img: Picture, padding: Sizes, fill: Fill = 0, padding_mode: str = "constant") -> Picture:
    """Add a border. A negative one crops.

    Beside `1 2 3`, "edge" puts `3 3`, "reflect" puts `2 1` and "symmetric" puts `3 2`.
    """
    channels, height, width = get_dimensions(img)
    left, top, right, bottom = margins(padding, padding_mode)
    if padding_mode == "constant":
        if not isinstance(img, Tensor):
            return ImageOps.expand(img, (left, top, right, bottom), pillow_color(fill, img))
        if not isinstance(fill, Sequence):
            return F.pad(img, (left, right, top, bottom), value=fill or 0)
        planes = zip(img.unbind(-3), fill_per_channel(fill, channels), strict=True)
        return minitorch.stack([F.pad(x, (left, right, top, bottom), value=v) for x, v in planes], -3)

    if isinstance(img, Tensor) and padding_mode != "edge":
        spare = min(height - max(top, bottom), width - max(left, right))
        if spare < (1 if padding_mode == "reflect" else 0):
            raise RuntimeError(f"a {height}x{width} image is too small to mirror into a border of {padding}")
    crops_first = not isinstance(img, Tensor) or padding_mode == "symmetric"
    rows = _sources(height, top, bottom, padding_mode, crops_first)
    columns = _sources(width, left, right, padding_mode, crops_first)
    if isinstance(img, Tensor):
        return img[..., rows, :][..., columns].contiguous()
    padded = Image.fromarray(np.asarray(img)[rows][:, columns])
    if img.mode == "P":
        padded.putpalette(img.getpalette() or [])
    return padded


def margins(padding: Any, mode: str) -> tuple[int, int, int, int]:
    """(left, top, right, bottom), from one number for all, two for the sides and the ends, or all four."""
    if mode not in ("constant", "edge", "reflect", "symmetric"):
        raise ValueError(f"padding_mode is 'constant', 'edge', 'reflect' or 'symmetric', not {mode!r}")
    given = list(padding) if isinstance(padding, tuple | list) else [padding]
    if not all(isinstance(each, Integral) for each in given):
        raise TypeError(f"padding counts whole pixels, so it cannot be {padding!r}")
    if len(given) not in (1, 2, 4):
        raise ValueError(f"padding has 1, 2 or 4 numbers, not {padding!r}")
    left, top, right, bottom = given * (4 // len(given))
    return left, top, right, bottom


def _sources(length: int, before: int, after: int, mode: Any, crops_first: bool) -> list[int]:
    """For each row of the result, the row of the image that it copies. The same goes for columns."""
    added, kept = (max(before, 0), max(after, 0)), slice(max(-before, 0), after if after < 0 else None)
    rows = np.arange(length)
    sources = np.pad(rows[kept], added, mode) if crops_first else np.pad(rows, added, mode)[kept]
    return list(sources.tolist())


def hflip(img: Picture) -> Picture:
    get_dimensions(img)
    return img.flip(-1) if isinstance(img, Tensor) else img.transpose(Image.Transpose.FLIP_LEFT_RIGHT)


def vflip(img: Picture) -> Picture:
    get_dimensions(img)
    return img.flip(-2) if isinstance(img, Tensor) else img.transpose(Image.Transpose.FLIP_TOP_BOTTOM)


def erase(img: Tensor, i: int, j: int, h: int, w: int, v: Tensor | float, inplace: bool = False) -> Tensor:
    """Write `v` over the box of `h` by `w` pixels that starts in row `i` and column `j`."""
    if not isinstance(img, Tensor):
        raise TypeError(f"erase takes a tensor, not a {type(img).__name__}: put ToTensor() before it")
    erased = img if inplace else img.clone()
    erased[..., i : i + h, j : j + w] = v
    return erased
