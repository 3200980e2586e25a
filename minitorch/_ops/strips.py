"""The speed trick behind large convolutions: lay the input out so that matrix products do all the work.

The textbook way (im2col) copies every window into a column of one matrix: 9 copies of the image for a
3x3 kernel. We copy along the width only, 3 times, and order the result as

    (group, row, channel x kernel column, output column x batch)

The 3 rows under the kernel are then neighbours in memory and already form im2col's matrix for one row
of the output. With the batch innermost, numpy's copies run over long stretches even for small images.
This layout never leaves the convolution ops: their inputs and results are ordinary (N, C, H, W) arrays.
"""

import math

import numpy as np

from minitorch._graph import Array, Shape
from minitorch._ops.allocator import keep_freed_memory
from minitorch._ops.window import Window


class Strips:
    """The layout for an image of `image_shape` whose windows stop at `output_size` places.

    In a volume, the "rows" are the planes. A sequence is an image with a single row.
    """

    def __init__(self, window: Window, groups: int, image_shape: Shape, output_size: Shape) -> None:
        keep_freed_memory()
        self.image_shape, self.output_size, self.groups = image_shape, output_size, groups
        self.batch, channels, *size = image_shape
        self.channels = channels // groups
        kernel, stride, padding, dilation = window
        if len(size) == 1:
            size, output_size, padding = [1, *size], (1, *output_size), ((0, 0), *padding)
            kernel, stride, dilation = (1, *kernel), (1, *stride), (1, *dilation)
        self.size, self.places, self.kernel_rows = size, output_size, kernel[0]

        down = Window(kernel[:1], stride[:1], padding[:1], dilation[:1])
        across = Window(kernel[1:], stride[1:], padding[1:], dilation[1:])
        (height,), (_, inside_rows) = down.frame((size[0],), output_size[:1])
        width, (_, *inside_columns) = across.frame(tuple(size[1:]), output_size[1:])
        everything, span = slice(None), down.span[0]

        self.padded_shape = (groups, height, self.channels, *width, self.batch)
        self.inside = (everything, inside_rows, everything, *inside_columns)
        self.taps = [(*tap, everything) for tap in across.taps(output_size[1:])]
        self.shape = (groups, height, self.channels, len(self.taps), *output_size[1:], self.batch)
        tops = range(0, output_size[0] * stride[0], stride[0])
        self.rows_under_kernel = [slice(top, top + span, dilation[0]) for top in tops]
        self.window_length = self.kernel_rows * self.channels * len(self.taps)
        self.row_length = math.prod(output_size[1:]) * self.batch

    def cut(self, image: Array) -> Array:
        """(N, C, H, W) -> strips."""
        padded = np.zeros(self.padded_shape, image.dtype)
        grouped = image.reshape(self.batch, self.groups, self.channels, *self.size)
        padded[self.inside] = _batch_last(grouped)
        strips = np.empty(self.shape, image.dtype)
        for index, tap in enumerate(self.taps):
            strips[:, :, :, index] = padded[tap]
        return strips

    def multiply(self, weight: Array, strips: Array) -> Array:
        """The convolution itself: one matrix product for each row of the (packed) output."""
        kernels = self._as_matrices(weight)
        packed = np.empty((self.groups, self.places[0], kernels.shape[1], self.row_length), strips.dtype)
        for row, rows in enumerate(self.rows_under_kernel):
            np.matmul(kernels, self._windows(strips, rows), out=packed[:, row])
        return packed

    def spread(self, weight: Array, packed: Array) -> Array:
        """The image's gradient: `multiply` and `cut` in reverse, adding up where they copied."""
        kernels = self._as_matrices(weight).swapaxes(1, 2)
        strips = np.zeros(self.shape, packed.dtype)
        for row, rows in enumerate(self.rows_under_kernel):
            under_kernel = strips[:, rows]
            under_kernel += (kernels @ packed[:, row]).reshape(under_kernel.shape)
        padded = np.zeros(self.padded_shape, packed.dtype)
        for index, tap in enumerate(self.taps):
            padded[tap] += strips[:, :, :, index]
        return _batch_first(padded[self.inside]).reshape(self.image_shape)

    def correlate(self, packed: Array, strips: Array) -> Array:
        """The weight's gradient: each window times the gradient at its place, summed over all places."""
        outputs = packed.shape[2]
        total = np.zeros((self.groups, self.window_length, outputs), packed.dtype)
        for row, rows in enumerate(self.rows_under_kernel):
            total += self._windows(strips, rows) @ packed[:, row].swapaxes(1, 2)
        total = total.reshape(self.groups, self.kernel_rows, self.channels, len(self.taps), outputs)
        return np.ascontiguousarray(total.transpose(0, 4, 2, 1, 3))

    def pack(self, output: Array) -> Array:
        """(N, O, H', W') -> (group, row, output channel, column x batch)."""
        outputs = output.shape[1] // self.groups
        grouped = output.reshape(self.batch, self.groups, outputs, *self.places)
        packed = np.ascontiguousarray(_batch_last(grouped))
        return packed.reshape(self.groups, self.places[0], outputs, self.row_length)

    def unpack(self, packed: Array) -> Array:
        """The reverse of `pack`."""
        output = _batch_first(packed.reshape(*packed.shape[:3], *self.places[1:], self.batch))
        return output.reshape(self.batch, self.groups * packed.shape[2], *self.output_size)

    def _windows(self, strips: Array, rows: slice) -> Array:
        """For each group, a matrix with one window in each column. Without dilation this copies nothing."""
        return strips[:, rows].reshape(self.groups, self.window_length, self.row_length)

    def _as_matrices(self, weight: Array) -> Array:
        """For each group, a matrix with one kernel in each row, in the same order as the windows."""
        outputs = len(weight) // self.groups
        grouped = weight.reshape(self.groups, outputs, self.channels, self.kernel_rows, len(self.taps))
        return grouped.swapaxes(2, 3).reshape(self.groups, outputs, self.window_length)


def _batch_last(array: Array) -> Array:
    """(N, group, C, H, W) seen as (group, H, C, W, N).

    Samples lie far apart in memory. Gathering whole rows of them first spares the CPU's cache.
    """
    rows = np.ascontiguousarray(array.transpose(1, 3, 2, 0, *range(4, array.ndim)))
    return rows.transpose(0, 1, 2, *range(4, array.ndim), 3)


def _batch_first(array: Array) -> Array:
    """(group, H, C, W, N) copied to (N, group, C, H, W)."""
    return np.ascontiguousarray(array.transpose(-1, 0, 2, 1, *range(3, array.ndim - 1)))
