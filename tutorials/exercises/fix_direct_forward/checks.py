import torch

from tracer.classroom import expect_close, expect_equal, say


def test_every_hook_fires(student):
    net, x, fired = student.Net(), torch.randn(2, 4), []
    for name, module in net.named_modules(prefix="net"):
        module.register_forward_hook(lambda *_, name=name: fired.append(name))
    output = net(x)
    why = say(
        "Hooks are run by __call__. A module whose forward is called directly runs none.",
        "钩子由 __call__ 执行。直接调用 forward，钩子一个也不会执行。",
    )
    expect_equal(
        say("The hooks that fired", "触发了的钩子"),
        fired,
        ["net.block.fc", "net.block", "net.head", "net"],
        why,
    )
    expect_close(
        "net(x)",
        output,
        net.head(x + net.block.fc(x)),
        say("The result should not change.", "结果不应改变。"),
    )
