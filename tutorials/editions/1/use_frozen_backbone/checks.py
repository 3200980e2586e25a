import torch
from torch import nn

from tracer.classroom import expect, expect_close, expect_equal


def fine_tuner(student):
    backbone = nn.Sequential(nn.Linear(4, 8), nn.BatchNorm1d(8), nn.Dropout())
    return student.FineTuner(backbone, nn.Linear(8, 2))


def test_only_the_head_gets_gradients(student):
    net = fine_tuner(student)
    expect(
        "backbone.0.weight" in net.state_dict(), "The backbone is missing from state_dict(). Keep it a child."
    )
    net(torch.randn(5, 4)).sum().backward()
    learning = [name for name, parameter in net.named_parameters() if parameter.grad is not None]
    why = "backward() fills .grad for each parameter whose requires_grad is True."
    expect_equal("Parameters with a gradient", learning, ["head.weight", "head.bias"], why)


def test_the_backbone_stays_in_eval_mode(student):
    net, x = fine_tuner(student), torch.randn(5, 4)
    net(x)
    why = "In training mode BatchNorm updates its buffers, with or without gradients."
    expect_close("running_mean after a pass", net.backbone[1].running_mean, torch.zeros(8), why)
    for mode in (False, True):
        expect(net.train(mode) is net, "train() should return the module itself, as Module.train does.")
        expect_equal(f"head.training after net.train({mode})", net.head.training, mode)
    why = "train() goes down through all the children, and wakes the backbone's BatchNorm and Dropout."
    expect_close("A second net(x) after net.train()", net(x), net(x), why)
    expect_close("running_mean after net.train()", net.backbone[1].running_mean, torch.zeros(8), why)
