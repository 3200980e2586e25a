"""What users rely on in the layers, beyond their numbers: state, memory, messages and refusals."""

import pickle

import numpy as np
import pytest

import minitorch
import minitorch.nn.functional as F
from minitorch import nn
from minitorch.nn.modules.utils import consume_prefix_in_state_dict_if_present


def test_conv2d_is_the_sum_over_each_window():
    conv, x = nn.Conv2d(2, 3, (2, 3), stride=(2, 1)), minitorch.randn(2, 2, 5, 4)
    output = conv(x)
    assert output.shape == (2, 3, 2, 2)
    for n, channel, row, column in np.ndindex(output.shape):
        window = x[n, :, 2 * row : 2 * row + 2, column : column + 3]
        expected = (window * conv.weight[channel]).sum() + conv.bias[channel]
        assert output[n, channel, row, column].item() == pytest.approx(expected.item(), abs=1e-5)


@pytest.mark.parametrize(
    "layer",
    [
        nn.Conv2d(4, 3, 3),
        nn.ConvTranspose2d(4, 3, 3, padding=1),
        nn.MaxPool2d(1),
        nn.AdaptiveAvgPool2d(3),
        nn.BatchNorm2d(4, affine=False),
        nn.Upsample(scale_factor=2, mode="bilinear"),
        nn.ZeroPad2d(0),
        nn.PixelShuffle(1),
    ],
    ids=lambda layer: type(layer).__name__,
)
def test_a_result_is_contiguous_and_may_be_changed_in_place(layer):
    x = minitorch.randn(2, 4, 5, 5, requires_grad=True)
    original, weights = x.detach().clone(), minitorch.randn(layer(x).numel())
    (expected,) = minitorch.autograd.grad(layer(x).view(-1) @ weights, x)
    output = layer(x)
    output += 1
    (output.view(-1) @ weights).backward()
    assert minitorch.equal(x.grad, expected)
    assert minitorch.equal(x.detach(), original)


@pytest.mark.parametrize("layer", [nn.Conv1d(2, 2, 2), nn.Linear(3, 2), nn.BatchNorm1d(2), nn.LayerNorm(3)])
def test_changing_a_weight_before_backward_raises(layer):
    output = layer(minitorch.randn(2, 2, 3, requires_grad=True))
    with minitorch.no_grad():
        layer.weight += 1
    with pytest.raises(RuntimeError, match="in-place"):
        output.sum().backward()


def test_batch_norm_learns_statistics_in_training_and_uses_them_in_evaluation():
    norm, x = nn.BatchNorm1d(1, momentum=0.5), minitorch.tensor([[1.0], [3.0]])
    assert norm(x).view(-1).tolist() == pytest.approx([-1, 1], abs=1e-4)
    assert [buffer.item() for buffer in norm.buffers()] == [1.0, 1.5, 1]
    assert norm.eval()(x).view(-1).tolist() == pytest.approx([0, 2 / 1.5**0.5], abs=1e-4)
    assert [buffer.item() for buffer in norm.buffers()] == [1.0, 1.5, 1]


def test_dropout_scales_what_it_keeps_and_rests_in_evaluation():
    minitorch.manual_seed(0)
    dropout, x = nn.Dropout(0.5), minitorch.ones(8)
    assert dropout(x).tolist() == [0, 0, 2, 0, 0, 0, 2, 2]  # as in PyTorch
    assert dropout.eval()(x) is x


def test_max_pool_sends_the_gradient_to_the_first_of_equal_maxima():
    x = minitorch.tensor([[[0.0, 2.0], [2.0, 2.0]]], requires_grad=True)
    F.max_pool2d(x, 2).sum().backward()
    assert x.grad.tolist() == [[[0, 1], [0, 0]]]


@pytest.mark.parametrize(
    ("layer", "shape", "message"),
    [
        (nn.Linear(400, 120), (1, 256), r"\[1, 256\].*\[120, 400\].*is 256, but in_features is 400"),
        (
            nn.Conv2d(3, 6, 5),
            (8, 1, 28, 28),
            r"\[8, 1, 28, 28\].*dimension 1 holds 1.*\[6, 3, 5, 5\].*takes 3",
        ),
        (nn.Conv2d(3, 6, 5), (8, 3, 9, 4), r"\[5, 5\].*\[8, 3, 9, 4\].*dimension 3"),
        (nn.BatchNorm2d(3), (8, 4, 2, 2), r"\[8, 4, 2, 2\].*\[4\].*\[3\]"),
    ],
)
def test_a_shape_error_gives_both_shapes(layer, shape, message):
    with pytest.raises(RuntimeError, match=message):
        layer(minitorch.zeros(shape))


def test_a_loss_that_broadcasts_warns():
    with pytest.warns(UserWarning, match=r"\[4, 1\].*\[4\].*\[4, 4\]"):
        nn.MSELoss()(minitorch.zeros(4, 1), minitorch.zeros(4))


def test_what_is_not_covered_is_refused():
    with pytest.raises(NotImplementedError, match="sparse=True.*--backend torch"):
        nn.Embedding(3, 2, sparse=True)(minitorch.tensor([0]))
    with pytest.raises(NotImplementedError, match="antialias.*--backend torch"):
        F.interpolate(minitorch.zeros(1, 1, 4, 4), 2, mode="bilinear", antialias=True)
    with pytest.raises(AttributeError, match="nn.functional.linear_cross_entropy.*--backend torch"):
        F.linear_cross_entropy  # noqa: B018


@pytest.mark.parametrize(
    ("file", "name"),
    [
        ("conv", "ConvTranspose2d"),
        ("conv", "LazyConv1d"),
        ("batchnorm", "LazyBatchNorm2d"),
        ("activation", "MultiheadAttention"),
        ("conv", "LazyConvTranspose2d"),
        ("batchnorm", "SyncBatchNorm"),
        ("loss", "CTCLoss"),
        ("adaptive", "AdaptiveLogSoftmaxWithLoss"),
    ],
)
def test_a_layer_is_found_in_the_file_where_pytorch_keeps_it(file, name):
    assert pickle.loads(f"cminitorch.nn.modules.{file}\n{name}\n.".encode()) is getattr(nn, name)


def test_a_prefix_is_removed_from_keys_and_metadata():
    state = nn.ModuleDict({"module": nn.Sequential(nn.Linear(1, 1))}).state_dict()
    consume_prefix_in_state_dict_if_present(state, "module.")
    assert list(state) == ["0.weight", "0.bias"]
    assert set(state._metadata) == {"", "0"}


def test_a_dtype_error_names_the_function_and_not_its_kernel():
    with pytest.raises(RuntimeError, match="^linear .*float64 and float32"):
        nn.Linear(1, 1)(minitorch.ones(1, dtype=minitorch.float64))
