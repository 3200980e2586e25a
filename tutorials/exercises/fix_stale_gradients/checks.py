import torch
from torch import nn

from tracer.classroom import expect_close, say


def test_each_step_uses_its_own_gradient(student):
    net = nn.Linear(3, 1, bias=False)
    batches = [(torch.randn(8, 3), torch.randn(8, 1)) for _ in range(3)]
    weight = net.weight.detach().clone()
    for x, y in batches:
        weight -= 0.1 * 2 * (x @ weight.T - y).T @ x / len(x)
    student.train(net, batches)
    why = say(
        "backward() adds to .grad. Each step() should find this batch's gradient there, and nothing else.",
        "backward() 是往 .grad 上累加。每次 step() 时，那里应当只有这一批的梯度。",
    )
    expect_close(say("The weight after three steps", "三步之后的权重"), net.weight, weight, why)
