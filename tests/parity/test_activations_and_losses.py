"""Activations, losses and distances, against PyTorch."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.parity.layer_checks import (
    Constant,
    check,
    check_function,
    check_layer,
    choices,
    flags,
    floats,
    noise,
    reductions,
)

any_shape = st.lists(st.integers(1, 3) | st.integers(0, 4), max_size=3)
KINKS = np.array([-100, -21, -6, -3, -1, -0.5, 0, 0.5, 1, 3, 6, 21, 100])

IN_PLACE = [
    ("ReLU", {}),
    ("ReLU6", {}),
    ("LeakyReLU", {}),
    ("LeakyReLU", {"negative_slope": 1.5}),
    ("Threshold", {"threshold": 0.5, "value": -2}),
    ("Hardtanh", {"min_val": -0.5, "max_val": 3}),
    ("ELU", {"alpha": 0.7}),
    ("CELU", {"alpha": 2.0}),
    ("SELU", {}),
    ("SiLU", {}),
    ("Mish", {}),
    ("Hardsigmoid", {}),
    ("Hardswish", {}),
]
ACTIVATIONS = [
    *IN_PLACE,
    *[(name, options | {"inplace": True}) for name, options in IN_PLACE],
    *[(name, {}) for name in ("GELU", "Sigmoid", "LogSigmoid", "Tanh", "Softplus", "Softsign", "Tanhshrink")],
    ("GELU", {"approximate": "tanh"}),
    ("Softplus", {"beta": 3, "threshold": 3}),
    ("Hardshrink", {}),
    ("Softshrink", {"lambd": 1}),
]


@pytest.mark.parametrize(("name", "options"), ACTIVATIONS, ids=str)
def test_elementwise_activation(name, options):
    for x in (
        KINKS.astype("float32"),
        noise(3, 9, dtype="float64") * 3,
        noise(),
        noise(0, 2),
        noise(9, dtype="float16"),
    ):
        assert check_layer(name, options, x) is None
    check_layer(name, options, KINKS.astype("int64"))


@pytest.mark.parametrize("name", ["Softmax", "Softmin", "LogSoftmax", "GLU"])
@given(shape=any_shape, dim=st.integers(-2, 1) | st.none(), dtype=floats)
def test_activation_along_a_dimension(name, shape, dim, dtype):
    check_layer(name, {} if dim is None else {"dim": dim}, noise(*shape, dtype=dtype))


@given(shape=any_shape, slopes=st.integers(1, 3), dtype=floats)
def test_prelu(shape, slopes, dtype):
    x = choices([-2, -1, 0, 1], *shape).astype(dtype)
    check_layer("PReLU", {"num_parameters": slopes, "init": 0.3, "dtype": dtype}, x)


@given(hard=flags, dim=st.integers(-1, 1))
def test_gumbel_softmax(hard, dim):
    assert check_function("gumbel_softmax", noise(3, 4), 0.5, hard, dim=dim) is None


@given(
    name=st.sampled_from(["CrossEntropyLoss", "NLLLoss"]),
    shape=st.sampled_from([(4, 3), (3,), (2, 3, 4), (2, 3, 2, 2), (1, 3, 2, 1, 2), (0, 3), (1, 3)]),
    weighted=flags,
    ignore_index=st.sampled_from([-100, 0, 1, 255]),
    smoothing=st.sampled_from([0.0, 0.2]),
    reduction=reductions,
    dtype=floats,
)
def test_class_index_losses(name, shape, weighted, ignore_index, smoothing, reduction, dtype):
    options = {"ignore_index": ignore_index, "reduction": reduction}
    options["weight"] = Constant(np.array([0.5, 2, 1], dtype)) if weighted else None
    if name == "CrossEntropyLoss":
        options["label_smoothing"] = smoothing
    target = choices([0, 1, 2, ignore_index], *(shape[:1] + shape[2:] if len(shape) > 1 else ()))
    assert check_layer(name, options, noise(*shape, dtype=dtype), target) is None


@given(
    shape=st.sampled_from([(4, 3), (3,), (2, 3, 4), (0, 3)]),
    weighted=flags,
    smoothing=st.sampled_from([0.0, 0.2]),
    reduction=reductions,
)
def test_cross_entropy_with_probabilities(shape, weighted, smoothing, reduction):
    options = {"label_smoothing": smoothing, "reduction": reduction}
    options["weight"] = Constant(np.array([0.5, 2, 1], "float32")) if weighted else None
    assert check_layer("CrossEntropyLoss", options, noise(*shape), abs(noise(*shape, seed=1))) is None


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("MSELoss", {}),
        ("L1Loss", {}),
        ("SmoothL1Loss", {"beta": 0.5}),
        ("SmoothL1Loss", {"beta": 0}),
        ("HuberLoss", {"delta": 2}),
    ],
)
@given(shape=any_shape, broadcast=flags, reduction=reductions, dtype=floats)
def test_regression_losses(name, options, shape, broadcast, reduction, dtype):
    x = choices([-2, 0, 0.25, 0.5, 3], *shape).astype(dtype)
    target = choices([0, 0.5, 1], *shape, *[1] * broadcast, seed=1).astype(dtype)
    check_layer(name, options | {"reduction": reduction}, x, target)


@given(name=st.sampled_from(["mse_loss", "l1_loss", "huber_loss"]), reduction=reductions)
def test_weighted_regression_losses(name, reduction):
    weight = abs(noise(2, 3, seed=2))
    assert check_function(name, noise(2, 3), noise(2, 3, seed=1), weight=weight, reduction=reduction) is None


@given(shape=any_shape, weighted=flags, favour_positives=flags, reduction=reductions, dtype=floats)
def test_binary_cross_entropy(shape, weighted, favour_positives, reduction, dtype):
    target = choices([0, 1, 0.3], *shape).astype(dtype)
    weight = Constant(abs(noise(*shape[-1:], dtype=dtype)))
    options = {"reduction": reduction, "weight": weight if weighted else None}
    probabilities = choices([0.1, 0.5, 0.8], *shape, seed=1).astype(dtype)
    assert check_layer("BCELoss", options, probabilities, target) is None
    error = check_layer("MultiLabelSoftMarginLoss", options, probabilities, target)
    assert error is (None if shape else IndexError)
    options["pos_weight"] = weight if favour_positives else None
    scores = choices([-200, -1, 0, 2, 200], *shape, seed=1).astype(dtype)
    assert check_layer("BCEWithLogitsLoss", options, scores, target) is None


@given(shape=any_shape, log_target=flags, reduction=reductions | st.just("batchmean"))
def test_kl_div(shape, log_target, reduction):
    target = choices([0, 0.2, 0.7], *shape).astype("float32")
    options = {"log_target": log_target, "reduction": reduction}
    assert check_layer("KLDivLoss", options, noise(*shape), target) is None


@given(shape=any_shape, margin=st.sampled_from([0.0, 0.5, 1.0]), reduction=reductions, swap=flags)
def test_pair_losses(shape, margin, reduction, swap):
    options = {"margin": margin, "reduction": reduction}
    first, second = (choices([0.0, 0.5, 1.0], *shape, seed=seed).astype("float32") for seed in (0, 1))
    target = choices([1, -1], *shape, seed=2)
    assert check_layer("MarginRankingLoss", options, first, second, target) is None
    assert check_layer("HingeEmbeddingLoss", options, first, target) is None
    vectors = [noise(*shape, 3, seed=seed) for seed in range(3)]
    check_layer("CosineEmbeddingLoss", options, *vectors[:2], target)
    check_layer("TripletMarginLoss", options | {"swap": swap}, *vectors)


@given(shape=any_shape, dim=st.integers(-2, 1), scale=st.sampled_from([1, 0, 1e-3]), broadcast=flags)
def test_distances(shape, dim, scale, broadcast):
    first, second = np.asarray(noise(*shape) * scale), noise(*shape[broadcast:], seed=1)
    check_layer("CosineSimilarity", {"dim": dim, "eps": 0.01}, first, second)
    check_layer("PairwiseDistance", {"p": dim + 3, "keepdim": broadcast}, first, second)


def test_cosine_similarity_is_also_a_top_level_function():
    assert check(lambda lib: lib.cosine_similarity, noise(2, 3), noise(2, 3, seed=1)) is None


@given(size_average=st.none() | flags, reduce=st.none() | flags)
def test_legacy_reduction(size_average, reduce):
    options = {"size_average": size_average, "reduce": reduce}
    assert check_layer("MSELoss", options, noise(3), noise(3, seed=1)) is None
    assert check_function("cross_entropy", noise(2, 3), np.array([0, 2]), **options) is None


X, CLASSES = noise(2, 3), np.array([0, 2])
CERTAIN = np.array([0, 0, 1, 1], "float32")


@pytest.mark.parametrize(
    ("name", "args"),
    [
        ("mse_loss", (X, choices([0, 1], 2, 3))),
        ("mse_loss", (X, X.astype("float64") + 1)),
        ("huber_loss", (Constant(X), Constant(X.astype("float64") + 1))),
        ("binary_cross_entropy", (CERTAIN, Constant(CERTAIN[[0, 2, 1, 3]]))),
        ("binary_cross_entropy_with_logits", (X, Constant(abs(X).astype("float64")))),
        ("cross_entropy", (X, CLASSES.astype("uint8"))),
        ("cross_entropy", (Constant(X[0]), CLASSES[1:])),
        ("cross_entropy", (X.astype("float16"), CLASSES)),
        ("cross_entropy", (np.array([[0, -np.inf, 1], [1, 2, 3]], "float32"), CLASSES)),
        ("relu", (np.array([np.nan, -np.inf, np.inf], "float32"),)),
        ("leaky_relu", (np.array([np.nan, -np.inf, np.inf], "float32"),)),
    ],
)
def test_unusual_input(name, args):
    assert check_function(name, *args) is None


@pytest.mark.parametrize(
    ("name", "args"),
    [
        ("gelu", (X, "tanh")),
        ("hardtanh", (X, 1, 0)),
        ("celu", (X, 0)),
        ("softshrink", (X, -1)),
        ("mse_loss", (X, noise(4))),
        ("mse_loss", (CLASSES, CLASSES)),
        ("mse_loss", (X, X, None, None, "average")),
        ("huber_loss", (Constant(X), X, "mean", 0)),
        ("smooth_l1_loss", (X, X, None, None, "mean", -1)),
        ("binary_cross_entropy", (X, abs(X) / 9)),
        ("binary_cross_entropy", (CERTAIN, CERTAIN[:, None])),
        ("binary_cross_entropy", (CERTAIN, CERTAIN.astype("int64"))),
        ("binary_cross_entropy_with_logits", (CERTAIN, CERTAIN.astype("int64"))),
        ("binary_cross_entropy_with_logits", (X, X, X)),
        ("cross_entropy", (X, CLASSES + 1)),
        ("cross_entropy", (X, CLASSES - 1)),
        ("cross_entropy", (X, CLASSES[:1])),
        ("cross_entropy", (X, CLASSES[:, None])),
        ("cross_entropy", (X, CLASSES.astype("float32"))),
        ("cross_entropy", (X, CLASSES.astype("int32"))),
        ("cross_entropy", (X, X.astype("int64"))),
        ("cross_entropy", (X, X, None, None, 1)),
        ("cross_entropy", (X, CLASSES, Constant(noise(2)))),
        ("cross_entropy", (X, CLASSES, noise(3))),
        ("cross_entropy", (X[0], CLASSES)),
        ("cross_entropy", (noise(2, 3, 4), CLASSES)),
        ("margin_ranking_loss", (X, X, CLASSES)),
    ],
)
def test_bad_input(name, args):
    assert check_function(name, *args) is not None
