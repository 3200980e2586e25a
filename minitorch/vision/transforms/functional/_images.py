"""What the functions share: the two kinds of image, and the spellings of sizes, fills and interpolation."""

from __future__ import annotations

import enum
from collections.abc import Sequence
from numbers import Real
from typing import Any, TypeAlias

import minitorch
from minitorch._tensor import Tensor
from minitorch.vision._pillow import Image, is_pil

Picture: TypeAlias = "Tensor | Image.Image"
Sizes: TypeAlias = int | Sequence[int]
Fill: TypeAlias = float | Sequence[float] | None


class InterpolationMode(enum.Enum):
    """How a pixel is made from those around its place. The last three are for PIL images only."""

    NEAREST = "nearest"
    NEAREST_EXACT = "nearest-exact"
    BILINEAR = "bilinear"
    BICUBIC = "bicubic"
    BOX = "box"
    HAMMING = "hamming"
    LANCZOS = "lanczos"


Interpolation: TypeAlias = InterpolationMode | int
_PILLOW_MODES = ("nearest", "lanczos", "bilinear", "bicubic", "box", "hamming")  # in the order of its codes


def interpolation_mode(given: Interpolation) -> InterpolationMode:
    """Older scripts pass Pillow's constants, such as `Image.BICUBIC`."""
    if isinstance(given, InterpolationMode):
        return given
    if isinstance(given, int) and 0 <= given < len(_PILLOW_MODES):
        return InterpolationMode(_PILLOW_MODES[given])
    raise TypeError(f"interpolation is an InterpolationMode or one of Pillow's constants, not {given!r}")


def pillow_filter(given: Interpolation) -> Image.Resampling:
    return Image.Resampling(_PILLOW_MODES.index(interpolation_mode(given).value.removesuffix("-exact")))


def get_dimensions(img: Picture) -> list[int]:
    """[channels, height, width]. Every function starts here, so this is what refuses other things."""
    if isinstance(img, Tensor):
        if img.ndim < 2:
            raise TypeError(f"an image tensor has the shape [..., C, H, W], not {list(img.shape)}")
        return [1, *img.shape][-3:]
    if is_pil(img):
        return [len(img.getbands()), img.height, img.width]
    raise TypeError(
        f"expected a PIL image or a tensor, but got {type(img).__name__}. "
        "ToPILImage() and ToTensor() make those from a numpy array."
    )


def get_image_size(img: Picture) -> list[int]:
    """[width, height], in Pillow's order."""
    _, height, width = get_dimensions(img)
    return [width, height]


def get_image_num_channels(img: Picture) -> int:
    return get_dimensions(img)[0]


def height_and_width(size: Any) -> tuple[int, int]:
    """One number stands for a square."""
    if isinstance(size, Real):
        return int(float(size)), int(float(size))
    if isinstance(size, str) or len(size) not in (1, 2):
        raise ValueError(f"a size is one number or (height, width), not {size!r}")
    return size[0], size[-1]


def fill_per_channel(fill: Fill, channels: int) -> list[float]:
    values = list(fill) if isinstance(fill, Sequence) else [fill or 0]
    if len(values) not in (1, channels):
        raise ValueError(f"fill={fill!r} has {len(values)} values, but the image has {channels} channels")
    return values * (channels // len(values))


def pillow_color(fill: Fill, img: Image.Image) -> Any:
    values = fill_per_channel(fill, len(img.getbands()))
    return values[0] if img.mode == "F" else tuple(map(int, values))


def as_float_batch(img: Tensor) -> Tensor:
    """[..., C, H, W] -> [N, C, H, W], in a dtype that can be interpolated."""
    if img.ndim < 3:
        raise ValueError(f"this needs the shape [..., C, H, W], not {list(img.shape)}: try unsqueeze(0)")
    batch = img.reshape(-1, *img.shape[-3:])
    return batch if img.dtype is minitorch.float64 else batch.float()


def restored(batch: Tensor, original: Tensor) -> Tensor:
    """Undo `as_float_batch`."""
    if not original.is_floating_point():
        batch = (batch.clamp(0, 255) if original.dtype is minitorch.uint8 else batch).round()
    return batch.to(original.dtype).reshape(*original.shape[:-2], *batch.shape[-2:])
