"""Transforms that do the same every time. Each holds the options, and its function does the work."""

from __future__ import annotations

from minitorch._dtype import DType
from minitorch._graph import Array
from minitorch._tensor import Tensor
from minitorch.nn import Module
from minitorch.vision._pillow import Image
from minitorch.vision.transforms import functional as F
from minitorch.vision.transforms._options import listed
from minitorch.vision.transforms.functional._conversion import PerChannel
from minitorch.vision.transforms.functional._framing import margins
from minitorch.vision.transforms.functional._images import (
    Fill,
    Interpolation,
    InterpolationMode,
    Picture,
    Sizes,
    height_and_width,
    interpolation_mode,
)
from minitorch.vision.transforms.functional._resizing import checked_lengths


class ToTensor:
    """A PIL image or an array [H, W, C] of bytes -> a tensor [C, H, W] of floats from 0 to 1."""

    def __call__(self, pic: Image.Image | Array) -> Tensor:
        return F.to_tensor(pic)

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


class PILToTensor:
    """A PIL image -> a tensor [C, H, W] of the same numbers, usually bytes."""

    def __call__(self, pic: Image.Image) -> Tensor:
        return F.pil_to_tensor(pic)

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


class ToPILImage:
    """The way back from ToTensor."""

    def __init__(self, mode: str | None = None) -> None:
        self.mode = mode

    def __call__(self, pic: Tensor | Array) -> Image.Image:
        return F.to_pil_image(pic, self.mode)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({listed(self, 'mode') if self.mode else ''})"


class ConvertImageDtype(Module):
    """Another dtype, in which white is still white: 255 as a byte, and 1 as a float."""

    def __init__(self, dtype: DType) -> None:
        super().__init__()
        self.dtype = dtype

    def forward(self, image: Tensor) -> Tensor:
        return F.convert_image_dtype(image, self.dtype)


class Normalize(Module):
    """(image - mean) / std, channel by channel."""

    def __init__(self, mean: PerChannel, std: PerChannel, inplace: bool = False) -> None:
        super().__init__()
        self.mean = mean
        self.std = std
        self.inplace = inplace

    def forward(self, tensor: Tensor) -> Tensor:
        return F.normalize(tensor, self.mean, self.std, self.inplace)

    def extra_repr(self) -> str:
        return listed(self, "mean std")


class Resize(Module):
    """To (height, width). One number is the length of the shorter side, and keeps the proportions."""

    def __init__(
        self,
        size: Sizes,
        interpolation: Interpolation = InterpolationMode.BILINEAR,
        max_size: int | None = None,
        antialias: bool | None = True,
    ) -> None:
        super().__init__()
        checked_lengths(size)
        self.size = size
        self.interpolation = interpolation_mode(interpolation)
        self.max_size = max_size
        self.antialias = antialias

    def forward(self, img: Picture) -> Picture:
        return F.resize(img, self.size, self.interpolation, self.max_size, self.antialias)

    def extra_repr(self) -> str:
        return listed(self, "size interpolation max_size antialias")


class CenterCrop(Module):
    """The middle of the image. One that is too small gets a black border."""

    def __init__(self, size: Sizes) -> None:
        super().__init__()
        self.size = height_and_width(size)

    def forward(self, img: Picture) -> Picture:
        return F.center_crop(img, self.size)

    def extra_repr(self) -> str:
        return listed(self, "size")


class Pad(Module):
    """A border: one width for all sides, (left and right, top and bottom), or (left, top, right, bottom)."""

    def __init__(self, padding: Sizes, fill: Fill = 0, padding_mode: str = "constant") -> None:
        super().__init__()
        margins(padding, padding_mode)
        self.padding = padding
        self.fill = fill
        self.padding_mode = padding_mode

    def forward(self, img: Picture) -> Picture:
        return F.pad(img, self.padding, self.fill, self.padding_mode)

    def extra_repr(self) -> str:
        return listed(self, "padding fill padding_mode")


class Grayscale(Module):
    """The image in grey, as one channel or as three equal ones."""

    def __init__(self, num_output_channels: int = 1) -> None:
        super().__init__()
        self.num_output_channels = num_output_channels

    def forward(self, img: Picture) -> Picture:
        return F.rgb_to_grayscale(img, self.num_output_channels)

    def extra_repr(self) -> str:
        return listed(self, "num_output_channels")
