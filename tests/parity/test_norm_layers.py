"""Normalisation, dropout, embeddings and the linear functions, against PyTorch."""

import numpy as np
import pytest
import torch
from hypothesis import assume, given
from hypothesis import strategies as st

import minitorch
from tests.parity.layer_checks import (
    Constant,
    batches,
    check,
    check_function,
    check_layer,
    choices,
    flags,
    floats,
    noise,
    shapes,
)

norm_options = st.fixed_dictionaries(
    {
        "eps": st.sampled_from([1e-3, 0.5]),
        "momentum": st.sampled_from([0.1, 0.7, None]),
        "affine": flags,
        "bias": flags,
        "track_running_stats": flags,
        "dtype": floats,
    }
)


@pytest.mark.parametrize("kind", ["BatchNorm", "InstanceNorm", "LazyBatchNorm"])
@given(options=norm_options, dims=st.integers(1, 3), batch=batches, data=st.data())
def test_channel_norms(kind, options, dims, batch, data):
    x = noise(*batch, 3, *data.draw(shapes(dims, 1, 4)), dtype=options["dtype"]) * 2 + 1
    assume(x.size or kind != "InstanceNorm")  # PyTorch trips over an empty batch there
    if kind != "LazyBatchNorm":
        options["num_features"] = 3
    check_layer(f"{kind}{dims}d", options, x)


@given(shape=st.lists(st.integers(2, 4), min_size=2, max_size=4), training=flags, affine=flags, dtype=floats)
def test_norms_with_trained_parameters(shape, training, affine, dtype):
    x = noise(*shape, dtype=dtype)
    mean, variance, weight, bias = (noise(shape[1], dtype=dtype, seed=seed) for seed in range(4))
    state = Constant(mean), Constant(variance**2), weight if affine else None, bias
    assert check_function("batch_norm", x, *state, training, 0.3, 1e-2) is None
    check_function("instance_norm", x, *state, training, 0.3, 1e-2)
    assert check_function("group_norm", x, 1, weight, bias if affine else None, 1e-2) is None
    weight, bias = (noise(*shape[1:], dtype=dtype, seed=seed) for seed in range(2))
    assert check_function("layer_norm", x, shape[1:], weight if affine else None, bias, 1e-2) is None
    assert check_function("rms_norm", x, shape[1:], weight if affine else None) is None


@given(shape=st.integers(2, 4) | shapes(2, 1, 3), batch=batches, affine=flags, bias=flags, dtype=floats)
def test_layer_norm_and_rms_norm(shape, batch, affine, bias, dtype):
    x = noise(*batch, *np.atleast_1d(shape), dtype=dtype)
    options = {"normalized_shape": shape, "elementwise_affine": affine, "dtype": dtype}
    assert check_layer("LayerNorm", options | {"bias": bias, "eps": 1e-2}, x) is None
    assert check_layer("RMSNorm", options | {"eps": 1e-2 if bias else None}, x) is None


@given(
    groups=st.integers(1, 6),
    rest=st.lists(st.integers(1, 3), max_size=2),
    batch=st.integers(1, 3),
    affine=flags,
    bias=flags,
)
def test_group_norm(groups, rest, batch, affine, bias):
    options = {"num_groups": groups, "num_channels": 6, "affine": affine, "bias": bias, "eps": 1e-2}
    check_layer("GroupNorm", options, noise(batch, 6, *rest))


@given(size=st.integers(1, 6), shape=st.lists(st.integers(1, 4), min_size=2, max_size=5))
def test_local_response_norm(size, shape):
    check_layer("LocalResponseNorm", {"size": size, "alpha": 0.5, "k": 2.0}, noise(*shape))


@given(p=st.sampled_from([1, 2.0, 3, np.inf]), dim=st.sampled_from([0, 1, -1, (0, 1)]), zeros=flags)
def test_normalize(p, dim, zeros):
    assert check_function("normalize", noise(3, 4) * (not zeros), p, dim, 1e-3) is None


@pytest.mark.parametrize("name", ["BatchNorm1d", "InstanceNorm1d"])
@pytest.mark.parametrize("tracking", [True, False])
def test_checkpoint_without_a_version(name, tracking):
    def load(lib):
        layer = getattr(lib.nn, name)(2, affine=False, track_running_stats=tracking)
        try:
            return tuple(
                layer.load_state_dict({"running_mean": lib.ones(2), "running_var": lib.ones(2)}, False)
            )
        except RuntimeError:
            return "refused"

    assert load(minitorch) == load(torch)


@pytest.mark.parametrize("name", ["Dropout", "Dropout1d", "Dropout2d", "Dropout3d"])
@given(
    p=st.sampled_from([0.5, 0.2, 0, 1, 1.5]),
    inplace=flags,
    shape=st.lists(st.integers(1, 4), max_size=5),
    dtype=floats,
)
def test_dropout(name, p, inplace, shape, dtype):
    check_layer(name, {"p": p, "inplace": inplace}, noise(*shape, dtype=dtype))


