"""The printed form of a tensor, the same as PyTorch's to the character."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from minitorch import _dtype

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from minitorch._tensor import Tensor

__all__ = ["set_printoptions"]


class _Options(NamedTuple):
    precision: int = 4
    threshold: float = 1000
    edgeitems: int = 3
    linewidth: int = 80
    sci_mode: bool | None = None


_PROFILES = {
    "default": _Options(),
    "short": _Options(precision=2, edgeitems=2),
    "full": _Options(threshold=math.inf),
}
_options = _PROFILES["default"]


def set_printoptions(
    precision: int | None = None,
    threshold: float | None = None,
    edgeitems: int | None = None,
    linewidth: int | None = None,
    profile: str | None = None,
    sci_mode: bool | None = None,
) -> None:
    """Change how tensors print.

    A tensor with more than `threshold` elements shows only `edgeitems` at each end of a dimension.
    `profile` is "default", "short" or "full". `sci_mode=None` lets the values choose the notation.
    """
    global _options
    if profile is not None and profile not in _PROFILES:
        raise ValueError(f"there is no print profile {profile!r}: choose one of {', '.join(_PROFILES)}")
    before = _options if profile is None else _PROFILES[profile]
    _options = _Options(
        before.precision if precision is None else precision,
        before.threshold if threshold is None else threshold,
        before.edgeitems if edgeitems is None else edgeitems,
        before.linewidth if linewidth is None else linewidth,
        sci_mode,
    )


def format_tensor(tensor: Tensor) -> str:
    class_name = type(tensor).__name__
    opening = "tensor(" if class_name in ("Tensor", "Parameter") else f"{class_name}("
    indent = len(opening)
    text = opening + (_Grid(tensor._array).render(indent) if tensor._array.size else "[]")

    column = len(text) - text.rfind("\n") + 1
    for note in _notes(tensor):
        if column + len(note) + 2 > _options.linewidth:
            text += ",\n" + " " * indent + note
            column = indent + len(note)
        else:
            text += ", " + note
            column += len(note) + 2
    return text + ")"


def _notes(tensor: Tensor) -> list[str]:
    """What the values alone do not tell."""
    array, notes = tensor._array, []
    if tensor.device.type != "cpu":
        notes.append(f"device='{tensor.device}'")
    shape_is_evident = _options.edgeitems > 0 if array.size else array.ndim == 1
    if not shape_is_evident:
        notes.append(f"size={array.shape}")
    evident_from_values = array.size > 0 and array.dtype in (np.int64, np.bool_)
    usual = array.real.dtype if array.size else array.dtype  # complex64 goes with float32
    if usual != _dtype.get_default_dtype()._numpy and not evident_from_values:
        notes.append(f"dtype={tensor.dtype}")
    if tensor.grad_fn is not None:
        notes.append(f"grad_fn=<{tensor.grad_fn.name().rpartition('::')[2]}>")
    elif tensor.requires_grad:
        notes.append("requires_grad=True")
    return notes


class _Grid:
    """The values that are shown, all in one notation and one width so that the columns line up."""

    def __init__(self, array: NDArray[Any]) -> None:
        edge = _options.edgeitems
        self.shortened = [array.size > _options.threshold and size > 2 * edge for size in array.shape]
        for dim, size in enumerate(array.shape):
            if self.shortened[dim]:
                array = array[(slice(None),) * dim + ([*range(edge), *range(size - edge, size)],)]
        self.shown = array

        self.real = _Column(array.real)
        self.imaginary = _Column(array.imag) if array.dtype.kind == "c" else None
        self.width = self.real.width + (self.imaginary.width + 1 if self.imaginary else 0)

    def render(self, indent: int) -> str:
        return self._block(self.shown.tolist(), 0, indent)

    def _block(self, values: list[Any] | float, dim: int, indent: int) -> str:
        if not isinstance(values, list):
            if self.imaginary is None:
                return self.real.text(values)
            imaginary = self.imaginary.text(values.imag).lstrip()
            return f"{self.real.text(values.real)}{'' if imaginary[0] == '-' else '+'}{imaginary}j"
        parts = [self._block(value, dim + 1, indent + 1) for value in values]
        is_row = dim == self.shown.ndim - 1
        if self.shortened[dim]:
            parts.insert(_options.edgeitems, " ..." if is_row and parts else "...")
        if is_row:
            per_line = max(1, (_options.linewidth - indent) // (self.width + 2))
            parts = [", ".join(parts[start : start + per_line]) for start in range(0, len(parts), per_line)]
        line_breaks = "\n" * max(1, self.shown.ndim - dim - 1)
        return "[" + f",{line_breaks}{' ' * (indent + 1)}".join(parts) + "]"


class _Column:
    """The notation and the width for some real numbers."""

    def __init__(self, array: NDArray[Any]) -> None:
        self.notation = ""
        if array.dtype.kind == "f":
            # Zeros, nan and inf have no say in the notation or the width.
            array = array[np.isfinite(array) & (array != 0)].astype(np.float64)
            self.notation = _notation(np.abs(array))
        self.width = max((len(format(value, self.notation)) for value in array.ravel().tolist()), default=1)

    def text(self, value: float) -> str:
        return format(value, self.notation).rjust(self.width)


def _notation(magnitudes: NDArray[np.float64]) -> str:
    """The format for floats of these sizes: `2.`, `2.5000` or `2.5000e+09`."""
    if magnitudes.size == 0:
        return "#.0f"
    smallest, largest = float(magnitudes.min()), float(magnitudes.max())
    scientific = _options.sci_mode
    if scientific is None:
        scientific = largest / smallest > 1000 or largest > 1e8 or smallest < 1e-4
    if scientific:
        return f".{_options.precision}e"
    return "#.0f" if np.all(magnitudes == np.ceil(magnitudes)) else f".{_options.precision}f"
