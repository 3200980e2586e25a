"""What the transforms do, without their randomness. An image is a PIL image or a tensor [..., C, H, W]."""

from typing import TYPE_CHECKING

from minitorch.vision._uncovered import vision_hooks
from minitorch.vision.transforms.functional._color import (
    adjust_brightness,
    adjust_contrast,
    adjust_hue,
    adjust_saturation,
    rgb_to_grayscale,
    to_grayscale,
)
from minitorch.vision.transforms.functional._conversion import (
    convert_image_dtype,
    normalize,
    pil_to_tensor,
    to_pil_image,
    to_tensor,
)
from minitorch.vision.transforms.functional._framing import center_crop, crop, erase, hflip, pad, vflip
from minitorch.vision.transforms.functional._images import (
    InterpolationMode,
    get_dimensions,
    get_image_num_channels,
    get_image_size,
)
from minitorch.vision.transforms.functional._resizing import resize, resized_crop
from minitorch.vision.transforms.functional._warping import affine, rotate

__all__ = [
    "InterpolationMode", "adjust_brightness", "adjust_contrast", "adjust_hue", "adjust_saturation", "affine",
    "center_crop", "convert_image_dtype", "crop", "erase", "get_dimensions", "get_image_num_channels",
    "get_image_size", "hflip", "normalize", "pad", "pil_to_tensor", "resize", "resized_crop",
    "rgb_to_grayscale", "rotate", "to_grayscale", "to_pil_image", "to_tensor", "vflip",
]  # fmt: skip

_UNCOVERED = """adjust_gamma adjust_sharpness autocontrast elastic_transform equalize five_crop gaussian_blur
    invert perspective posterize solarize ten_crop"""

if not TYPE_CHECKING:
    __getattr__, __dir__ = vision_hooks(globals(), _UNCOVERED)
