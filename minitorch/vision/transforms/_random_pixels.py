"""Augmentation that changes pixels where they are."""

from __future__ import annotations

import math
from collections.abc import Sequence
from numbers import Real
from typing import Any

import minitorch
from minitorch._tensor import Tensor
from minitorch.nn import Module
from minitorch.vision.transforms import functional as F
from minitorch.vision.transforms._options import (
    Range,
    box_sides,
    check_length,
    check_probability,
    happens,
    listed,
    uniform,
    up_to,
)
from minitorch.vision.transforms.functional._images import Picture


class RandomGrayscale(Module):
    """With probability `p`, the image in grey. It keeps its number of channels."""

    def __init__(self, p: float = 0.1) -> None:
        super().__init__()
        self.p = p

    def forward(self, img: Picture) -> Picture:
        channels = F.get_image_num_channels(img)
        return F.rgb_to_grayscale(img, channels) if happens(self.p) else img

    def extra_repr(self) -> str:
        return listed(self, "p")


class ColorJitter(Module):
    """Change four qualities in a random order. Each takes a range, or how far to stray from no change."""

    def __init__(
        self,
        brightness: float | Range | None = 0,
        contrast: float | Range | None = 0,
        saturation: float | Range | None = 0,
        hue: float | Range | None = 0,
    ) -> None:
        super().__init__()
        self.brightness = _factors("brightness", brightness)
        self.contrast = _factors("contrast", contrast)
        self.saturation = _factors("saturation", saturation)
        self.hue = _factors("hue", hue)

    @staticmethod
    def get_params(
        brightness: Range | None, contrast: Range | None, saturation: Range | None, hue: Range | None
    ) -> tuple[Any, ...]:
        """The order, and then the four factors."""
        ranges = (brightness, contrast, saturation, hue)
        return minitorch.randperm(4), *(None if ends is None else uniform(*ends) for ends in ranges)

    def forward(self, img: Picture) -> Picture:
        order, *factors = self.get_params(self.brightness, self.contrast, self.saturation, self.hue)
        adjustments = (F.adjust_brightness, F.adjust_contrast, F.adjust_saturation, F.adjust_hue)
        for index in order.tolist():
            if factors[index] is not None:
                img = adjustments[index](img, factors[index])
        return img

    def extra_repr(self) -> str:
        return listed(self, "brightness contrast saturation hue")


def _factors(name: str, given: Any) -> tuple[float, float] | None:
    """The range to draw from, or None if it would change nothing."""
    neutral, lowest, highest = (0, -0.5, 0.5) if name == "hue" else (1, 0, math.inf)
    if given is None:
        return None
    if isinstance(given, Real):
        low, high = neutral - float(given), neutral + float(given)
        low = low if name == "hue" else max(low, 0.0)
    else:
        check_length(name, given)
        low, high = map(float, given)
    if not lowest <= low <= high <= highest:
        raise ValueError(f"{name}={given} must give a rising range between {lowest} and {highest}")
    return None if low == high == neutral else (low, high)


class RandomErasing(Module):
    """With probability `p`, cover a random box of a tensor with `value`, or with noise for "random"."""

    def __init__(
        self,
        p: float = 0.5,
        scale: Range = (0.02, 0.33),
        ratio: Range = (0.3, 3.3),
        value: float | Sequence[float] | str = 0,
        inplace: bool = False,
    ) -> None:
        super().__init__()
        check_probability(p)
        check_length("scale", scale)
        check_length("ratio", ratio)
        if scale[0] < 0 or scale[1] > 1:
            raise ValueError(f"scale holds parts of the image's area, from 0 to 1, not {scale}")
        if isinstance(value, str) and value != "random":
            raise ValueError(f"value is a number, one for each channel, or 'random', not {value!r}")
        self.p = p
        self.scale = scale
        self.ratio = ratio
        self.value = value
        self.inplace = inplace

    @staticmethod
    def get_params(
        img: Picture, scale: Range, ratio: Range, value: Sequence[float] | None = None
    ) -> tuple[int, int, int, int, Any]:
        """The box, and what to put there. If none of ten fits, that is the whole image, as it is."""
        channels, rows, columns = F.get_dimensions(img)
        if value is not None and len(value) not in (1, channels):
            raise ValueError(f"value has {len(value)} numbers, but the image has {channels} channels")
        for _ in range(10):
            height, width = box_sides(rows * columns, scale, ratio)
            if height < rows and width < columns:
                if value is None:
                    patch = minitorch.randn(channels, height, width, dtype=minitorch.float32)
                else:
                    patch = minitorch.tensor(value).view(-1, 1, 1)
                return up_to(rows - height), up_to(columns - width), height, width, patch
        return 0, 0, rows, columns, img

    def forward(self, img: Tensor) -> Tensor:
        if not happens(self.p):
            return img
        top, left, height, width, patch = self.get_params(img, self.scale, self.ratio, self._levels())
        return F.erase(img, top, left, height, width, patch, self.inplace)

    def _levels(self) -> list[float] | None:
        if isinstance(self.value, str):
            return None
        return [float(level) for level in (self.value if isinstance(self.value, Sequence) else [self.value])]

    def extra_repr(self) -> str:
        return listed(self, "p scale ratio value inplace")
