import copy

import torch

from tracer.classroom import expect, expect_close, say


def test_the_gradient_reaches_the_encoder(student):
    net, x = student.Net(), torch.randn(5, 4)
    twin = copy.deepcopy(net)
    twin.head(torch.tanh(twin.encoder(x))).sum().backward()
    net(x).sum().backward()
    expect(
        net.encoder.weight.grad is not None,
        say(
            "After backward(), encoder.weight still has no gradient.",
            "backward() 之后，encoder.weight 仍然没有梯度。",
        ),
    )
    expect_close(
        say("The encoder's gradient", "编码器的梯度"), net.encoder.weight.grad, twin.encoder.weight.grad
    )
    expect(
        not net.last_code.requires_grad,
        say(
            "last_code should hold the numbers alone, without their graph.",
            "last_code 应当只保存数值，不带计算图。",
        ),
    )
    expect_close("last_code", net.last_code, torch.tanh(net.encoder(x)))
