"""Whole models, written as course code is, give PyTorch's numbers under the same seed."""

import pytest
import torch

import minitorch
from tests.minitorch.course import MODEL_NAMES, build, train_on_digits
from tests.parity.programs import assert_agree, observed


@pytest.mark.parametrize("name", MODEL_NAMES)
def test_initial_weights(name):
    assert_agree(lambda torch: list(build(name, torch)[0].state_dict().items()), tolerance=1e-6)


@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize("name", MODEL_NAMES)
def test_outputs_gradients_and_buffers(name, training):
    def program(torch):
        model, args = build(name, torch)
        return observed(torch, model, model.train(training)(*args), [])

    assert_agree(program, tolerance=2e-4)


def test_training_follows_pytorchs_loss():
    ours, _ = train_on_digits(minitorch, epochs=1)
    theirs, _ = train_on_digits(torch, epochs=1)
    assert len(theirs) >= 20
    assert ours == pytest.approx(theirs, rel=1e-4)
