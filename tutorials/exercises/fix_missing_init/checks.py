import torch
from torch import nn

from tracer.classroom import expect, expect_close, expect_equal


def test_builds_and_runs(student):
    net, x = student.Net(), torch.randn(3, 4)
    expect(isinstance(net, nn.Module), "Net should still be an nn.Module: that is what gives it registries.")
    why = "Module.__init__ makes empty registries. It must run once, before any layer is assigned."
    expect_equal("The names in _modules", list(net._modules), ["hidden", "out"], why)
    expect_close("net(x)", net(x), net.out(net.hidden(x).relu()), "forward was right as it was.")
