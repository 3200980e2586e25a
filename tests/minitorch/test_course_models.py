"""Whole models, written as course code is, learn on minitorch."""

import pytest

import minitorch
from tests.minitorch.course import MODEL_NAMES, build, train_on_digits


def test_a_cnn_learns_the_digits():
    _, accuracy = train_on_digits(minitorch, epochs=4)
    assert accuracy >= 0.95


@pytest.mark.parametrize("name", MODEL_NAMES)
def test_a_small_step_downhill_lowers_the_loss(name):
    minitorch.manual_seed(0)
    model, args = build(name, minitorch)

    def closure():
        minitorch.manual_seed(1)  # the same dropout masks each time
        output = model(*args)
        loss = sum(
            part.square().mean()
            for part in (output if isinstance(output, tuple) else [output])
            if isinstance(part, minitorch.Tensor)
        )
        loss.backward()
        return loss.item()

    before = minitorch.optim.SGD(model.parameters(), lr=1e-3).step(closure)
    assert [name for name, parameter in model.named_parameters() if parameter.grad is None] == []
    assert closure() < before
