import torch
from torch import nn

from tracer.classroom import expect, expect_close, expect_equal, say


def fine_tuner(student):
    backbone = nn.Sequential(nn.Linear(4, 8), nn.BatchNorm1d(8), nn.Dropout())
    return student.FineTuner(backbone, nn.Linear(8, 2))


def test_only_the_head_gets_gradients(student):
    net = fine_tuner(student)
    expect(
        "backbone.0.weight" in net.state_dict(),
        say(
            "The backbone is missing from state_dict(). Keep it a child.",
            "state_dict() 里没有主干网络。它必须仍是子模块。",
        ),
    )
    net(torch.randn(5, 4)).sum().backward()
    learning = [name for name, parameter in net.named_parameters() if parameter.grad is not None]
    why = say(
        "backward() fills .grad for each parameter whose requires_grad is True.",
        "requires_grad 为 True 的参数，backward() 都会填写它的 .grad。",
    )
    expect_equal(
        say("Parameters with a gradient", "有梯度的参数"), learning, ["head.weight", "head.bias"], why
    )


def test_the_backbone_stays_in_eval_mode(student):
    net, x = fine_tuner(student), torch.randn(5, 4)
    expect(
        net.head.training,
        say(
            "The head should start in training mode. Only the backbone is frozen.",
            "分类头起初应当处于训练模式。冻结的只是主干网络。",
        ),
    )
    net(x)
    why = say(
        "In training mode BatchNorm updates its buffers, with or without gradients.",
        "训练模式下，不论有没有梯度，BatchNorm 都会更新缓冲区。",
    )
    expect_close(
        say("running_mean after a pass", "运行一次之后的 running_mean"),
        net.backbone[1].running_mean,
        torch.zeros(8),
        why,
    )
    for mode in (False, True):
        expect(
            net.train(mode) is net,
            say(
                "train() should return the module itself, as Module.train does.",
                "train() 应当像 Module.train 那样返回模块自己。",
            ),
        )
        expect_equal(
            say(f"head.training after net.train({mode})", f"net.train({mode}) 之后的 head.training"),
            net.head.training,
            mode,
        )
        expect_equal(
            say(f"net.training after net.train({mode})", f"net.train({mode}) 之后的 net.training"),
            net.training,
            mode,
        )
    why = say(
        "train() goes down through all the children, and wakes the backbone's BatchNorm and Dropout.",
        "train() 会传遍所有子模块，把主干网络的 BatchNorm 和 Dropout 也唤醒。",
    )
    first, norm, _ = net.backbone
    features = norm.weight * first(x) / (1 + norm.eps) ** 0.5 + norm.bias
    expect_close(
        say("net(x) after net.train()", "net.train() 之后的 net(x)"), net(x), net.head(features), why
    )
    expect_close(
        say("running_mean after net.train()", "net.train() 之后的 running_mean"),
        net.backbone[1].running_mean,
        torch.zeros(8),
        why,
    )
