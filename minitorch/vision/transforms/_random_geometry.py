"""Augmentation that moves pixels. It draws anew at each call, in `eval()` too."""

from __future__ import annotations

from collections.abc import Sequence

from minitorch.nn import Module
from minitorch.vision.transforms import functional as F
from minitorch.vision.transforms._options import (
    Range,
    angles,
    box_sides,
    check_length,
    happens,
    listed,
    uniform,
    up_to,
)
from minitorch.vision.transforms.functional._images import (
    Fill,
    Interpolation,
    InterpolationMode,
    Picture,
    Sizes,
    height_and_width,
    interpolation_mode,
)

Box = tuple[int, int, int, int]  # top, left, height, width


class RandomHorizontalFlip(Module):
    """With probability `p`, swap left and right."""

    def __init__(self, p: float = 0.5) -> None:
        super().__init__()
        self.p = p

    def forward(self, img: Picture) -> Picture:
        return F.hflip(img) if happens(self.p) else img

    def extra_repr(self) -> str:
        return listed(self, "p")


class RandomVerticalFlip(Module):
    """With probability `p`, swap top and bottom."""

    def __init__(self, p: float = 0.5) -> None:
        super().__init__()
        self.p = p

    def forward(self, img: Picture) -> Picture:
        return F.vflip(img) if happens(self.p) else img

    def extra_repr(self) -> str:
        return listed(self, "p")


class RandomCrop(Module):
    """A box of the given size from anywhere in the image, after `padding` has given it room to move."""

    def __init__(
        self,
        size: Sizes,
        padding: Sizes | None = None,
        pad_if_needed: bool = False,
        fill: Fill = 0,
        padding_mode: str = "constant",
    ) -> None:
        super().__init__()
        self.size = height_and_width(size)
        self.padding = padding
        self.pad_if_needed = pad_if_needed
        self.fill = fill
        self.padding_mode = padding_mode

    @staticmethod
    def get_params(img: Picture, output_size: Sequence[int]) -> Box:
        spare_rows, spare_columns = room_to_move(F.get_dimensions(img)[1:], output_size)
        height, width = output_size[0], output_size[1]
        if spare_rows == 0 and spare_columns == 0:  # nothing is drawn
            return 0, 0, height, width
        return up_to(spare_rows), up_to(spare_columns), height, width

    def forward(self, img: Picture) -> Picture:
        if self.padding is not None:
            img = F.pad(img, self.padding, self.fill, self.padding_mode)
        if self.pad_if_needed:
            _, height, width = F.get_dimensions(img)
            lacking = max(self.size[1] - width, 0), max(self.size[0] - height, 0)
            if any(lacking):
                img = F.pad(img, lacking, self.fill, self.padding_mode)
        top, left, height, width = self.get_params(img, self.size)
        return F.crop(img, top, left, height, width)

    def extra_repr(self) -> str:
        return listed(self, "size padding")


def room_to_move(image: Sequence[int], box: Sequence[int]) -> tuple[int, int]:
    if box[0] > image[0] or box[1] > image[1]:
        raise ValueError(
            f"a crop of {tuple(box)} does not fit in an image of {tuple(image)}: try pad_if_needed=True"
        )
    return image[0] - box[0], image[1] - box[1]


class RandomResizedCrop(Module):
    """A random box, resized to `size`. `scale` is its share of the area, and `ratio` its width / height."""

    def __init__(
        self,
        size: Sizes,
        scale: Range = (0.08, 1.0),
        ratio: Range = (3 / 4, 4 / 3),
        interpolation: Interpolation = InterpolationMode.BILINEAR,
        antialias: bool | None = True,
    ) -> None:
        super().__init__()
        check_length("scale", scale)
        check_length("ratio", ratio)
        self.size = height_and_width(size)
        self.scale = scale
        self.ratio = ratio
        self.interpolation = interpolation_mode(interpolation)
        self.antialias = antialias

    @staticmethod
    def get_params(img: Picture, scale: Range, ratio: Range) -> Box:
        _, rows, columns = F.get_dimensions(img)
        for _ in range(10):
            width, height = box_sides(rows * columns, scale, ratio)
            if 0 < height <= rows and 0 < width <= columns:
                return up_to(rows - height), up_to(columns - width), height, width
        # None of ten fitted, so take the largest box in the middle whose ratio is allowed.
        height, width = min(rows, round(columns / min(ratio))), min(columns, round(rows * max(ratio)))
        return (rows - height) // 2, (columns - width) // 2, height, width

    def forward(self, img: Picture) -> Picture:
        box = self.get_params(img, self.scale, self.ratio)
        return F.resized_crop(img, *box, self.size, self.interpolation, self.antialias)

    def extra_repr(self) -> str:
        scale, ratio = (tuple(round(end, 4) for end in ends) for ends in (self.scale, self.ratio))
        return f"size={self.size}, {scale=}, {ratio=}, {listed(self, 'interpolation antialias')}"


