import pytest
import torch
import torch.nn.functional as F
from torch import nn

from tracer.classroom import expect, expect_close, expect_equal, expect_own_work, say


@pytest.fixture(autouse=True)
def own_work(student):
    expect_own_work(student)


def test_linear(student):
    layer, x = student.Linear(3, 2), torch.randn(4, 3)
    shapes = {name: list(parameter.shape) for name, parameter in layer.named_parameters()}
    expect_equal(
        say("The parameters of Linear(3, 2)", "Linear(3, 2) 的参数"), shapes, {"weight": [2, 3], "bias": [2]}
    )
    layer.bias = nn.Parameter(torch.randn(2))
    expect_close(
        "layer(x)",
        layer(x),
        F.linear(x, layer.weight, layer.bias),
        say("It is x @ weight.T + bias.", "应当是 x @ weight.T + bias。"),
    )


def test_the_stages_work_together(student):
    net, twin, x, seen = student.Net(), student.Net(), torch.randn(4, 2), []
    keys = ["hidden.bias", "hidden.weight", "out.bias", "out.weight"]
    expect_equal(
        say("The keys of state_dict(), sorted", "state_dict() 的键（已排序）"), sorted(net.state_dict()), keys
    )
    twin.load_state_dict(net.state_dict())
    twin.hidden.register_forward_hook(lambda module, args, output: seen.append(list(output.shape)))
    expect_close(
        say("The output of a loaded copy", "加载了权重的副本的输出"),
        twin(x),
        net(x),
        say("It should have the same weights.", "它的权重应当完全相同。"),
    )
    expect_equal(say("What a hook on `hidden` saw", "`hidden` 上的钩子看到的内容"), seen, [[4, 16]])
    net.eval()
    expect_equal(
        say("out.training after net.eval()", "net.eval() 之后的 out.training"), net.out.training, False
    )


def test_learns_exclusive_or(student):
    corners = torch.tensor([[-1.0, -1.0], [-1.0, 1.0], [1.0, -1.0], [1.0, 1.0]]).repeat(4, 1)
    x, labels = corners + 0.1 * torch.randn(16, 2), torch.tensor([1, 0, 0, 1] * 4)
    net = student.Net()
    net.eval()
    first, bias, stale = net.hidden.weight.detach().clone(), net.out.bias, []
    bias.register_hook(lambda _: stale.append(bias.grad is not None and bool(bias.grad.any())))
    student.fit(net, x, labels)
    right = (net(x).argmax(dim=1) == labels).sum().item()
    why = say(
        "Each step is: clear the gradients, forward, loss, backward, update. The weights must start random.",
        "每一步依次是：清空梯度、前向、算损失、反向、更新。权重必须随机初始化。",
    )
    expect_equal(say("Points classified correctly, of 16", "16 个点中分类正确的个数"), right, 16, why)
    expect_equal(
        say(
            "net.training after fit() on a net in eval mode", "对评估模式的网络执行 fit() 之后的 net.training"
        ),
        net.training,
        True,
        say("Call net.train() first.", "请先调用 net.train()。"),
    )
    expect(
        not torch.equal(net.hidden.weight, first),
        say("The hidden layer has not learned. Update it too.", "隐藏层没有学习。它也要更新。"),
    )
    expect(
        not any(stale),
        say(
            "A backward() added to the gradients of the step before. Clear them in between.",
            "backward() 把梯度加到了上一步的梯度上。两步之间要清空。",
        ),
    )
