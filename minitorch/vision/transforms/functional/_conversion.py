"""Between PIL images and arrays, which are [H, W, C], and tensors, which are [C, H, W]."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

import minitorch
from minitorch._dtype import DType
from minitorch._graph import Array
from minitorch._tensor import Tensor
from minitorch.vision._pillow import Image, is_pil

PerChannel: TypeAlias = float | Sequence[float] | Tensor

# Pillow's modes for a number of channels and a dtype. The first is the default.
_MODES = {
    (1, "uint8"): ("L",),
    (1, "int16"): ("I;16",),
    (1, "int32"): ("I",),
    (1, "float32"): ("F",),
    (2, "uint8"): ("LA",),
    (3, "uint8"): ("RGB", "YCbCr", "HSV"),
    (4, "uint8"): ("RGBA", "CMYK", "RGBX"),
}


def to_tensor(pic: Image.Image | Array) -> Tensor:
    """[H, W, C] -> [C, H, W]. Bytes become floats from 0 to 1; other numbers stay as they are."""
    if is_pil(pic):
        pixels = np.array(pic.convert("L") if pic.mode == "1" else pic)
        pixels = pixels.view(np.int16) if pic.mode == "I;16" else pixels
    elif isinstance(pic, np.ndarray):
        pixels = pic
    else:
        raise TypeError(f"ToTensor takes a PIL image or a numpy array, not a {type(pic).__name__}")
    planes = np.ascontiguousarray(channels_first(pixels))
    if planes.dtype == np.uint8:
        planes = planes.astype(minitorch.get_default_dtype()._numpy) / 255
    return minitorch.from_numpy(planes)


def pil_to_tensor(pic: Image.Image) -> Tensor:
    """[H, W, C] -> [C, H, W], with the image's own numbers."""
    if not is_pil(pic):
        raise TypeError(f"PILToTensor takes a PIL image, not a {type(pic).__name__}")
    pixels = np.array(pic.convert("L")) > 0 if pic.mode == "1" else np.array(pic)
    return minitorch.from_numpy(channels_first(pixels))


def channels_first(pixels: Array) -> Array:
    if pixels.ndim not in (2, 3):
        raise ValueError(f"an image array has the shape [H, W] or [H, W, C], not {list(pixels.shape)}")
    return pixels[None] if pixels.ndim == 2 else pixels.transpose(2, 0, 1)


def to_pil_image(pic: Tensor | Array, mode: str | None = None) -> Image.Image:
    """A tensor [C, H, W] or an array [H, W, C] as a PIL image. Floats run from 0 to 1, except in mode "F"."""
    if not isinstance(pic, Tensor | np.ndarray):
        raise TypeError(f"ToPILImage takes a tensor or a numpy array, not a {type(pic).__name__}")
    planes = pic.detach().cpu().numpy() if isinstance(pic, Tensor) else channels_first(pic)
    if planes.ndim == 2:
        planes = planes[None]
    if planes.ndim != 3 or len(planes) > 4:
        raise ValueError(
            f"ToPILImage takes one image of up to 4 channels, a tensor [C, H, W] or an array [H, W, C], "
            f"not the shape {list(pic.shape)}"
        )
    if planes.dtype.kind == "f" and mode != "F":
        planes = (planes * 255).astype(np.uint8)
    channels, height, width = planes.shape
    modes = _MODES.get((channels, planes.dtype.name))
    if modes is None:
        raise TypeError(f"Pillow has no mode for {channels} channels of {planes.dtype}: use uint8 or floats")
    if mode is not None and mode not in modes:
        raise ValueError(f"{channels} channels of {planes.dtype} suit {' or '.join(modes)}, not {mode=}")
    return Image.frombytes(mode or modes[0], (width, height), planes.transpose(1, 2, 0).tobytes())


def convert_image_dtype(image: Tensor, dtype: DType = minitorch.float32) -> Tensor:
    """Change the dtype, and scale the numbers so that white stays white."""
    if not isinstance(image, Tensor):
        raise TypeError(f"only a tensor has a dtype to convert, and this is a {type(image).__name__}")
    if dtype.is_floating_point:
        return image.to(dtype) if image.is_floating_point() else image.to(dtype) / white(image.dtype)
    if image.is_floating_point():
        if image.dtype is not minitorch.float16 and dtype.itemsize >= image.dtype.itemsize:
            raise RuntimeError(f"{image.dtype} has too few digits to be scaled to the range of {dtype}")
        return (image * (white(dtype) + 0.999)).to(dtype)  # each level gets an equal share of [0, 1]
    levels, new_levels = white(image.dtype) + 1, white(dtype) + 1
    if levels > new_levels:
        return (image // (levels // new_levels)).to(dtype)
    return image.to(dtype) * (new_levels // levels)


def white(dtype: DType) -> int:
    return 1 if dtype.is_floating_point or dtype is minitorch.bool else int(minitorch.iinfo(dtype).max)


def normalize(tensor: Tensor, mean: PerChannel, std: PerChannel, inplace: bool = False) -> Tensor:
    """(tensor - mean) / std, with one mean and one std for each channel, or one for all."""
    means, stds = statistics_for(tensor, mean, std)
    if tensor._array.shape[-3] == 1 < max(means._array.size, stds._array.size):
        raise RuntimeError(
            f"Normalize has more means or stds than the image {list(tensor.shape)} has channels. "
            "A grey image takes one of each, as in Normalize([0.5], [0.5])."
        )
    return tensor.sub_(means).div_(stds) if inplace else (tensor - means) / stds


def statistics_for(tensor: Tensor, mean: PerChannel, std: PerChannel) -> tuple[Tensor, Tensor]:
    """The mean and the std, shaped to broadcast over the image."""
    if not isinstance(tensor, Tensor) or not tensor.is_floating_point():
        kind = tensor.dtype if isinstance(tensor, Tensor) else type(tensor).__name__
        raise TypeError(f"Normalize takes a tensor of floats, not {kind}: put ToTensor() before it")
    if tensor.ndim < 3:
        raise ValueError(f"Normalize takes the shape [..., C, H, W], not {list(tensor.shape)}")
    means, stds = _per_channel(mean, tensor), _per_channel(std, tensor)
    if np.count_nonzero(stds._array) < stds._array.size:
        raise ValueError(f"Normalize would divide by zero: std is {std}")
    return means, stds


def _per_channel(values: PerChannel, image: Tensor) -> Tensor:
    if isinstance(values, Tensor):
        values = values.to(image)
        return values.view(-1, 1, 1) if values.ndim == 1 else values
    array = np.array(values, image._array.dtype)  # this runs for every sample, and numpy is quicker
    return Tensor._wrap(array[:, None, None] if array.ndim == 1 else array, image.device)
