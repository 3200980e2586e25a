"""Convolution, pooling, padding and resizing, against PyTorch."""

import numpy as np
import pytest
import torch
from hypothesis import assume, given
from hypothesis import strategies as st

from tests.parity.layer_checks import (
    Constant,
    batches,
    check_function,
    check_layer,
    choices,
    flags,
    floats,
    noise,
    shapes,
    sizes,
)

each_dims = pytest.mark.parametrize("dims", [1, 2, 3])


def conv_options(draw, dims):
    groups = draw(st.integers(1, 3))
    return {
        "in_channels": groups * draw(st.integers(1, 2)),
        "out_channels": groups * draw(st.integers(1, 3)),
        "kernel_size": draw(sizes(dims, 1, 3)),
        "stride": draw(sizes(dims, 1, 3)),
        "padding": draw(sizes(dims, 0, 2)),
        "dilation": draw(sizes(dims, 1, 2)),
        "groups": groups,
        "bias": draw(flags),
        "dtype": draw(floats),
    }


def conv_input(draw, dims, options):
    return noise(*draw(batches), options["in_channels"], *draw(shapes(dims, 3, 7)), dtype=options["dtype"])


def planes(draw, dims, low=1, high=7):
    return noise(*draw(batches), 2, *draw(shapes(dims, low, high)), dtype=draw(floats))


def with_ties(draw, x):
    values = draw(st.sampled_from([None, [0, 1, 2], [-np.inf, -np.inf, 0], [np.nan, 0, 1, np.inf]]))
    return x if values is None else choices(values, *x.shape).astype(x.dtype)


@each_dims
@given(data=st.data())
def test_conv(dims, data):
    options = conv_options(data.draw, dims)
    options["padding_mode"] = data.draw(
        st.sampled_from(["zeros", "zeros", "reflect", "replicate", "circular"])
    )
    options |= data.draw(st.sampled_from([{}, {"padding": "same", "stride": 1}, {"padding": "valid"}]))
    check_layer(f"Conv{dims}d", options, conv_input(data.draw, dims, options))


@each_dims
@given(data=st.data())
def test_conv_transpose(dims, data):
    options = conv_options(data.draw, dims) | {"output_padding": data.draw(sizes(dims, 0, 1))}
    x = conv_input(data.draw, dims, options)
    assume(x.size)
    check_layer(f"ConvTranspose{dims}d", options, x)


@pytest.mark.parametrize("size", [(7, 9), (8, 10), (2, 3, 8, 9), (9, 9), (6, 9), (8,)])
def test_conv_transpose_output_size(size):
    options = {"in_channels": 2, "out_channels": 3, "kernel_size": 3, "stride": 2}
    check_layer("ConvTranspose2d", options, noise(2, 2, 3, 4), output_size=size)


@each_dims
@pytest.mark.parametrize("bias", [True, False])
def test_lazy_conv(dims, bias):
    options = {"out_channels": 4, "kernel_size": 2, "groups": 2, "bias": bias}
    assert check_layer(f"LazyConv{dims}d", options, noise(2, 6, *[3] * dims)) is None
    assert check_layer(f"LazyConv{dims}d", options, noise(2, 5, *[3] * dims)) is ValueError


def pool_options(draw, dims):
    return {
        "kernel_size": draw(sizes(dims, 2, 3) | sizes(dims, 1, 4)),
        "stride": draw(st.none() | sizes(dims, 1, 3)),
        "padding": draw(sizes(dims, 0, 1)),
        "ceil_mode": draw(flags),
    }


@each_dims
@given(data=st.data())
def test_max_pool(dims, data):
    options = pool_options(data.draw, dims)
    options |= {"dilation": data.draw(sizes(dims, 1, 2)), "return_indices": data.draw(flags)}
    check_layer(f"MaxPool{dims}d", options, with_ties(data.draw, planes(data.draw, dims, low=2)))


@each_dims
@given(data=st.data())
def test_avg_pool(dims, data):
    options = pool_options(data.draw, dims) | {"count_include_pad": data.draw(flags)}
    if dims > 1:
        options["divisor_override"] = data.draw(st.sampled_from([None, None, 3, -2, 0]))
    check_layer(f"AvgPool{dims}d", options, planes(data.draw, dims))


