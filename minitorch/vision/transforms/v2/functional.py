"""The newer functions. Most are the older ones. Those written here accept more, or round differently."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

import minitorch
from minitorch._dtype import DType
from minitorch._tensor import Tensor
from minitorch.vision import tv_tensors
from minitorch.vision._pillow import is_pil
from minitorch.vision._uncovered import vision_hooks
from minitorch.vision.transforms import functional as v1
from minitorch.vision.transforms.functional import (
    InterpolationMode,
    adjust_brightness,
    adjust_hue,
    affine,
    center_crop,
    crop,
    get_dimensions,
    get_image_num_channels,
    get_image_size,
    hflip,
    pad,
    pil_to_tensor,
    to_pil_image,
    to_tensor,
    vflip,
)
from minitorch.vision.transforms.functional._color import check_factor, clipped, is_color, mean_level
from minitorch.vision.transforms.functional._conversion import (
    PerChannel,
    channels_first,
    statistics_for,
    white,
)
from minitorch.vision.transforms.functional._images import (
    Fill,
    Interpolation,
    Picture,
    Sizes,
    interpolation_mode,
)
from minitorch.vision.transforms.functional._resizing import new_size, resize_bytes

__all__ = [
    "InterpolationMode", "adjust_brightness", "adjust_contrast", "adjust_hue", "adjust_saturation", "affine",
    "center_crop", "convert_image_dtype", "crop", "erase", "get_dimensions", "get_image_num_channels",
    "get_image_size", "get_num_channels", "get_size", "hflip", "horizontal_flip", "normalize", "pad",
    "pil_to_tensor", "resize", "resized_crop", "rgb_to_grayscale", "rotate", "to_dtype", "to_grayscale",
    "to_image", "to_pil_image", "to_tensor", "vertical_flip", "vflip",
]  # fmt: skip

horizontal_flip, vertical_flip, get_num_channels = hflip, vflip, get_image_num_channels


def get_size(inpt: Picture) -> list[int]:
    """[height, width]."""
    return get_dimensions(inpt)[1:]


def to_image(inpt: Any) -> tv_tensors.Image:
    if isinstance(inpt, np.ndarray):
        return tv_tensors.Image(minitorch.from_numpy(np.ascontiguousarray(channels_first(inpt))))
    if not isinstance(inpt, Tensor) and not is_pil(inpt):
        raise TypeError(f"to_image takes a PIL image, an array or a tensor, not a {type(inpt).__name__}")
    return tv_tensors.Image(inpt)


def to_dtype(inpt: Tensor, dtype: DType = minitorch.float32, scale: bool = False) -> Tensor:
    if not isinstance(inpt, Tensor):
        raise TypeError(f"only a tensor has a dtype to convert, and this is a {type(inpt).__name__}")
    if not scale or inpt.dtype is dtype:
        return inpt.to(dtype)
    if dtype.is_floating_point and not inpt.is_floating_point():
        return inpt.to(dtype) * (1 / white(inpt.dtype))
    return v1.convert_image_dtype(inpt, dtype)


def convert_image_dtype(image: Tensor, dtype: DType = minitorch.float32) -> Tensor:
    return to_dtype(image, dtype, scale=True)


def normalize(inpt: Tensor, mean: PerChannel, std: PerChannel, inplace: bool = False) -> Tensor:
    """Three means turn a grey image into three channels."""
    means, stds = statistics_for(inpt, mean, std)
    return inpt.sub_(means).div_(stds) if inplace else (inpt - means) / stds


def resize(
    inpt: Picture,
    size: Sizes | None,
    interpolation: Interpolation = InterpolationMode.BILINEAR,
    max_size: int | None = None,
    antialias: bool | None = True,
) -> Picture:
    old = get_size(inpt)
    if size is not None:
        height, width = new_size(inpt, size, max_size)
    elif max_size is not None:
        height, width = (int(max_size * length / max(old)) for length in old)
    else:
        raise ValueError("resize needs a size, or else a max_size")
    mode = interpolation_mode(interpolation).value
    is_bytes = isinstance(inpt, Tensor) and inpt.dtype is minitorch.uint8 and inpt.ndim > 2
    if is_bytes and mode in ("bilinear", "bicubic") and [height, width] != old and height and width:
        assert isinstance(inpt, Tensor)
        return resize_bytes(inpt, height, width, mode == "bicubic", bool(antialias))
    return v1.resize(inpt, (height, width), interpolation, antialias=antialias)


def resized_crop(
    inpt: Picture,
    top: int,
    left: int,
    height: int,
    width: int,
    size: Sizes,
    interpolation: Interpolation = InterpolationMode.BILINEAR,
    antialias: bool | None = True,
) -> Picture:
    return resize(crop(inpt, top, left, height, width), size, interpolation, antialias=antialias)


def rotate(
    inpt: Picture,
    angle: float,
    interpolation: Interpolation = InterpolationMode.NEAREST,
    expand: bool = False,
    center: Sequence[float] | None = None,
    fill: Fill = None,
) -> Picture:
    """Quarter turns that fit are exact."""
    height, width = get_size(inpt)
    turn = 90 if expand or height == width else 180
    if isinstance(inpt, Tensor) and center is None and angle % turn == 0:
        return inpt.rot90(int(angle // 90), (-2, -1))
    return v1.rotate(inpt, angle % 360, interpolation, expand, center, fill)


def erase(inpt: Picture, i: int, j: int, h: int, w: int, v: Tensor, inplace: bool = False) -> Picture:
    if isinstance(inpt, Tensor):
        return v1.erase(inpt, i, j, h, w, v, inplace)
    return to_pil_image(v1.erase(pil_to_tensor(inpt), i, j, h, w, v), inpt.mode)


def rgb_to_grayscale(inpt: Picture, num_output_channels: int = 1) -> Picture:
    if not isinstance(inpt, Tensor) or num_output_channels not in (1, 3):
        return v1.rgb_to_grayscale(inpt, num_output_channels)
    if is_color(inpt):
        return _gray(inpt).expand(*inpt.shape[:-3], num_output_channels, -1, -1)
    return minitorch.cat([inpt] * num_output_channels, -3)


to_grayscale = rgb_to_grayscale


def adjust_contrast(inpt: Picture, contrast_factor: float) -> Picture:
    if not isinstance(inpt, Tensor):
        return v1.adjust_contrast(inpt, contrast_factor)
    check_factor(inpt, "contrast", contrast_factor)
    return _blend(inpt, mean_level(_gray(inpt) if is_color(inpt) else inpt), float(contrast_factor))


def adjust_saturation(inpt: Picture, saturation_factor: float) -> Picture:
    if not isinstance(inpt, Tensor):
        return v1.adjust_saturation(inpt, saturation_factor)
    check_factor(inpt, "saturation", saturation_factor)
    return _blend(inpt, _gray(inpt), float(saturation_factor)) if is_color(inpt) else inpt


def _gray(img: Tensor) -> Tensor:
    red, green, blue = img.split(1, -3)
    return _add_scaled(_add_scaled(0.2989 * red, green, 0.587), blue, 0.114).to(img.dtype)


def _blend(img: Tensor, dull: Tensor, factor: float) -> Tensor:
    return clipped(_add_scaled(factor * img, dull, 1 - factor), img)


def _add_scaled(total: Tensor, other: Tensor, factor: float) -> Tensor:
    """total + factor * other, rounded only once. The last digit matters when the result is cut to a byte."""
    return (total.double() + total.new_tensor(factor).double() * other.double()).to(total.dtype)


if not TYPE_CHECKING:
    __getattr__, __dir__ = vision_hooks(
        globals(),
        rf"""{v1._UNCOVERED} [a-z]\w*_(image|video|mask|bounding_boxes|keypoints) convert_bounding_box_format
        elastic gaussian_noise get_num_frames grayscale_to_rgb is_pure_tensor jpeg permute_channels
        register_kernel uniform_temporal_subsample""",
    )
