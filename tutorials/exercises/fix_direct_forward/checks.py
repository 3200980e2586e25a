import torch

from tracer.classroom import expect_close, expect_equal


def test_every_hook_fires(student):
    net, x, fired = student.Net(), torch.randn(2, 4), []
    for name, module in net.named_modules(prefix="net"):
        module.register_forward_hook(lambda *_, name=name: fired.append(name))
    output = net(x)
    why = "Hooks are run by __call__. A module whose forward is called directly runs none."
    expect_equal("The hooks that fired", fired, ["net.block.fc", "net.block", "net.head", "net"], why)
    expect_close("net(x)", output, net.head(x + net.block.fc(x)), "The result should not change.")
