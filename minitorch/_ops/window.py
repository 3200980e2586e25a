"""The sliding window that convolution, pooling and unfolding share, for any number of dimensions."""

import itertools
import operator
from collections.abc import Sequence
from types import EllipsisType
from typing import NamedTuple, Self, TypeAlias

import numpy as np

from minitorch._graph import Array, Shape

Sizes: TypeAlias = int | Sequence[int]  # one size for all dimensions, or one for each
Margins: TypeAlias = tuple[tuple[int, int], ...]  # (before, after) for each dimension
Index: TypeAlias = tuple[EllipsisType | slice, ...]


def spell_out(name: str, value: Sizes, dims: int, minimum: int) -> Shape:
    """One checked integer for each dimension."""
    given = value if isinstance(value, tuple | list) else (value,)
    try:
        sizes = tuple(map(operator.index, given))
    except TypeError:
        raise TypeError(f"{name} is an integer or a tuple of integers, not {value!r}") from None
    if len(sizes) not in (1, dims):
        raise RuntimeError(f"{name}={value} has {len(sizes)} values, for {dims} spatial dimensions")
    if min(sizes) < minimum:
        raise RuntimeError(f"{name}={value} is too small: the least it can be is {minimum}")
    return sizes if len(sizes) == dims else sizes * dims


def same_padding(kernel: Shape, dilation: Shape) -> Margins:
    """The padding that keeps the size at stride 1. An odd element goes at the end."""
    totals = [step * (size - 1) for size, step in zip(kernel, dilation, strict=True)]
    return tuple((total // 2, total - total // 2) for total in totals)


class Window(NamedTuple):
    """A kernel that slides over the last dimensions of an array."""

    kernel: Shape
    stride: Shape
    padding: Margins
    dilation: Shape

    @classmethod
    def checked(cls, dims: int, kernel: Sizes, stride: Sizes, padding: Sizes, dilation: Sizes) -> Self:
        kernel, stride = spell_out("kernel_size", kernel, dims, 1), spell_out("stride", stride, dims, 1)
        margins = spell_out("padding", padding, dims, 0)
        return cls(
            kernel,
            stride,
            tuple(zip(margins, margins, strict=True)),
            spell_out("dilation", dilation, dims, 1),
        )

    @property
    def span(self) -> Shape:
        """How far the kernel reaches, with the gaps that dilation leaves."""
        return tuple([step * (size - 1) + 1 for size, step in zip(self.kernel, self.dilation, strict=True)])

    def output_size(self, shape: Shape, ceil_mode: bool = False) -> Shape:
        """How many places the window stops at. With `ceil_mode`, the last may hang over the end."""
        counts = []
        for dim, span in enumerate(self.span, -len(self.kernel)):
            (before, after), stride = self.padding[dim], self.stride[dim]
            room = before + shape[dim] + after - span
            count = (room + stride - 1 if ceil_mode else room) // stride + 1
            if ceil_mode and (count - 1) * stride >= before + shape[dim]:  # it would hold only padding
                count -= 1
            if count < 1:
                raise RuntimeError(
                    f"a kernel of size {list(self.kernel)} does not fit an input of shape {list(shape)}: "
                    f"in dimension {len(shape) + dim} it spans {span}, "
                    f"and the input, with its padding, only {room + span}"
                )
            counts.append(count)
        return tuple(counts)

    def frame(self, shape: Shape, output_size: Shape) -> tuple[Shape, Index]:
        """The shape of the padded input, large enough for every window, and where the input lies in it."""
        sizes, inside = [], []
        for dim, span in enumerate(self.span, -len(self.kernel)):
            before, after = self.padding[dim]
            sizes.append(max(before + shape[dim] + after, (output_size[dim] - 1) * self.stride[dim] + span))
            inside.append(slice(before, before + shape[dim]))
        return (*shape[: -len(sizes)], *sizes), (..., *inside)

    def pad(self, x: Array, output_size: Shape, value: float = 0) -> Array:
        shape, inside = self.frame(x.shape, output_size)
        if shape == x.shape:
            return x
        padded = np.full(shape, value, x.dtype)
        padded[inside] = x
        return padded

    def taps(self, output_size: Shape) -> list[Index]:
        """For each element of the kernel, the slice of the padded input that it meets as the window slides.

        A loop over these is short (9 turns for a 3x3 kernel), and each turn serves all windows at once.
        """
        along_each_dim = [
            [slice(i * gap, i * gap + (count - 1) * stride + 1, stride) for i in range(size)]
            for size, stride, gap, count in zip(
                self.kernel, self.stride, self.dilation, output_size, strict=True
            )
        ]
        return [(..., *slices) for slices in itertools.product(*along_each_dim)]

    def add_up(self, parts: Sequence[Array], shape: Shape, output_size: Shape) -> Array:
        """The reverse of reading the taps: add one array for each tap back into an input of `shape`."""
        padded_shape, inside = self.frame(shape, output_size)
        padded = np.zeros(padded_shape, parts[0].dtype)
        for tap, part in zip(self.taps(output_size), parts, strict=True):
            padded[tap] += part
        return padded[inside]
