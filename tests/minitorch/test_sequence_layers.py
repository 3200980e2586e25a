"""Recurrent layers and attention: what must hold whatever the weights are."""

import copy

import numpy as np
import pytest

import minitorch
from minitorch import nn
from minitorch.nn import functional as F
from minitorch.nn.utils import rnn


@pytest.fixture(autouse=True)
def seed():
    minitorch.manual_seed(0)


def assert_close(actual, expected):
    np.testing.assert_allclose(actual.detach().numpy(), expected.detach().numpy(), atol=1e-5)


@pytest.mark.parametrize("name", ["RNN", "GRU", "LSTM"])
def test_a_layer_is_its_cell_in_a_loop(name):
    layer, cell = getattr(nn, name)(3, 4), getattr(nn, f"{name}Cell")(3, 4)
    cell.load_state_dict({key.removesuffix("_l0"): value for key, value in layer.state_dict().items()})
    x, state = minitorch.randn(5, 2, 3), None
    for step, expected in zip(x, layer(x)[0], strict=True):
        state = cell(step, state)
        assert_close(state[0] if name == "LSTM" else state, expected)


def test_a_packed_sequence_runs_as_if_it_were_alone():
    layer = nn.LSTM(3, 4, num_layers=2, bidirectional=True, proj_size=2)
    sequences = [minitorch.randn(length, 3) for length in (2, 5, 1)]
    packed, (_, memory) = layer(rnn.pack_sequence(sequences, enforce_sorted=False))
    for index, output in enumerate(rnn.unpack_sequence(packed)):
        alone, (_, own_memory) = layer(sequences[index])
        assert_close(output, alone)
        assert_close(memory[:, index], own_memory)


@pytest.mark.parametrize("packed", [False, True])
def test_backward_through_time_is_linear_in_the_length(packed):
    def gradient_elements(steps):
        """How many numbers travel along the edges of the graph."""
        x = minitorch.randn(steps, 2, 3, requires_grad=True)
        input = rnn.pack_padded_sequence(x, [steps, steps // 2]) if packed else x
        _, (h, _) = nn.LSTM(3, 4, num_layers=2)(input)
        seen, pending, total = set(), [h.grad_fn], 0
        while pending:
            for node, index in pending.pop().next_functions:
                if node is not None:
                    total += np.prod(node.outputs[index][0])
                    pending += [] if node in seen else [node]
                    seen.add(node)
        return total

    assert gradient_elements(80) < 2.1 * gradient_elements(40)


def test_a_recurrent_layer_uses_a_weight_that_was_replaced():
    layer = copy.deepcopy(nn.RNN(1, 1, bias=False, nonlinearity="relu"))
    layer.weight_ih_l0 = nn.Parameter(minitorch.ones(1, 1))
    layer.weight_hh_l0 = nn.Parameter(minitorch.full((1, 1), 2.0))
    assert layer(minitorch.ones(3, 1))[0].tolist() == [[1], [3], [7]]


def test_a_state_with_the_batch_first_is_explained():
    with pytest.raises(
        RuntimeError, match=r"\[1, 2, 4\] \(layers \* directions, batch, size\), not \[2, 1, 4\]"
    ):
        nn.GRU(3, 4, batch_first=True)(minitorch.ones(2, 5, 3), minitorch.zeros(2, 1, 4))


def test_equal_scores_average_the_values_that_a_query_may_see():
    zeros, values = minitorch.zeros(3, 1), minitorch.tensor([[2.0], [4.0], [9.0]])
    causal = F.scaled_dot_product_attention(zeros, zeros, values, is_causal=True)
    assert_close(causal, minitorch.tensor([[2.0], [3.0], [5.0]]))
    allowed = minitorch.tensor([[0, 1, 1], [0, 0, 0], [1, 0, 0]]).bool()
    assert_close(
        F.scaled_dot_product_attention(zeros, zeros, values, allowed), minitorch.tensor([[6.5], [0], [2]])
    )


def test_padding_gets_no_attention():
    layer, x = nn.MultiheadAttention(4, 2, batch_first=True), minitorch.randn(1, 3, 4)
    output, weights = layer(x, x, x, key_padding_mask=minitorch.tensor([[False, False, True]]))
    assert weights[0, :, 2].tolist() == [0, 0, 0]
    assert_close(output, layer(x, x[:, :2], x[:, :2], need_weights=False)[0])


def test_a_causal_transformer_does_not_see_the_future():
    model = nn.Transformer(8, 2, 1, 2, 16).eval()
    src, tgt = minitorch.randn(3, 2, 8), minitorch.randn(4, 2, 8)
    whole = model(src, tgt, tgt_mask=model.generate_square_subsequent_mask(4))
    assert_close(whole[:2], model(src, tgt[:2], tgt_mask=model.generate_square_subsequent_mask(2)))
