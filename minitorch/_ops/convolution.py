"""Convolution, for any number of dimensions. For images, at stride 1 and without padding, it computes

    for n, o, i, j in np.ndindex(output.shape):  # sample, output channel, row, column
        output[n, o, i, j] = bias[o] + (weight[o] * x[n, :, i : i + kH, j : j + kW]).sum()

That loop is far too slow in Python. So the windows of x are first copied out (`cut`), after which matrix
products do all the sums (`multiply`). Backward takes the same products the other way: `spread` returns
each output's gradient to the window that it came from, and `correlate` collects it for the weight.
How those four lay out their arrays is told in strips.py, and can be skipped.
"""

import numpy as np

from minitorch._graph import Array, Gradients, Op, Shape
from minitorch._ops.floating import widened
from minitorch._ops.strips import Strips
from minitorch._ops.window import Window


class Convolution(Op):
    """output[n, o, place] = bias[o] + the sum of weight[o] * (the window of x[n] at that place)."""

    promotion = "same"
    keeps_channels_last = 1

    def __init__(self, window: Window, groups: int, output_size: Shape) -> None:
        self.window = window
        self.groups = groups
        self.output_size = output_size

    def forward(self, x: Array, weight: Array, bias: Array | None) -> Array:
        self.strips = Strips(self.window, self.groups, x.shape, self.output_size)
        windows = self.strips.cut(widened(x))  # `widened` changes nothing but float16
        self.save(x, weight, windows if self.needs_input_grad[1] else None)
        products = self.strips.multiply(widened(weight), windows)
        output = self.strips.unpack(products)  # back to (N, out_channels, H', W')
        return _add_bias(output, bias).astype(x.dtype, copy=False)

    def backward(self, grad: Array) -> Gradients:
        _, weight, windows = self.saved
        for_x, for_weight, for_bias = self.needs_input_grad  # a first layer's input needs none
        packed = self.strips.pack(widened(grad))  # the same numbers, laid out for the products
        return (
            self.strips.spread(widened(weight), packed) if for_x else None,
            self.strips.correlate(packed, windows).reshape(weight.shape) if for_weight else None,
            _sum_per_channel(grad) if for_bias else None,
        )


class TransposedConvolution(Op):
    """Convolution with forward and backward exchanged: each element of x stamps the kernel on the output."""

    promotion = "same"
    keeps_channels_last = 1
    node_name = "ConvolutionBackward0"

    def __init__(self, window: Window, groups: int, output_size: Shape) -> None:
        self.window = window
        self.groups = groups
        self.output_size = output_size

    def forward(self, x: Array, weight: Array, bias: Array | None) -> Array:
        self.save(x, weight)
        output_shape = (len(x), weight.shape[1] * self.groups, *self.output_size)
        self.strips = Strips(self.window, self.groups, output_shape, x.shape[2:])
        output = self.strips.spread(widened(weight), self.strips.pack(widened(x)))
        return _add_bias(output, bias).astype(x.dtype, copy=False)

    def backward(self, grad: Array) -> Gradients:
        x, weight = self.saved
        for_x, for_weight, for_bias = self.needs_input_grad
        strips = self.strips
        windows = strips.cut(widened(grad))
        return (
            strips.unpack(strips.multiply(widened(weight), windows)) if for_x else None,
            strips.correlate(strips.pack(widened(x)), windows).reshape(weight.shape) if for_weight else None,
            _sum_per_channel(grad) if for_bias else None,
        )


def _add_bias(output: Array, bias: Array | None) -> Array:
    if bias is not None:
        output += bias.reshape(-1, *[1] * (output.ndim - 2))
    return output


def _sum_per_channel(grad: Array) -> Array:
    per_place = widened(grad).sum(axis=0)
    return np.asarray(per_place.sum(axis=tuple(range(1, per_place.ndim))))
