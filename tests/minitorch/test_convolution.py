"""The tuned convolution against the plain one, and which of them a student meets."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import minitorch
from minitorch._ops.convolution import Convolution
from minitorch._ops.tuned_convolution import TunedConvolution
from minitorch._ops.window import Window
from minitorch._tensor import apply


@given(st.integers(1, 3), st.integers(0, 3), st.booleans(), st.data())
def test_the_tuned_layout_computes_what_im2col_does(dims, batch, has_bias, data):
    def sizes(least, most):
        return data.draw(st.tuples(*[st.integers(least, most)] * dims))

    window = Window(sizes(1, 3), sizes(1, 3), tuple(zip(sizes(0, 2), sizes(0, 2), strict=True)), sizes(1, 2))
    shapes = [(batch, 2, *sizes(5, 7)), (3, 2, *window.kernel), (3,)][: 2 + has_bias]
    places, seen = window.output_size(shapes[0]), []
    for op in (Convolution(window, places), TunedConvolution(window, 1, places)):
        minitorch.manual_seed(0)
        inputs = [minitorch.randn(shape, dtype=minitorch.float64, requires_grad=True) for shape in shapes]
        output = apply(op, *inputs, *[None] * (not has_bias))
        output.backward(minitorch.randn_like(output))
        seen.append([output.detach(), *[each.grad for each in inputs]])
    for plain, tuned in zip(*seen, strict=True):
        assert (tuned.shape, tuned.dtype) == (plain.shape, plain.dtype)
        np.testing.assert_allclose(tuned.numpy(), plain.numpy(), atol=1e-12)


@pytest.mark.parametrize(("batch", "op"), [(1, Convolution), (4, Convolution), (64, TunedConvolution)])
def test_lenet_takes_the_plain_way_for_a_small_batch(batch, op):
    output = minitorch.nn.Conv2d(3, 6, 5)(minitorch.ones(batch, 3, 32, 32))
    assert type(output.grad_fn) is op and output.grad_fn.name() == "ConvolutionBackward0"
