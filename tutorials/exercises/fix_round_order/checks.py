import copy

import torch
import torch.nn.functional as F
from torch import nn

from tracer.classroom import expect_close, say


def test_each_step_applies_its_own_gradient(student):
    net, x, y = nn.Linear(3, 1), torch.randn(8, 3), torch.randn(8, 1)
    optimizer = torch.optim.SGD(net.parameters(), lr=0.1)
    for number in (1, 2):
        twin = copy.deepcopy(net)
        twin.zero_grad()
        F.mse_loss(twin(x), y).backward()
        student.train_step(net, optimizer, x, y)
        why = say(
            "A step subtracts the rate times this batch's gradient.",
            "每一步减去的，是学习率乘以这一批的梯度。",
        )
        expect_close(
            say(f"The weight after step {number}", f"第 {number} 步之后的权重"),
            net.weight,
            twin.weight - 0.1 * twin.weight.grad,
            why,
        )
