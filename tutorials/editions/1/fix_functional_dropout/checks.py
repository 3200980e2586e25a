import torch

from tracer.classroom import expect


def test_dropout_follows_the_mode(student):
    net, x, dropped = student.Net(), torch.randn(50, 4), []
    net.out.register_forward_pre_hook(lambda _, args: dropped.append((args[0] == 0).float().mean().item()))
    net.eval()(x)
    expect(
        dropped[-1] == 0,
        f"Eval mode should drop nothing, and dropped {dropped[-1]:.0%}. F.dropout cannot see self.training.",
    )
    net.train()(x)
    expect(0.4 < dropped[-1] < 0.6, f"In training mode half should be dropped, and {dropped[-1]:.0%} was.")
