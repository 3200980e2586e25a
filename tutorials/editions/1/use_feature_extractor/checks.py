import torch
from torch import nn

from tracer.classroom import expect, expect_close, expect_equal, expect_raises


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
    expect(isinstance(features, dict), f"extract() should return a dict, and returned {features!r}.")
    expect_equal("The keys", sorted(features), ["body.0", "head"], "Each hook stores under its own name.")
    return features


def test_outputs(student):
    net, x = Net(), torch.randn(3, 4)
    features = extracted(student, net, x)
    expect_close("The feature 'body.0'", features["body.0"], net.body[0](x), "It is that module's output.")
    expect_close("The feature 'head'", features["head"], net(x), "It is that module's output.")


def test_removes_its_own_hooks_only(student):
    net, calls = Net(), []
    net.head.register_forward_hook(lambda *_: calls.append("head"))
    extracted(student, net, torch.randn(3, 4))
    expect_equal("How often the model ran", len(calls), 1, "One pass serves all the hooks.")
    why = "The model had one hook of its own. A handle removes just the hook that it came from."
    expect_equal("The number of hooks afterwards", hook_count(net), 1, why)


def test_cleans_up_after_an_error(student):
    net = Net()
    with expect_raises("extract() with an input of the wrong size", RuntimeError, "Let the error through."):
        student.extract(net, torch.randn(3, 5), ["head"])
    expect_equal("The number of hooks after an error", hook_count(net), 0, "Remove them in `finally`.")
