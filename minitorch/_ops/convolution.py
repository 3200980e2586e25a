"""Convolution, for any number of dimensions. How it becomes a matrix product is told in strips.py."""

import numpy as np

from minitorch._graph import Array, Gradients, Op, Shape
from minitorch._ops.floating import widened
from minitorch._ops.strips import Strips
from minitorch._ops.window import Window


class Convolution(Op):
    """output[n, o, place] = bias[o] + the sum of weight[o] * (the window of x[n] at that place)."""

    promotion = "same"

    def __init__(self, window: Window, groups: int, output_size: Shape) -> None:
        self.window = window
        self.groups = groups
        self.output_size = output_size

    def forward(self, x: Array, weight: Array, bias: Array | None) -> Array:
        self.strips = Strips(self.window, self.groups, x.shape, self.output_size)
        windows = self.strips.cut(widened(x))
        self.save(x, weight, windows if self.needs_input_grad[1] else None)
        output = self.strips.unpack(self.strips.multiply(widened(weight), windows))
        return _add_bias(output, bias).astype(x.dtype, copy=False)

    def backward(self, grad: Array) -> Gradients:
        _, weight, windows = self.saved
        for_x, for_weight, for_bias = self.needs_input_grad  # a first layer's input needs none
        packed = self.strips.pack(widened(grad))
        return (
            self.strips.spread(widened(weight), packed) if for_x else None,
            self.strips.correlate(packed, windows).reshape(weight.shape) if for_weight else None,
            _sum_per_channel(grad) if for_bias else None,
        )


class TransposedConvolution(Op):
    """Convolution with forward and backward exchanged: each element of x stamps the kernel on the output."""

    promotion = "same"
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
