import torch

from tracer.classroom import expect_close, expect_equal, say


def test_each_layer_runs_once(student):
    block, x, called = student.Block(), torch.randn(5, 4), []
    for name, child in block.named_children():
        child.register_forward_pre_hook(lambda *_, name=name: called.append(name))
    output = block(x)
    why = say(
        "Layers are made in __init__ and wired in forward. Each BatchNorm keeps statistics of its own.",
        "层在 __init__ 里创建，在 forward 里连接。每个 BatchNorm 有自己的统计量。",
    )
    expect_equal(say("The layers that ran", "执行了的层"), called, ["fc1", "norm1", "fc2", "norm2"], why)
    expect_close("block(x)", output, x + block.norm2(block.fc2(block.norm1(block.fc1(x)).relu())))
