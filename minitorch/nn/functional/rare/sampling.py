"""Reading an image at arbitrary places: the two halves of a spatial transformer."""

import warnings
from collections.abc import Sequence
from typing import NamedTuple

import minitorch
from minitorch._operands import array_of
from minitorch._ops.floating import require_float
from minitorch._tensor import Tensor

__all__ = ["affine_grid", "grid_sample"]


def affine_grid(theta: Tensor, size: Sequence[int], align_corners: bool | None = None) -> Tensor:
    """The grid for `grid_sample` that maps each place p of a result of shape `size` to theta @ (p, 1).

    theta is (N, 2, 3) for the size (N, C, H, W), and (N, 3, 4) for (N, C, D, H, W).
    """
    align_corners = _chosen_alignment(align_corners)
    dims = len(size) - 2
    if not theta.is_floating_point():
        raise ValueError(f"theta holds floating-point matrices, not {theta.dtype}: call .float() first")
    if dims not in (2, 3):
        raise NotImplementedError(f"size is (N, C, H, W) or (N, C, D, H, W), not {list(size)}")
    if theta.shape[1:] != (dims, dims + 1):
        raise ValueError(
            f"the size {list(size)} needs a theta of shape (N, {dims}, {dims + 1}), not {list(theta.shape)}"
        )
    batch, _, *lengths = size
    if align_corners and min(lengths) == 1:
        warnings.warn("with align_corners=True, a side of one pixel is placed at the centre", stacklevel=2)
    elif min(size) <= 0:
        raise ValueError(f"every part of size must be positive, but it is {list(size)}")
    if batch != len(theta):
        raise RuntimeError(f"the size {list(size)} is for {batch} samples, but theta has {len(theta)}")

    axes = minitorch.meshgrid(*[_centres(length, align_corners, theta) for length in lengths], indexing="ij")
    places = minitorch.stack([*reversed(axes), minitorch.ones_like(axes[0])], -1)  # x comes first
    return places.view(1, -1, dims + 1).expand(batch, -1, -1).bmm(theta.mT).view(batch, *lengths, dims)


def grid_sample(
    input: Tensor,
    grid: Tensor,
    mode: str = "bilinear",
    padding_mode: str = "zeros",
    align_corners: bool | None = None,
) -> Tensor:
    """Read (N, C, H, W) at the places in `grid`, (N, H', W', 2), to give (N, C, H', W'). Volumes work too.

    A place is (x, y), from -1 at the left or top to 1 at the right or bottom. Those are the outer pixels'
    centres with `align_corners`, and otherwise their outer edges. `padding_mode` says what lies beyond.
    """
    if mode not in ("bilinear", "nearest", "bicubic"):
        raise ValueError(f"grid_sample's mode is 'bilinear', 'nearest' or 'bicubic', not {mode!r}")
    if padding_mode not in ("zeros", "border", "reflection"):
        raise ValueError(f"padding_mode is 'zeros', 'border' or 'reflection', not {padding_mode!r}")
    align_corners = _chosen_alignment(align_corners)
    _check_sampling(input, grid, mode)
    batch, channels, *lengths = input.shape
    places = grid.flatten(1, -2).to(minitorch.promote_types(grid.dtype, minitorch.float32))

    taps = None
    for length, place in zip(lengths, reversed(places.unbind(-1)), strict=True):
        pixel = _in_pixels(place[:, None], length, align_corners)
        if len(lengths) == 3:  # in a volume, PyTorch reads a place that is no number at the far end
            far, near = (length - 1, length - 1) if padding_mode == "reflection" else (length, -1)
            pixel = pixel.nan_to_num(nan=far, posinf=far, neginf=near)
        along = _taps_along(pixel, length, mode, padding_mode, align_corners)
        taps = along if taps is None else taps.crossed_with(along, length)
    assert taps is not None

    index = taps.pixel.flatten(1)[:, None].expand(-1, channels, -1)
    values = input.flatten(2).to(places.dtype).gather(2, index).view(batch, channels, *taps.pixel.shape[1:])
    mixed = (values.where(taps.inside[:, None], 0.0) * taps.weight[:, None]).sum(2)
    return mixed.view(batch, channels, *grid.shape[1:-1]).to(input.dtype)


