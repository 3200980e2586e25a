"""Rotation and other affine maps. They run backwards: each new pixel asks where in the image it came from."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

import minitorch
from minitorch._graph import Array
from minitorch._tensor import Tensor
from minitorch.nn import functional as F
from minitorch.vision._pillow import Image
from minitorch.vision.transforms.functional._images import (
    Fill,
    Interpolation,
    InterpolationMode,
    Picture,
    as_float_batch,
    fill_per_channel,
    get_image_size,
    interpolation_mode,
    pillow_color,
    pillow_filter,
    restored,
)

Point = Sequence[float]  # (x, y)
Matrix = list[list[float]]  # 2 by 3: it multiplies (x, y, 1)


def rotate(
    img: Picture,
    angle: float,
    interpolation: Interpolation = InterpolationMode.NEAREST,
    expand: bool = False,
    center: Point | None = None,
    fill: Fill = None,
) -> Picture:
    """Turn anticlockwise by `angle` degrees. `expand` makes room for the corners."""
    size = get_image_size(img)
    if not isinstance(img, Tensor):
        pivot = None if center is None else (center[0], center[1])
        return img.rotate(angle, pillow_filter(interpolation), expand, pivot, None, pillow_color(fill, img))
    matrix = _way_back(_from_middle(center, size), -angle, (0, 0), 1, (0, 0))
    return _warp(img, matrix, _expanded(matrix, size) if expand else size, interpolation, fill)


def affine(
    img: Picture,
    angle: float,
    translate: Point,
    scale: float,
    shear: float | Sequence[float],
    interpolation: Interpolation = InterpolationMode.NEAREST,
    fill: Fill = None,
    center: Point | None = None,
) -> Picture:
    """Shear, scale and turn clockwise around `center`, and then shift. Angles are in degrees."""
    width, height = size = get_image_size(img)
    shears = shear if isinstance(shear, Sequence) else (shear, 0)
    if len(translate) != 2 or len(shears) not in (1, 2):
        raise ValueError(f"translate and shear each have an x and a y, unlike {translate} and {shear}")
    if scale <= 0:
        raise ValueError(f"scale must be above zero, not {scale}")
    if isinstance(img, Tensor):
        matrix = _way_back(_from_middle(center, size), angle, translate, scale, shears)
        return _warp(img, matrix, size, interpolation, fill)
    pivot = (width / 2, height / 2) if center is None else center
    for_x, for_y = _way_back(pivot, angle, translate, scale, shears)
    resample, color = pillow_filter(interpolation), pillow_color(fill, img)
    return img.transform(img.size, Image.Transform.AFFINE, for_x + for_y, resample, fillcolor=color)


def _from_middle(center: Point | None, size: Sequence[int]) -> Point:
    return (0, 0) if center is None else (center[0] - size[0] / 2, center[1] - size[1] / 2)


def _way_back(pivot: Point, angle: float, shift: Point, scale: float, shears: Sequence[float]) -> Matrix:
    """The inverse map. Turning and shearing keep areas, so their matrix inverts without a division."""
    turn, shear_x, shear_y = math.radians(angle), math.radians(shears[0]), math.radians(shears[-1])
    cos, sin, slant = math.cos(turn - shear_y), math.sin(turn - shear_y), math.cos(shear_y)

    # How much of the old x and of the old y comes from each of the new x and the new y.
    x_by_x = (math.cos(turn) - sin * math.tan(shear_x) / slant) / scale
    x_by_y = (math.sin(turn) + cos * math.tan(shear_x) / slant) / scale
    y_by_x = -sin / slant / scale
    y_by_y = cos / slant / scale

    # The last column undoes the shift, and keeps the pivot in its place.
    x, y = -pivot[0] - shift[0], -pivot[1] - shift[1]
    return [
        [x_by_x, x_by_y, x_by_x * x + x_by_y * y + pivot[0]],
        [y_by_x, y_by_y, y_by_x * x + y_by_y * y + pivot[1]],
    ]


def _expanded(matrix: Matrix, size: Sequence[int]) -> list[int]:
    """The [width, height] that holds all four corners."""
    half = np.array(size, np.float32) / 2
    corners = np.array([(x * half[0], y * half[1], 1) for x in (-1, 1) for y in (-1, 1)], np.float32)
    moved = corners @ np.array(matrix, np.float32).T + half
    moved = np.trunc(moved / 1e-4) * 1e-4  # or a rounding error could add a row
    return [int(length) for length in np.ceil(moved.max(0)) - np.floor(moved.min(0))]


def _warp(
    img: Tensor, matrix: Matrix, size: Sequence[int], interpolation: Interpolation, fill: Fill
) -> Tensor:
    mode = interpolation_mode(interpolation).value
    if mode not in ("nearest", "bilinear"):
        raise ValueError(f"a tensor is turned by nearest or bilinear interpolation, not by {mode}")
    batch = as_float_batch(img)
    real = batch._array.dtype

    # Pixels are counted from the middle. grid_sample wants the image's edges at -1 and 1.
    x, y = np.meshgrid(*(np.arange(length) - (length - 1) / 2 for length in size))
    places = np.stack([x, y, np.ones_like(x)], -1).astype(real)
    scaled = np.array(matrix, real).T / (np.array(get_image_size(img), real) / 2)
    grid = places @ scaled
    colors = batch.new_tensor(fill_per_channel(fill, batch.shape[1])).view(-1, 1, 1)
    if mode == "nearest":
        return restored(_nearest(batch, grid, colors), img)
    grids = Tensor._wrap(grid, img.device).expand(len(batch), -1, -1, -1)
    warped = F.grid_sample(batch, grids, align_corners=False)
    if fill is not None:  # even if it is black, this dims the edge once more
        covered = F.grid_sample(minitorch.ones_like(batch[:, :1]), grids, align_corners=False)
        warped = warped * covered + (1 - covered) * colors
    return restored(warped, img)


def _nearest(batch: Tensor, grid: Array, colors: Tensor) -> Tensor:
    """What grid_sample would give. Looking the pixels up is several times as quick."""
    height, width = batch.shape[-2:]
    places = ((grid + 1) * np.array([width / 2, height / 2]) - 0.5).astype(grid.dtype)
    column, row = np.rint(places).astype(np.int64).transpose(2, 0, 1)
    is_inside = (column >= 0) & (column < width) & (row >= 0) & (row < height)
    found = batch.flatten(-2)[..., Tensor._wrap((row * width + column) * is_inside)]
    return minitorch.where(Tensor._wrap(is_inside, batch.device), found, colors).contiguous()
