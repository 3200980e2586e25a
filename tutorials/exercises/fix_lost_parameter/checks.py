import torch

from tracer.classroom import expect, expect_close, expect_equal


def test_both_are_learned(student):
    layer, x = student.Dense(30, 20), torch.randn(2, 30)
    why = "Only a Parameter goes into _parameters. Any other tensor lands in __dict__."
    expect_equal("The names in _parameters", sorted(layer._parameters), ["bias", "weight"], why)
    spread = layer.weight.std().item()
    expect(0.08 < spread < 0.12, f"The weight should start with a spread of 0.1, and has {spread:.2f}.")
    expect_close("The first bias", layer.bias, torch.zeros(20))
    layer(x).sum().backward()
    expect_close("weight.grad", layer.weight.grad, x.T @ torch.ones(2, 20), "forward must use the parameter.")
    expect_close("bias.grad", layer.bias.grad, torch.full((20,), 2.0), "forward must use the parameter.")
