"""Padding, for any number of dimensions."""

from collections.abc import Sequence

from minitorch._operands import array_of, exactly
from minitorch._ops import resampling
from minitorch._ops.window import Margins
from minitorch._shape import as_ints
from minitorch._tensor import Tensor, apply

__all__ = ["pad"]

_NODE_NAMES = {
    "reflect": "ReflectionPad{}DBackward0",
    "replicate": "ReplicationPad{}DBackward0",
    "circular": "torch::autograd::CopySlices",
}


def pad(input: Tensor, pad: Sequence[int], mode: str = "constant", value: float | None = None) -> Tensor:
    """Pad the last dimensions, starting from the very last: `pad` is (left, right, top, bottom, ...).

    The modes are "constant", "reflect", "replicate" and "circular". A negative size crops.
    """
    array, sizes = array_of(input), as_ints((), pad)
    if len(sizes) % 2 or len(sizes) > 2 * array.ndim:
        raise RuntimeError(
            f"pad holds two sizes for each padded dimension: {sizes} does not suit {list(array.shape)}"
        )
    margins = tuple(zip(sizes[-2::-2], sizes[::-2], strict=True))
    if mode == "constant":
        _check_crop(array.shape, margins)
        return apply(resampling.ConstantPad(margins, exactly(value or 0, array.dtype).item()), input)

    if value:
        raise RuntimeError(
            f"mode={mode!r} pads with the input's own elements, and has no use for value={value}"
        )
    _check_source(array.shape, margins, mode)
    recipes = [
        resampling.padding(array.shape[dim], *sides, mode) for dim, sides in enumerate(margins, -len(margins))
    ]
    op = resampling.Resample(recipes).named(_NODE_NAMES[mode].format(len(margins)))
    op.contiguous |= mode == "circular"
    return apply(op, input)


def _check_crop(shape: tuple[int, ...], margins: Margins) -> None:
    for dim, (before, after) in enumerate(margins, len(shape) - len(margins)):
        if shape[dim] + min(before, 0) + min(after, 0) < 0:
            raise RuntimeError(
                f"({before}, {after}) crops more than dimension {dim} of shape {list(shape)} holds"
            )


def _check_source(shape: tuple[int, ...], margins: Margins, mode: str) -> None:
    """The input must have enough elements to take the padding from."""
    if mode not in _NODE_NAMES:
        raise NotImplementedError(f"mode is 'constant', 'reflect', 'replicate' or 'circular', not {mode!r}")
    if not 1 <= len(margins) <= 3 or len(shape) - len(margins) not in (1, 2):
        raise NotImplementedError(
            f"mode={mode!r} pads all 1, 2 or 3 spatial dimensions of (N, C, ...) or (C, ...); "
            f"it cannot pad the last {len(margins)} of the shape {list(shape)}"
        )
    if mode != "circular" and 0 in shape[-len(margins) - 1 :]:
        raise RuntimeError(f"there are no elements to {mode} in a sample of the shape {list(shape)}")
    for dim, (before, after) in enumerate(margins, len(shape) - len(margins)):
        remaining = shape[dim] + min(before, 0) + min(after, 0)
        most = {"reflect": shape[dim] - 1, "circular": remaining}.get(mode)
        if most is not None and max(before, after, 0) > most:
            raise RuntimeError(
                f"mode={mode!r} cannot pad dimension {dim} of shape {list(shape)} by ({before}, {after}): "
                f"there are only {max(most, 0)} elements to take"
            )
        if mode != "circular" and shape[dim] + before + after < 1:
            raise RuntimeError(
                f"({before}, {after}) leaves nothing of dimension {dim} of shape {list(shape)}"
            )
