"""Looking at a batch: its images side by side, as one tensor or as a file."""

import math
import os
from typing import IO, TYPE_CHECKING, Any

import minitorch
from minitorch._tensor import Tensor
from minitorch.vision._pillow import Image
from minitorch.vision._uncovered import vision_hooks

__all__ = ["make_grid", "save_image"]


def make_grid(
    tensor: Tensor | list[Tensor],
    nrow: int = 8,
    padding: int = 2,
    normalize: bool = False,
    value_range: tuple[float, float] | None = None,
    scale_each: bool = False,
    pad_value: float = 0.0,
) -> Tensor:
    """[N, C, H, W] -> one image with `nrow` of them in each row. Grey images get three channels.

    `normalize` stretches `value_range`, by default that of the numbers, to [0, 1].
    """
    with minitorch.no_grad():
        images = _as_batch(tensor)
        if normalize and scale_each:
            images = minitorch.stack([_stretched(image, value_range) for image in images])
        elif normalize:
            images = _stretched(images, value_range)
        count, channels, height, width = images.shape
        if count == 1:
            return images[0]

        columns = min(nrow, count)
        rows = math.ceil(count / columns)
        down, across = height + padding, width + padding  # from one image to the next
        grid = images.new_full((channels, rows * down + padding, columns * across + padding), pad_value)
        for index, image in enumerate(images):
            row, column = divmod(index, columns)
            top, left = padding + row * down, padding + column * across
            grid[:, top : top + height, left : left + width] = image
        return grid


def save_image(
    tensor: Tensor | list[Tensor],
    fp: str | os.PathLike[str] | IO[bytes],
    format: str | None = None,
    **kwargs: Any,
) -> None:
    """Write `make_grid(tensor, **kwargs)` to a file, with 0 as black and 1 as white."""
    grid = make_grid(tensor, **kwargs)
    if not grid.is_floating_point():
        raise RuntimeError(f"save_image takes floats from 0 to 1, not {grid.dtype}: divide bytes by 255")
    levels = grid.mul(255).add(0.5).clamp(0, 255).to("cpu", minitorch.uint8)
    Image.fromarray(levels.permute(1, 2, 0).numpy()).save(fp, format=format)


def _as_batch(given: Tensor | list[Tensor]) -> Tensor:
    images = minitorch.stack(given) if isinstance(given, list) else given
    if not isinstance(images, Tensor):
        raise TypeError(f"a grid is made of a tensor or a list of tensors, not of a {type(given).__name__}")
    if not 2 <= images.ndim <= 4 or 0 in images.shape:
        raise ValueError(f"a grid is made of images of shape [N, C, H, W], not of {list(images.shape)}")
    while images.ndim < 4:
        images = images[None]
    return images.repeat(1, 3, 1, 1) if images.shape[1] == 1 else images


def _stretched(images: Tensor, value_range: tuple[float, float] | None) -> Tensor:
    if not isinstance(value_range, tuple | None):
        raise TypeError(f"value_range is a tuple (lowest, highest), not {value_range!r}")
    low, high = value_range or (float(images.amin()), float(images.amax()))
    return images.clamp(low, high).sub_(low).div_(max(high - low, 1e-5))


if not TYPE_CHECKING:
    __getattr__, __dir__ = vision_hooks(
        globals(), "draw_bounding_boxes draw_keypoints draw_segmentation_masks flow_to_image"
    )
