import torch
import torch.nn.functional as F

from tracer.classroom import expect, expect_close, expect_equal, say


def built(student):
    layer = student.CenteredConv(2, 4)
    shapes = {name: list(parameter.shape) for name, parameter in layer.named_parameters()}
    expect_equal(
        say("The parameters", "参数"),
        shapes,
        {"weight": [4, 2, 3, 3], "bias": [4]},
        say("The layer holds the state.", "状态由层来持有。"),
    )
    return layer


def test_state(student):
    expect(
        built(student).weight.std() > 0,
        say(
            "The weight should start random, and all its values are the same.",
            "权重应当随机初始化，现在所有的值都一样。",
        ),
    )


def test_output_and_gradient(student):
    layer, x = built(student), torch.randn(1, 2, 5, 5)
    weight, bias = torch.randn(4, 2, 3, 3, requires_grad=True), torch.randn(4)
    layer.load_state_dict({"weight": weight, "bias": bias})
    expected = F.conv2d(x, weight - weight.flatten(1).mean(1).view(4, 1, 1, 1), bias, padding=1)
    output = layer(x)
    expect_close(
        "layer(x)",
        output,
        expected,
        say(
            "Each filter, weight[i], loses its own mean at every call.",
            "每次调用时，每个卷积核 weight[i] 都要减去它自己的均值。",
        ),
    )
    expect_close(
        say("The weight after a call", "调用之后的 weight"),
        layer.weight,
        weight,
        say("Centre a copy, not the parameter.", "中心化的应当是副本，而不是参数本身。"),
    )
    (output.sum() + expected.sum()).backward()
    expect_close(
        "weight.grad",
        layer.weight.grad,
        weight.grad,
        say("The centring must stay in the graph.", "中心化必须留在计算图里。"),
    )
