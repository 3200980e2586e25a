import torch
from torch import nn

from tracer.classroom import expect, expect_close, say


def test_each_prediction_meets_its_own_target(student):
    net, x, target = nn.Linear(3, 1), torch.randn(6, 3), torch.randn(6)
    loss = student.loss_of(net, x, target)
    why = say(
        "[6, 1] against [6] broadcasts to [6, 6]: each prediction is compared with all six targets.",
        "[6, 1] 与 [6] 会广播成 [6, 6]：每个预测都和全部六个目标比较了一遍。",
    )
    expect_close(say("The loss", "损失"), loss, ((net(x)[:, 0] - target) ** 2).mean(), why)
    expect(
        getattr(loss, "requires_grad", False),
        say(
            "The loss has left the graph, so backward() cannot use it.",
            "损失已经脱离计算图，无法用于 backward()。",
        ),
    )
