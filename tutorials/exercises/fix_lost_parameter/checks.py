import torch

from tracer.classroom import expect, expect_close, expect_equal, say


def test_both_are_learned(student):
    layer, x = student.Dense(30, 20), torch.randn(2, 30)
    why = say(
        "Only a Parameter goes into _parameters. Any other tensor lands in __dict__.",
        "只有 Parameter 才会进入 _parameters，其他张量都落在 __dict__ 里。",
    )
    expect_equal(
        say("The names in _parameters", "_parameters 里的名字"),
        sorted(layer._parameters),
        ["bias", "weight"],
        why,
    )
    spread = layer.weight.std().item()
    expect(
        0.08 < spread < 0.12,
        say(
            f"The weight should start with a spread of 0.1, and has {spread:.2f}.",
            f"权重初始的标准差应当是 0.1，实际是 {spread:.2f}。",
        ),
    )
    expect_close(say("The first bias", "bias 的初始值"), layer.bias, torch.zeros(20))
    layer(x).sum().backward()
    expect_close(
        "weight.grad",
        layer.weight.grad,
        x.T @ torch.ones(2, 20),
        say("forward must use the parameter.", "forward 必须用到这个参数。"),
    )
    expect_close(
        "bias.grad",
        layer.bias.grad,
        torch.full((20,), 2.0),
        say("forward must use the parameter.", "forward 必须用到这个参数。"),
    )
