import copy

import torch

from tracer.classroom import expect, expect_close


def test_the_gradient_reaches_the_encoder(student):
    net, x = student.Net(), torch.randn(5, 4)
    twin = copy.deepcopy(net)
    twin.head(torch.tanh(twin.encoder(x))).sum().backward()
    net(x).sum().backward()
    expect(net.encoder.weight.grad is not None, "After backward(), encoder.weight still has no gradient.")
    expect_close("The encoder's gradient", net.encoder.weight.grad, twin.encoder.weight.grad)
    expect(not net.last_code.requires_grad, "last_code should hold the numbers alone, without their graph.")