@each_dims
@given(data=st.data())
def test_adaptive_pool(dims, data):
    with_none = st.tuples(*[st.none() | st.integers(1, 5)] * dims)
    options = {"output_size": data.draw(sizes(dims, 1, 8) if dims == 1 else st.integers(1, 8) | with_none)}
    x = with_ties(data.draw, planes(data.draw, dims))
    check_layer(f"AdaptiveAvgPool{dims}d", options, x)
    check_layer(f"AdaptiveMaxPool{dims}d", options | {"return_indices": data.draw(flags)}, x)


@each_dims
@pytest.mark.parametrize("size", [None, 5, 9])
def test_max_unpool(dims, size):
    x = noise(2, 3, *[2] * dims)
    indices = np.broadcast_to(np.arange(2**dims).reshape(x.shape[2:]) * 2 + 1, x.shape).copy()
    check_layer(f"MaxUnpool{dims}d", {"kernel_size": 2}, x, indices, output_size=size and [size] * dims)


@pytest.mark.parametrize("kind", ["Zero", "Constant", "Reflection", "Replication", "Circular"])
@given(data=st.data(), dims=st.integers(1, 3))
def test_padding(kind, dims, data):
    options = {"padding": data.draw(sizes(2 * dims, -1, 3))} | ({"value": 2.5} if kind == "Constant" else {})
    if kind == "Circular":  # PyTorch does not check that enough is left to wrap round after cropping
        assume(np.min(options["padding"]) >= 0 or np.max(options["padding"]) <= 2)
    check_layer(f"{kind}Pad{dims}d", options, planes(data.draw, dims, low=3, high=5))


@pytest.mark.parametrize(
    ("mode", "dims"),
    [(mode, dims) for mode in ("nearest", "nearest-exact", "area") for dims in (1, 2)]
    + [("nearest", 3), ("linear", 1), ("bilinear", 2), ("bicubic", 2), ("trilinear", 3)],
)
@given(data=st.data())
def test_upsample(mode, dims, data):
    factors = st.sampled_from([0.5, 0.6, 1, 1.1, 1.5, 1.7, 2, 2.1, 3])
    options = {"mode": mode}
    if data.draw(flags):
        options["size"] = data.draw(sizes(dims, 1, 12))
    else:
        options["scale_factor"] = data.draw(factors | st.tuples(*[factors] * dims))
        options["recompute_scale_factor"] = data.draw(st.none() | flags)
    if "linear" in mode or mode == "bicubic":
        options["align_corners"] = data.draw(st.none() | flags)
    x = noise(2, 3, *data.draw(shapes(dims, 2, 7)), dtype=data.draw(floats))
    # When such a factor rounds to 1 or 2, PyTorch's backward does not match its own forward.
    inconsistent = np.isin(options.get("scale_factor", 1), [1.1, 2.1]).any() and "linear" not in mode
    check_layer("Upsample", options, Constant(x) if inconsistent else x)


@pytest.mark.parametrize("name", ["UpsamplingNearest2d", "UpsamplingBilinear2d"])
def test_old_upsampling_layers(name):
    assert check_layer(name, {"scale_factor": 2}, noise(1, 2, 3, 4)) is None


@given(data=st.data(), factor=st.integers(1, 3), batch=batches)
def test_pixel_shuffle(factor, batch, data):
    x = noise(*batch, data.draw(st.sampled_from([4, 9, 36])), *data.draw(st.sampled_from([(6, 6), (2, 4)])))
    assume(x.size)
    check_layer("PixelShuffle", {"upscale_factor": factor}, x)
    check_layer("PixelUnshuffle", {"downscale_factor": factor}, x)


@given(
    options=st.fixed_dictionaries(
        {
            "kernel_size": sizes(2, 1, 3),
            "dilation": sizes(2, 1, 2),
            "padding": sizes(2, 0, 2),
            "stride": sizes(2, 1, 3),
        }
    ),
    batch=batches,
    size=shapes(2, 3, 6),
)
def test_unfold_and_fold(options, batch, size):
    x = noise(*batch, 2, *size)
    if check_layer("Unfold", options, x) is None:
        columns = noise(*torch.nn.functional.unfold(torch.tensor(x), **options).shape)
        assert check_layer("Fold", options | {"output_size": size}, columns) is None


IMAGES, KERNELS = noise(2, 2, 4, 4), noise(3, 2, 3, 3)
WHOLE = choices([-3, 0, 1, 5], 2, 2, 4, 4)


