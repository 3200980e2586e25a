"""The base class: find the images in a sample, draw once, and treat them all alike."""

from __future__ import annotations

import enum
from collections.abc import Callable, Iterator
from typing import Any

from minitorch._tensor import Tensor
from minitorch.nn import Module
from minitorch.vision import tv_tensors
from minitorch.vision._pillow import is_pil
from minitorch.vision.transforms._options import check_probability, happens

Params = dict[str, Any]


class Transform(Module):
    """A subclass draws its random numbers in `make_params`, and changes one image in `transform`."""

    def make_params(self, flat_inputs: list[Any]) -> Params:
        return {}

    def transform(self, inpt: Any, params: Params) -> Any:
        raise NotImplementedError(f"{type(self).__name__} needs a `transform` method")

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        if kwargs or not inputs:
            raise TypeError(f"{type(self).__name__} takes the image, or the parts of a sample, by position")
        sample = inputs if len(inputs) > 1 else inputs[0]
        parts = list(_parts(sample))
        places = self._places_of_images(parts)
        params = self.make_params([parts[place] for place in places])
        for place in places:
            parts[place] = self._keeping_mark(parts[place], self.transform(parts[place], params))
        return _rebuilt(sample, iter(parts))

    def _takes(self, part: object) -> bool:
        return isinstance(part, Tensor) or is_pil(part)

    def _places_of_images(self, parts: list[Any]) -> list[int]:
        """A plain tensor could be a label. Only the first counts as an image, and only if nothing else is."""
        plain = [place for place, part in enumerate(parts) if _is_plain_tensor(part)]
        has_image = any(isinstance(part, tv_tensors.Image) or is_pil(part) for part in parts)
        labels = plain if has_image else plain[1:]
        return [place for place, part in enumerate(parts) if place not in labels and self._takes(part)]

    def _keeping_mark(self, image: object, result: Any) -> Any:
        is_lost = isinstance(image, tv_tensors.Image) and _is_plain_tensor(result) and result.ndim > 2
        return tv_tensors.Image(result) if is_lost and not result.requires_grad else result

    def _options(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name[0] != "_" and name != "training"}

    def extra_repr(self) -> str:
        shown = (bool, int, float, str, tuple, list, enum.Enum)
        return ", ".join(f"{k}={v}" for k, v in self._options().items() if isinstance(v, shown))


class Sometimes(Transform):
    """A transform that happens with probability `p`."""

    p: float

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        check_probability(self.p)
        if happens(self.p) or kwargs or not inputs:
            return super().forward(*inputs, **kwargs)
        return inputs if len(inputs) > 1 else inputs[0]


def in_turn(transforms: list[Callable[..., Any]], inputs: tuple[Any, ...]) -> Any:
    """Each transform is called as the container was: with one argument, or with several."""
    for transform in transforms:
        inputs = transform(*inputs) if len(inputs) > 1 else (transform(*inputs),)
    return inputs if len(inputs) > 1 else inputs[0]


def _is_plain_tensor(part: object) -> bool:
    return isinstance(part, Tensor) and not isinstance(part, tv_tensors.Image)


def _parts(sample: Any) -> Iterator[Any]:
    if isinstance(sample, dict | list | tuple):
        for item in sample.values() if isinstance(sample, dict) else sample:
            yield from _parts(item)
    else:
        yield sample


def _rebuilt(sample: Any, parts: Iterator[Any]) -> Any:
    if isinstance(sample, dict):
        rebuilt = sample.copy()
        rebuilt.update({key: _rebuilt(item, parts) for key, item in sample.items()})
        return rebuilt
    if isinstance(sample, list | tuple):
        items = [_rebuilt(item, parts) for item in sample]
        return type(sample)(*items) if hasattr(sample, "_fields") else type(sample)(items)
    return next(parts)
