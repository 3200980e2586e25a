import torch
import torch.nn.functional as F

from tracer.classroom import expect, expect_equal


def test_one_step_moves_every_parameter(student, starter):
    net = starter.Net()
    optimizer = student.prepare(net, 3)
    expect(
        isinstance(optimizer, torch.optim.Optimizer),
        f"prepare() should return an optimizer, not {optimizer!r}.",
    )
    output = net(torch.randn(3, 4))
    expect_equal("The number of classes", output.shape[1], 3, "The head should still be replaced.")
    before = {name: parameter.detach().clone() for name, parameter in net.named_parameters()}
    F.cross_entropy(output, torch.tensor([0, 1, 2])).backward()
    optimizer.step()
    stuck = [name for name, parameter in net.named_parameters() if torch.equal(parameter, before[name])]
    why = "An optimizer updates the tensors that it was given when it was made, and no others."
    expect_equal("Parameters that a step left unchanged", stuck, [], why)
