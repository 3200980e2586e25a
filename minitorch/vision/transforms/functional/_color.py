"""Colour. Brightness, contrast and saturation each blend the image with a duller version of itself."""

from __future__ import annotations

import numpy as np

import minitorch
from minitorch._tensor import Tensor
from minitorch.vision._pillow import Image, ImageEnhance
from minitorch.vision.transforms.functional._conversion import convert_image_dtype, white
from minitorch.vision.transforms.functional._images import Picture, get_image_num_channels


def rgb_to_grayscale(img: Picture, num_output_channels: int = 1) -> Picture:
    """With 3 output channels, all three are the same. A tensor that has one channel keeps just that."""
    if num_output_channels not in (1, 3):
        raise ValueError(f"a grey image has 1 or 3 channels, not {num_output_channels}")
    if not is_color(img) and isinstance(img, Tensor):
        return img.clone()
    if not isinstance(img, Tensor):
        return img.convert("L") if num_output_channels == 1 else img.convert("L").convert("RGB")
    return _gray(img) if num_output_channels == 1 else _gray(img).expand(img.shape)


to_grayscale = rgb_to_grayscale


def adjust_brightness(img: Picture, brightness_factor: float) -> Picture:
    """0 gives black, 1 the image, 2 twice its brightness."""
    check_factor(img, "brightness", brightness_factor)
    if not isinstance(img, Tensor):
        return ImageEnhance.Brightness(img).enhance(brightness_factor)
    return clipped(img * float(brightness_factor), img)


def adjust_contrast(img: Picture, contrast_factor: float) -> Picture:
    """0 gives the image's mean grey all over, 1 the image."""
    check_factor(img, "contrast", contrast_factor)
    if not isinstance(img, Tensor):
        return ImageEnhance.Contrast(img).enhance(contrast_factor)
    return _blend(img, mean_level(_gray(img) if is_color(img) else img), float(contrast_factor))


def adjust_saturation(img: Picture, saturation_factor: float) -> Picture:
    """0 gives the image in grey, 1 the image."""
    check_factor(img, "saturation", saturation_factor)
    if not isinstance(img, Tensor):
        return ImageEnhance.Color(img).enhance(saturation_factor)
    return _blend(img, _gray(img), float(saturation_factor)) if is_color(img) else img


def adjust_hue(img: Picture, hue_factor: float) -> Picture:
    """Move each colour round the colour wheel, by up to half a turn either way."""
    if not -0.5 <= hue_factor <= 0.5:
        raise ValueError(f"hue_factor is a part of a turn, from -0.5 to 0.5, not {hue_factor}")
    if not is_color(img):
        return img
    if isinstance(img, Tensor):
        hue, saturation, value = _to_hsv(convert_image_dtype(img))
        return convert_image_dtype(_from_hsv((hue + hue_factor) % 1, saturation, value), img.dtype)
    hues, *others = img.convert("HSV").split()
    turned = np.asarray(hues) + np.uint8(int(hue_factor * 255) % 256)  # bytes wrap round, as hues do
    return Image.merge("HSV", (Image.fromarray(turned), *others)).convert(img.mode)


def is_color(img: Picture) -> bool:
    channels = get_image_num_channels(img)
    if not isinstance(img, Tensor):
        return img.mode not in ("1", "L", "I", "F")
    if channels not in (1, 3):
        raise TypeError(f"this takes the shape [..., C, H, W] with 1 or 3 channels, not {list(img.shape)}")
    return channels == 3


def check_factor(img: Picture, quality: str, factor: float) -> None:
    is_color(img)
    if factor < 0:
        raise ValueError(f"{quality}_factor cannot be negative, as {factor} is")


def mean_level(gray: Tensor) -> Tensor:
    return (gray if gray.is_floating_point() else gray.float()).mean((-3, -2, -1), keepdim=True)


def clipped(levels: Tensor, original: Tensor) -> Tensor:
    return levels.clamp(0, white(original.dtype)).to(original.dtype)


def _gray(img: Tensor) -> Tensor:
    """The eye is most sensitive to green."""
    red, green, blue = img.split(1, -3)
    return (0.2989 * red + 0.587 * green + 0.114 * blue).to(img.dtype)


def _blend(img: Tensor, dull: Tensor, factor: float) -> Tensor:
    return clipped(factor * img + (1 - factor) * dull, img)


def _to_hsv(img: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    red, green, blue = img.unbind(-3)
    value = img.amax(-3)
    chroma = value - img.amin(-3)
    is_gray = chroma == 0  # it has no hue, and must not divide by zero
    r, g, b = ((value - channel) / chroma.masked_fill(is_gray, 1) for channel in (red, green, blue))
    sixths = minitorch.where(value == red, b - g, minitorch.where(value == green, 2 + r - b, 4 + g - r))
    return (sixths / 6 + 1) % 1, chroma / value.masked_fill(is_gray, 1), value


def _from_hsv(hue: Tensor, saturation: Tensor, value: Tensor) -> Tensor:
    """Round the wheel, each channel is full for two sixths, falls for one, is low for two, and rises."""
    places = [(hue * 6 + start) % 6 for start in (5, 3, 1)]
    dips = [minitorch.minimum(place, 4 - place).clamp(0, 1) for place in places]
    return minitorch.stack([value * (1 - saturation * dip) for dip in dips], -3)