class RandomRotation(Module):
    """Turn by an angle from the range `degrees`. One number stands for that much either way."""

    def __init__(
        self,
        degrees: float | Range,
        interpolation: Interpolation = InterpolationMode.NEAREST,
        expand: bool = False,
        center: Sequence[float] | None = None,
        fill: Fill = 0,
    ) -> None:
        super().__init__()
        if center is not None:
            check_length("center", center)
        self.degrees = angles("degrees", degrees)
        self.interpolation = interpolation_mode(interpolation)
        self.expand = expand
        self.fill = fill
        self.center = center

    @staticmethod
    def get_params(degrees: Range) -> float:
        return uniform(*degrees)

    def forward(self, img: Picture) -> Picture:
        angle = self.get_params(self.degrees)
        return F.rotate(img, angle, self.interpolation, self.expand, self.center, self.fill or 0)

    def extra_repr(self) -> str:
        return listed(self, f"degrees interpolation expand {'center' if self.center else ''} fill")


class RandomAffine(Module):
    """Turn, shift, scale and shear. `translate` is the largest shift, as parts of (width, height)."""

    def __init__(
        self,
        degrees: float | Range,
        translate: Sequence[float] | None = None,
        scale: Range | None = None,
        shear: float | Range | None = None,
        interpolation: Interpolation = InterpolationMode.NEAREST,
        fill: Fill = 0,
        center: Sequence[float] | None = None,
    ) -> None:
        super().__init__()
        for name, pair in (("translate", translate), ("scale", scale), ("center", center)):
            if pair is not None:
                check_length(name, pair)
        if translate and not 0 <= min(translate) <= max(translate) <= 1:
            raise ValueError(f"translate holds parts of the width and height, from 0 to 1, not {translate}")
        if scale and min(scale) <= 0:
            raise ValueError(f"scale must be above zero, not {scale}")
        self.degrees = angles("degrees", degrees)
        self.translate = translate
        self.scale = scale
        self.shear = None if shear is None else angles("shear", shear, (2, 4))
        self.interpolation = interpolation_mode(interpolation)
        self.fill = fill
        self.center = center

    @staticmethod
    def get_params(
        degrees: Range,
        translate: Sequence[float] | None,
        scale_ranges: Range | None,
        shears: Range | None,
        img_size: Sequence[int],
    ) -> tuple[float, tuple[int, int], float, tuple[float, float]]:
        angle, shift = uniform(*degrees), (0, 0)
        if translate:
            across, down = translate[0] * img_size[0], translate[1] * img_size[1]
            shift = round(uniform(-across, across)), round(uniform(-down, down))
        scale = uniform(*scale_ranges) if scale_ranges else 1.0
        shear_x = uniform(*shears[:2]) if shears else 0.0
        shear_y = uniform(*shears[2:]) if shears and len(shears) == 4 else 0.0
        return angle, shift, scale, (shear_x, shear_y)

    def forward(self, img: Picture) -> Picture:
        size = F.get_image_size(img)
        angle, shift, scale, shear = self.get_params(
            self.degrees, self.translate, self.scale, self.shear, size
        )
        return F.affine(img, angle, shift, scale, shear, self.interpolation, self.fill or 0, self.center)

    def extra_repr(self) -> str:
        names = ("degrees", "translate", "scale", "shear", "interpolation", "fill", "center")
        defaults = (None, 0, InterpolationMode.NEAREST)
        return listed(self, " ".join(name for name in names if getattr(self, name) not in defaults))
