import torch
import torch.nn.functional as F

from tracer.classroom import expect, expect_equal, say


def test_one_step_moves_every_parameter(student, starter):
    net = starter.Net()
    optimizer = student.prepare(net, 3)
    expect(
        isinstance(optimizer, torch.optim.Optimizer),
        say(
            f"prepare() should return an optimizer, not {optimizer!r}.",
            f"prepare() 应当返回优化器，而不是 {optimizer!r}。",
        ),
    )
    output = net(torch.randn(3, 4))
    expect_equal(
        say("The number of classes", "类别数"),
        output.shape[1],
        3,
        say("The head should still be replaced.", "分类头仍然要换掉。"),
    )
    before = {name: parameter.detach().clone() for name, parameter in net.named_parameters()}
    F.cross_entropy(output, torch.tensor([0, 1, 2])).backward()
    optimizer.step()
    stuck = [name for name, parameter in net.named_parameters() if torch.equal(parameter, before[name])]
    why = say(
        "An optimizer updates the tensors that it was given when it was made, and no others.",
        "优化器只更新创建它时交给它的那些张量。",
    )
    expect_equal(say("Parameters that a step left unchanged", "一步之后没有变化的参数"), stuck, [], why)
