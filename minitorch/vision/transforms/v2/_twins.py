"""Transforms that have an older twin, from which they take their constructor and their `get_params`."""

from __future__ import annotations

from typing import Any

from minitorch.vision.transforms import transforms as v1
from minitorch.vision.transforms._options import up_to
from minitorch.vision.transforms._random_geometry import room_to_move
from minitorch.vision.transforms.functional._framing import margins
from minitorch.vision.transforms.functional._images import Interpolation, InterpolationMode, Picture, Sizes
from minitorch.vision.transforms.functional._resizing import checked_lengths
from minitorch.vision.transforms.v2 import functional as F
from minitorch.vision.transforms.v2._transform import Params, Sometimes, Transform


class Normalize(Transform, v1.Normalize):
    def transform(self, inpt: Any, params: Params) -> Picture:
        return F.normalize(inpt, self.mean, self.std, self.inplace)

    def _options(self) -> dict[str, Any]:
        return {k: list(v) if isinstance(v, tuple) else v for k, v in super()._options().items()}


class Resize(Transform):
    """As the older Resize. With `size=None`, `max_size` is the length of the longer side."""

    def __init__(
        self,
        size: Sizes | None,
        interpolation: Interpolation = InterpolationMode.BILINEAR,
        max_size: int | None = None,
        antialias: bool | None = True,
    ) -> None:
        super().__init__()
        self.size = None if size is None and max_size else checked_lengths(size)
        self.interpolation = interpolation
        self.max_size = max_size
        self.antialias = antialias

    def transform(self, inpt: Picture, params: Params) -> Picture:
        return F.resize(inpt, self.size, self.interpolation, self.max_size, self.antialias)


class CenterCrop(Transform, v1.CenterCrop):
    def transform(self, inpt: Picture, params: Params) -> Picture:
        return F.center_crop(inpt, self.size)


class Pad(Transform, v1.Pad):
    def transform(self, inpt: Picture, params: Params) -> Picture:
        return F.pad(inpt, self.padding, self.fill, self.padding_mode)

    def _options(self) -> dict[str, Any]:
        options = super()._options()
        if type(self.padding) is tuple:
            options["padding"] = list(self.padding)
        return options


class Grayscale(Transform, v1.Grayscale):
    def transform(self, inpt: Picture, params: Params) -> Picture:
        return F.rgb_to_grayscale(inpt, self.num_output_channels)


class RandomHorizontalFlip(Sometimes, v1.RandomHorizontalFlip):
    def transform(self, inpt: Picture, params: Params) -> Picture:
        return F.horizontal_flip(inpt)


class RandomVerticalFlip(Sometimes, v1.RandomVerticalFlip):
    def transform(self, inpt: Picture, params: Params) -> Picture:
        return F.vertical_flip(inpt)


class RandomCrop(Transform, v1.RandomCrop):
    def make_params(self, flat_inputs: list[Any]) -> Params:
        """Unlike its twin, this pads only once, and draws nothing for a direction with no room to move."""
        height, width = F.get_size(_common(flat_inputs))
        left, top, right, bottom = margins(self.padding or 0, self.padding_mode)
        if self.pad_if_needed:
            rows = max(self.size[0] - (top + height + bottom), 0)
            columns = max(self.size[1] - (left + width + right), 0)
            left, top, right, bottom = left + columns, top + rows, right + columns, bottom + rows
        room = room_to_move((top + height + bottom, left + width + right), self.size)
        corner = [up_to(spare) if spare else 0 for spare in room]
        return {"padding": (left, top, right, bottom), "corner": corner}

    def transform(self, inpt: Picture, params: Params) -> Picture:
        if any(params["padding"]):
            inpt = F.pad(inpt, params["padding"], self.fill, self.padding_mode)
        top, left = params["corner"]
        return F.crop(inpt, top, left, *self.size)

    def _options(self) -> dict[str, Any]:
        left, top, right, bottom = margins(self.padding or 0, self.padding_mode)
        return super()._options() | {"padding": [left, right, top, bottom] if self.padding else None}


class RandomResizedCrop(Transform, v1.RandomResizedCrop):
    def make_params(self, flat_inputs: list[Any]) -> Params:
        return {"box": self.get_params(_common(flat_inputs), self.scale, self.ratio)}

    def transform(self, inpt: Picture, params: Params) -> Picture:
        return F.resize(F.crop(inpt, *params["box"]), self.size, self.interpolation, None, self.antialias)


class RandomRotation(Transform, v1.RandomRotation):
    def make_params(self, flat_inputs: list[Any]) -> Params:
        return {"angle": self.get_params(self.degrees)}

    def transform(self, inpt: Picture, params: Params) -> Picture:
        return F.rotate(inpt, params["angle"], self.interpolation, self.expand, self.center, self.fill)


class RandomAffine(Transform, v1.RandomAffine):
    def make_params(self, flat_inputs: list[Any]) -> Params:
        size = F.get_image_size(_common(flat_inputs))
        angle, shift, scale, shear = self.get_params(
            self.degrees, self.translate, self.scale, self.shear, size
        )
        return {"angle": angle, "translate": shift, "scale": scale, "shear": shear}

    def transform(self, inpt: Picture, params: Params) -> Picture:
        return F.affine(inpt, **params, interpolation=self.interpolation, fill=self.fill, center=self.center)


class RandomGrayscale(Sometimes, v1.RandomGrayscale):
    def transform(self, inpt: Picture, params: Params) -> Picture:
        return F.rgb_to_grayscale(inpt, F.get_num_channels(inpt))


class ColorJitter(Transform, v1.ColorJitter):
    def make_params(self, flat_inputs: list[Any]) -> Params:
        order, *factors = self.get_params(self.brightness, self.contrast, self.saturation, self.hue)
        return {"steps": [(index, factors[index]) for index in order.tolist() if factors[index] is not None]}

    def transform(self, inpt: Picture, params: Params) -> Picture:
        adjustments = (F.adjust_brightness, F.adjust_contrast, F.adjust_saturation, F.adjust_hue)
        for index, factor in params["steps"]:
            inpt = adjustments[index](inpt, factor)
        return inpt


class RandomErasing(Sometimes, v1.RandomErasing):
    def make_params(self, flat_inputs: list[Any]) -> Params:
        image = _common(flat_inputs)
        top, left, height, width, patch = self.get_params(image, self.scale, self.ratio, self._levels())
        if patch is image:  # no box fitted
            return {}
        return {"i": top, "j": left, "h": height, "w": width, "v": patch}

    def transform(self, inpt: Picture, params: Params) -> Picture:
        return F.erase(inpt, **params, inplace=self.inplace) if params else inpt

    def _options(self) -> dict[str, Any]:
        return super()._options() | {"value": self._levels()}


def _common(images: list[Picture]) -> Picture:
    """One image that stands for all. They share what is drawn, so they must have the same size."""
    if not images:
        raise TypeError("this sample holds no PIL image and no tensor: put ToImage() first")
    sizes = sorted({tuple(F.get_size(image)) for image in images})
    if len(sizes) > 1:
        raise ValueError(f"the images of one sample must have the same size, but these have {sizes}")
    return images[0]
