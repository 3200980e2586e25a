import torch
from torch import nn

from tracer.classroom import expect, expect_close


def test_each_prediction_meets_its_own_target(student):
    net, x, target = nn.Linear(3, 1), torch.randn(6, 3), torch.randn(6)
    loss = student.loss_of(net, x, target)
    why = "[6, 1] against [6] broadcasts to [6, 6]: each prediction is compared with all six targets."
    expect_close("The loss", loss, ((net(x)[:, 0] - target) ** 2).mean(), why)
    expect(getattr(loss, "requires_grad", False), "The loss has left the graph, so backward() cannot use it.")
