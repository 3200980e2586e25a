import torch
from torch import nn

from tracer.classroom import expect_close, expect_equal, say


def test_every_layer_is_registered_and_used(student):
    for depth in (3, 5):
        net, x = student.Stack(depth), torch.randn(2, 4)
        why = say(
            f"parameters() walks _modules. It should find {depth + 1} separate layers, with 2 each.",
            f"parameters() 遍历的是 _modules。它应当找到 {depth + 1} 个不同的层，每层 2 个参数。",
        )
        expect_equal(
            say(f"The number of parameters of Stack({depth})", f"Stack({depth}) 的参数张量个数"),
            len(list(net.parameters())),
            2 * depth + 2,
            why,
        )
        net(x).sum().backward()
        idle = [name for name, parameter in net.named_parameters() if parameter.grad is None]
        expect_equal(
            say("Parameters without a gradient", "没有梯度的参数"),
            idle,
            [],
            say("forward must call the registered layers.", "forward 必须调用已注册的那些层。"),
        )
        hidden = x
        for layer in net.modules():
            if isinstance(layer, nn.Linear) and layer is not net.out:
                hidden = layer(hidden).tanh()
        expect_close(
            "net(x)",
            net(x),
            net.out(hidden),
            say("Each layer should still be followed by its tanh.", "每一层后面仍然应当跟着 tanh。"),
        )
