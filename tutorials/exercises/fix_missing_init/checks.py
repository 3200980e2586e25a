import torch
from torch import nn

from tracer.classroom import expect, expect_close, expect_equal, say


def test_builds_and_runs(student):
    net, x = student.Net(), torch.randn(3, 4)
    expect(
        isinstance(net, nn.Module),
        say(
            "Net should still be an nn.Module: that is what gives it registries.",
            "Net 仍然应当是 nn.Module：注册表正是由此而来。",
        ),
    )
    why = say(
        "Module.__init__ makes empty registries. It must run once, before any layer is assigned.",
        "Module.__init__ 会建立空的注册表。它必须在给任何层赋值之前执行，且只执行一次。",
    )
    expect_equal(
        say("The names in _modules", "_modules 里的名字"), list(net._modules), ["hidden", "out"], why
    )
    expect_close(
        "net(x)",
        net(x),
        net.out(net.hidden(x).relu()),
        say("forward was right as it was.", "forward 原来就是对的。"),
    )
