import torch
import torch.nn.functional as F
from torch import nn

from tracer.classroom import expect_close, expect_equal


def test_linear(student):
    layer, x = student.Linear(3, 2), torch.randn(4, 3)
    shapes = {name: list(parameter.shape) for name, parameter in layer.named_parameters()}
    expect_equal("The parameters of Linear(3, 2)", shapes, {"weight": [2, 3], "bias": [2]})
    layer.bias = nn.Parameter(torch.randn(2))
    expect_close("layer(x)", layer(x), F.linear(x, layer.weight, layer.bias), "It is x @ weight.T + bias.")


def test_the_stages_work_together(student):
    net, twin, x, seen = student.Net(), student.Net(), torch.randn(4, 2), []
    keys = ["hidden.bias", "hidden.weight", "out.bias", "out.weight"]
    expect_equal("The keys of state_dict(), sorted", sorted(net.state_dict()), keys)
    twin.load_state_dict(net.state_dict())
    twin.hidden.register_forward_hook(lambda module, args, output: seen.append(list(output.shape)))
    expect_close("The output of a loaded copy", twin(x), net(x), "It should have the same weights.")
    expect_equal("What a hook on `hidden` saw", seen, [[4, 16]])
    net.eval()
    expect_equal("out.training after net.eval()", net.out.training, False)


def test_learns_exclusive_or(student):
    corners = torch.tensor([[-1.0, -1.0], [-1.0, 1.0], [1.0, -1.0], [1.0, 1.0]]).repeat(4, 1)
    x, labels = corners + 0.1 * torch.randn(16, 2), torch.tensor([1, 0, 0, 1] * 4)
    net = student.Net()
    net.eval()
    student.fit(net, x, labels)
    right = (net(x).argmax(dim=1) == labels).sum().item()
    why = "Each step is: clear the gradients, forward, loss, backward, update. The weights must start random."
    expect_equal("Points classified correctly, of 16", right, 16, why)
    expect_equal(
        "net.training after fit() on a net in eval mode", net.training, True, "Call net.train() first."
    )
