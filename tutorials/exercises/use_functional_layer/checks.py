import torch
import torch.nn.functional as F

from tracer.classroom import expect, expect_close, expect_equal


def built(student):
    layer = student.CenteredConv(2, 4)
    shapes = {name: list(parameter.shape) for name, parameter in layer.named_parameters()}
    expect_equal(
        "The parameters", shapes, {"weight": [4, 2, 3, 3], "bias": [4]}, "The layer holds the state."
    )
    return layer


def test_state(student):
    expect(
        built(student).weight.std() > 0, "The weight should start random, and all its values are the same."
    )


def test_output_and_gradient(student):
    layer, x = built(student), torch.randn(1, 2, 5, 5)
    weight, bias = torch.randn(4, 2, 3, 3, requires_grad=True), torch.randn(4)
    layer.load_state_dict({"weight": weight, "bias": bias})
    expected = F.conv2d(x, weight - weight.flatten(1).mean(1).view(4, 1, 1, 1), bias, padding=1)
    output = layer(x)
    expect_close("layer(x)", output, expected, "Each filter, weight[i], loses its own mean at every call.")
    expect_close("The weight after a call", layer.weight, weight, "Centre a copy, not the parameter.")
    (output.sum() + expected.sum()).backward()
    expect_close("weight.grad", layer.weight.grad, weight.grad, "The centring must stay in the graph.")
