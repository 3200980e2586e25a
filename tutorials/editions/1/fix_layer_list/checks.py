import torch

from tracer.classroom import expect_equal


def test_every_layer_is_registered_and_used(student):
    for depth in (3, 5):
        net, x = student.Stack(depth), torch.randn(2, 4)
        why = f"parameters() walks _modules. It should find {depth + 1} separate layers, with 2 each."
        expect_equal(
            f"The number of parameters of Stack({depth})", len(list(net.parameters())), 2 * depth + 2, why
        )
        net(x).sum().backward()
        idle = [name for name, parameter in net.named_parameters() if parameter.grad is None]
        expect_equal("Parameters without a gradient", idle, [], "forward must call the registered layers.")