@given(order=st.permutations([0, 1, 2]), step=st.integers(1, 2))
def test_dropout_mask_follows_the_memory_order(order, step):
    def drop(lib):
        return lambda x: lib.nn.functional.dropout(x.permute(order)[:, ::step])

    assert check(drop, noise(3, 4, 5)) is None


@given(
    options=st.fixed_dictionaries(
        {
            "padding_idx": st.none() | st.integers(-6, 5),
            "max_norm": st.sampled_from([None, 1.0]),
            "norm_type": st.sampled_from([2.0, 1.0, 0.5]),
            "scale_grad_by_freq": flags,
            "dtype": floats,
        }
    ),
    shape=st.lists(st.integers(0, 4), max_size=3),
    dtype=st.sampled_from(["int64", "int32"]),
)
def test_embedding(options, shape, dtype):
    indices = choices(range(5), *shape).astype(dtype)
    check_layer("Embedding", {"num_embeddings": 5, "embedding_dim": 3} | options, indices)


@pytest.mark.parametrize("freeze", [True, False])
def test_pretrained_embedding(freeze):
    def look_up(lib):
        return lambda table, indices: lib.nn.Embedding.from_pretrained(table, freeze, padding_idx=1)(indices)

    assert check(look_up, Constant(noise(4, 2)), np.array([1, 3])) is None


@given(
    batch=st.lists(st.integers(0, 3), max_size=3),
    inputs=st.integers(0, 4),
    outputs=st.integers(1, 3),
    bias=flags,
    dtype=floats,
)
def test_linear_and_bilinear(batch, inputs, outputs, bias, dtype):
    x, bias = noise(*batch, inputs, dtype=dtype), noise(outputs, dtype=dtype) if bias else None
    assert check_function("linear", x, noise(outputs, inputs, dtype=dtype), bias) is None
    if x.size:
        other, weight = noise(*batch, 2, dtype=dtype), noise(outputs, inputs, 2, dtype=dtype)
        assert check_function("bilinear", x, other, weight, bias) is None


@pytest.mark.parametrize("bias", [True, False])
@pytest.mark.parametrize("shape", [(3,), (2, 3), (4, 2, 3)])
def test_linear_prints_the_same_grad_fn(shape, bias):
    mine, theirs = (lib.nn.Linear(3, 2, bias)(lib.ones(shape)).grad_fn.name() for lib in (minitorch, torch))
    assert mine == theirs


X, ONES = noise(4, 3), Constant(np.ones(3, "float32"))


@pytest.mark.parametrize(
    ("name", "args"),
    [
        ("linear", (X, noise(3))),
        ("linear", (X, noise(2, 3), noise(4, 2))),
        ("linear", (choices([1, 2], 4, 3), choices([1, 5], 2, 3))),
        ("batch_norm", (X + 100, ONES, ONES, None, None, True)),
        ("batch_norm", (X.astype("float16"), ONES, ONES, ONES, ONES, True)),
        ("layer_norm", (X.astype("float16"), (3,))),
        ("batch_norm", (noise(0), None, None)),
        ("layer_norm", (noise(2, 0), (0,))),
        ("one_hot", (np.array([[0, 3], [1, 1]]),)),
        ("one_hot", (np.array(2), np.array(5))),
        ("one_hot", (np.zeros(0, "int64"), 2)),
    ],
)
def test_unusual_input(name, args):
    assert check_function(name, *args) is None


@pytest.mark.parametrize(
    ("name", "args"),
    [
        ("linear", (X, noise(3, 4))),
        ("linear", (X, noise(2, 3), noise(3))),
        ("linear", (X.astype("float64"), X)),
        ("linear", (noise(), X)),
        ("bilinear", (X, X, noise(2, 3, 4))),
        ("batch_norm", (X, None, None)),
        ("batch_norm", (X, ONES, None, None, None, True)),
        ("batch_norm", (X, noise(3), noise(3))),
        ("batch_norm", (X.T, ONES, ONES)),
        ("batch_norm", (X.astype("float64"), ONES, ONES)),
        ("batch_norm", (X, None, None, None, None, True, 0.1, 0.0)),
        ("layer_norm", (X, 3)),
        ("layer_norm", (X, (4,))),
        ("layer_norm", (X, (3,), noise(4))),
        ("layer_norm", (X.astype("int64"), (3,))),
        ("rms_norm", (X, (2, 4, 3))),
        ("group_norm", (X, 2)),
        ("dropout", (X.astype("int64"),)),
        ("dropout", ([1.0], 0.5, False)),
        ("layer_norm", ([1.0], (1,))),
        ("embedding", (np.array([4]), X)),
        ("embedding", (np.array([-1]), X)),
        ("embedding", (np.array([1.0]), X)),
        ("one_hot", (np.array([2]), 2)),
        ("one_hot", (np.array([-1]),)),
        ("one_hot", (np.array([1], "int32"),)),
        ("one_hot", (np.zeros(0, "int64"),)),
    ],
)
def test_bad_input(name, args):
    assert check_function(name, *args) is not None