@pytest.mark.parametrize(
    ("name", "args"),
    [
        ("conv2d", (WHOLE, WHOLE, np.array([1, 2]))),
        ("conv2d", (IMAGES.astype("float16"), KERNELS.astype("float16"))),
        ("conv2d", (IMAGES.transpose(0, 1, 3, 2), KERNELS, None, [2], [1])),
        ("conv_transpose2d", (noise(0, 3, 2, 2), KERNELS)),
        ("max_pool2d", (WHOLE, 3, 1, 1)),
        ("max_pool2d", (IMAGES, 2, [])),
        ("avg_pool2d", (WHOLE, 3, 1, 1)),
        ("avg_pool2d", (IMAGES.astype("float16"), 2)),
        ("adaptive_avg_pool2d", (Constant(IMAGES), (0, 2))),
        ("pad", (WHOLE, (1, 2), "constant", 1.5)),
        ("pad", (WHOLE, (1, 2, 0, 1), "reflect")),
        ("pad", (IMAGES, (1, -2, 0, 0, 2, 1, -1, 0))),
        ("pad", (noise(), ())),
        ("interpolate", (WHOLE.astype("uint8"), 7)),
        ("interpolate", (noise(0, 2, 3, 3), 7, None, "bilinear")),
        ("upsample", (IMAGES, 7)),
    ],
)
def test_unusual_input(name, args):
    assert check_function(name, *args) is None


@pytest.mark.parametrize(
    ("name", "args"),
    [
        ("conv2d", (noise(4, 4), KERNELS)),
        ("conv2d", (noise(1, 3, 4, 4), KERNELS)),
        ("conv2d", (IMAGES, KERNELS[0])),
        ("conv2d", (IMAGES.astype("float64"), KERNELS)),
        ("conv2d", (IMAGES, KERNELS, noise(2))),
        ("conv2d", (IMAGES, KERNELS, None, 0)),
        ("conv2d", (IMAGES, KERNELS, None, 1.0)),
        ("conv2d", (IMAGES, KERNELS, None, (1, 1, 1))),
        ("conv2d", (IMAGES, KERNELS, None, 1, -1)),
        ("conv2d", (IMAGES, KERNELS, None, 1, "full")),
        ("conv2d", (IMAGES, KERNELS, None, 2, "same")),
        ("conv2d", (IMAGES, KERNELS, None, 1, 0, 1, 2)),
        ("conv2d", ([1.0], KERNELS)),
        ("conv_transpose2d", (noise(1, 3, 1, 1), KERNELS, None, 1, 2)),
        ("max_pool2d", (noise(4, 4), 2)),
        ("max_pool2d", (noise(1, 0, 4, 4), 2)),
        ("adaptive_avg_pool2d", (noise(4, 4), (2, 2))),
        ("adaptive_avg_pool2d", (IMAGES, (1,))),
        ("adaptive_avg_pool2d", (IMAGES, -1)),
        ("pad", (IMAGES, (1,))),
        ("pad", (IMAGES, 1)),
        ("pad", (IMAGES, (-5, 2))),
        ("pad", (IMAGES, (1, 1), "reflect")),
        ("pad", (IMAGES, (1, 1, 1, 1), "mirror")),
        ("pad", (IMAGES, (1, 1, 1, 1), "reflect", 1.0)),
        ("pad", (IMAGES, (5, 1, 1, 1), "circular")),
        ("interpolate", (IMAGES,)),
        ("interpolate", (IMAGES, 2, 2)),
        ("interpolate", (IMAGES, 0)),
        ("interpolate", (IMAGES, (2, 2, 2))),
        ("interpolate", (IMAGES, 2, None, "nearest", False)),
        ("interpolate", (IMAGES, 2, None, "linear")),
        ("interpolate", (WHOLE, 2)),
        ("fold", (noise(1, 4, 5), 3, 2)),
    ],
)
def test_bad_input(name, args):
    assert check_function(name, *args) is not None


@pytest.mark.parametrize(
    "options",
    [
        {"groups": 0},
        {"groups": 3},
        {"padding": "full"},
        {"padding": "same", "stride": 2},
        {"padding_mode": "x"},
    ],
)
def test_bad_conv_options(options):
    assert (
        check_layer("Conv2d", {"in_channels": 2, "out_channels": 6, "kernel_size": 3} | options) is ValueError
    )
