import contextlib

import torch
from torch import nn

from tracer.classroom import expect, expect_close, expect_equal, expect_raises, say


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.head = nn.Linear(4, 2)
        self.body = nn.Sequential(nn.Linear(4, 4), nn.Tanh())

    def forward(self, x):
        return self.head(x + self.body(x))


def hook_count(net):
    return sum(len(module._forward_hooks) for module in net.modules())


def extracted(student, net, x):
    features = student.extract(net, x, ["body.0", "head"])
    expect(
        isinstance(features, dict),
        say(
            f"extract() should return a dict, and returned {features!r}.",
            f"extract() 应当返回字典，却返回了 {features!r}。",
        ),
    )
    expect_equal(
        say("The keys", "键"),
        sorted(features),
        ["body.0", "head"],
        say("Each hook stores under its own name.", "每个钩子要用自己的名字来保存。"),
    )
    return features


def test_outputs(student):
    net, x = Net(), torch.randn(3, 4)
    features = extracted(student, net, x)
    expect_close(
        say("The feature 'body.0'", "特征 'body.0'"),
        features["body.0"],
        net.body[0](x),
        say("It is that module's output.", "它应当是那个模块的输出。"),
    )
    expect_close(
        say("The feature 'head'", "特征 'head'"),
        features["head"],
        net(x),
        say("It is that module's output.", "它应当是那个模块的输出。"),
    )


def test_outputs_survive_a_layer_that_works_in_place(student):
    net, x = Net(), torch.randn(3, 4)
    net.body[1] = nn.ReLU(inplace=True)
    why = say(
        "The next layer is ReLU(inplace=True), which overwrites the tensor that your hook was given.",
        "下一层是 ReLU(inplace=True)，它会覆盖钩子拿到的那个张量。",
    )
    expect_close(
        say("The feature 'body.0'", "特征 'body.0'"),
        extracted(student, net, x)["body.0"],
        net.body[0](x),
        why,
    )


def test_removes_its_own_hooks_only(student):
    net, calls = Net(), []
    net.head.register_forward_hook(lambda *_: calls.append("head"))
    extracted(student, net, torch.randn(3, 4))
    expect_equal(
        say("How often the model ran", "模型运行的次数"),
        len(calls),
        1,
        say("One pass serves all the hooks.", "运行一次，就够所有钩子用了。"),
    )
    why = say(
        "The model had one hook of its own. A handle removes just the hook that it came from.",
        "模型原本有一个自己的钩子。句柄只移除与它对应的那个钩子。",
    )
    expect_equal(say("The number of hooks afterwards", "事后钩子的个数"), hook_count(net), 1, why)


def test_cleans_up_after_an_error(student):
    net = Net()
    with expect_raises(
        say("extract() with an input of the wrong size", "输入大小不对时的 extract()"),
        RuntimeError,
        say("Let the error through.", "请让异常照常抛出。"),
    ):
        student.extract(net, torch.randn(3, 5), ["head"])
    expect_equal(
        say("The number of hooks after an error", "出错之后钩子的个数"),
        hook_count(net),
        0,
        say("Remove them in `finally`.", "请在 `finally` 里移除它们。"),
    )
    with contextlib.suppress(AttributeError, KeyError, ValueError):
        student.extract(net, torch.randn(3, 4), ["head", "tail"])
    why = say(
        "Looking up a name can fail too, when some hooks are registered already.",
        "按名字查找也可能出错，而那时已经注册了一些钩子。",
    )
    expect_equal(
        say("The number of hooks after an unknown name", "遇到不存在的名字之后钩子的个数"),
        hook_count(net),
        0,
        why,
    )