class _Taps(NamedTuple):
    """The pixels that each place is mixed from. All three have the shape (N, taps, places)."""

    pixel: Tensor
    weight: Tensor
    inside: Tensor

    def crossed_with(self, inner: "_Taps", length: int) -> "_Taps":
        """Each of these taps with each of the next axis, which has `length` pixels."""
        return _Taps(
            (self.pixel[:, :, None] * length + inner.pixel[:, None]).flatten(1, 2),
            (self.weight[:, :, None] * inner.weight[:, None]).flatten(1, 2),
            (self.inside[:, :, None] & inner.inside[:, None]).flatten(1, 2),
        )


def _taps_along(pixel: Tensor, length: int, mode: str, padding_mode: str, align_corners: bool) -> _Taps:
    if mode != "bicubic":  # which pads each tap instead
        pixel = _padded(pixel, length, padding_mode, align_corners)
    left = pixel.detach().floor()
    past = pixel - left
    if mode == "nearest":
        index = pixel.round()  # its gradient is zero, and the weight hands that on to the grid
        weight = 1 + (index - index.detach()).nan_to_num()
    elif mode == "bilinear":
        index, weight = minitorch.cat([left, left + 1], 1), minitorch.cat([1 - past, past], 1)
    else:
        index = minitorch.cat([left - 1, left, left + 1, left + 2], 1)
        index = _padded(index, length, padding_mode, align_corners)
        weight = minitorch.cat([_far(past + 1), _near(past), _near(1 - past), _far(2 - past)], 1)
    inside = (index >= 0) & (index < length)
    return _Taps(index.detach().where(inside, 0.0).long(), weight, inside)


def _near(distance: Tensor) -> Tensor:
    """Keys' cubic with a = -0.75, for a tap up to one pixel away."""
    return (1.25 * distance - 2.25) * distance * distance + 1


def _far(distance: Tensor) -> Tensor:
    """The same cubic, from one to two pixels away."""
    return ((-0.75 * distance + 3.75) * distance - 6) * distance + 3


def _in_pixels(place: Tensor, length: int, align_corners: bool) -> Tensor:
    if align_corners:
        return (place + 1) * ((length - 1) / 2)
    # Rounded once, as by a fused multiply-add: halfway between two pixels, the last bit picks the nearest.
    return ((place + 1).double() * (length / 2) - 0.5).to(place.dtype)


def _padded(pixel: Tensor, length: int, padding_mode: str, align_corners: bool) -> Tensor:
    """Bring a place beyond the image back into it, unless zeros lie there."""
    if padding_mode == "zeros":
        return pixel
    start, span = (0.0, length - 1) if align_corners else (-0.5, length)
    if padding_mode == "reflection" and span:
        offset = pixel - start
        offset = offset.where(offset >= 0, -offset) % (2 * span)
        pixel = offset.where(offset <= span, 2 * span - offset) + start
    # Unlike `clamp`, this gives no gradient on the border itself.
    return pixel.where(pixel > 0, 0.0).where(~(pixel >= length - 1), length - 1.0)


def _centres(length: int, align_corners: bool, like: Tensor) -> Tensor:
    if length == 1:
        return like.new_zeros(1)
    steps = minitorch.linspace(-1, 1, length, dtype=like.dtype, device=like.device)
    return steps if align_corners else steps * (length - 1) / length


def _chosen_alignment(align_corners: bool | None) -> bool:
    if align_corners is None:
        warnings.warn(
            "align_corners was not given, so it is False. Code from before PyTorch 1.3 expects True.",
            stacklevel=3,
        )
    return bool(align_corners)


def _check_sampling(input: Tensor, grid: Tensor, mode: str) -> None:
    shape, grid_shape = array_of(input).shape, array_of(grid, "grid").shape
    dims = len(shape) - 2
    if (
        dims not in (2, 3)
        or len(grid_shape) != len(shape)
        or (grid_shape[0], grid_shape[-1]) != (shape[0], dims)
    ):
        raise RuntimeError(
            "grid_sample takes the shapes (N, C, H, W) and (N, H', W', 2), or (N, C, D, H, W) and "
            f"(N, D', H', W', 3), but got {list(shape)} and {list(grid_shape)}"
        )
    if 0 in shape[2:]:
        raise RuntimeError(f"there is nothing to sample in an input of shape {list(shape)}")
    if mode == "bicubic" and dims == 3:
        raise RuntimeError("mode='bicubic' is for images, not for volumes")
    require_float(input._array.dtype, "grid_sample")
    if grid.dtype is not input.dtype:
        raise RuntimeError(f"the input is {input.dtype} and the grid is {grid.dtype}: convert one of them")
