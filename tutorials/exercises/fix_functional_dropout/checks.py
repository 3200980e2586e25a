import torch

from tracer.classroom import expect, expect_close, say


def test_dropout_follows_the_mode(student):
    net, x, dropped = student.Net(), torch.randn(50, 4), []
    net.out.register_forward_pre_hook(lambda _, args: dropped.append((args[0] == 0).float().mean().item()))
    net.eval()(x)
    expect(
        dropped[-1] == 0,
        say(
            f"Eval mode should drop nothing, and dropped {dropped[-1]:.0%}. "
            "F.dropout cannot see self.training.",
            f"评估模式不应丢弃任何值，却丢弃了 {dropped[-1]:.0%}。F.dropout 看不到 self.training。",
        ),
    )
    net.train()(x)
    expect(
        0.4 < dropped[-1] < 0.6,
        say(
            f"In training mode half should be dropped, and {dropped[-1]:.0%} was.",
            f"训练模式下应当丢弃一半，实际是 {dropped[-1]:.0%}。",
        ),
    )
    hidden, given = net.hidden(x), []
    net.out.register_forward_pre_hook(lambda _, args: given.append(args[0]))
    net(x)
    why = say(
        "Dropout divides what it keeps by 1 - p, so that both modes agree on average.",
        "Dropout 把保留的值除以 1 - p，使两种模式的均值一致。",
    )
    expect_close(
        say("What training mode keeps", "训练模式下保留的值"), given[0], 2 * hidden * (given[0] != 0), why
    )
