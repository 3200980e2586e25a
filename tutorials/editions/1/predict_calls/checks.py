from torch import nn

from tracer.classroom import expect_prediction


def test_calls(student, starter):
    calls = []
    with nn.modules.module.register_module_forward_pre_hook(lambda m, args: calls.append(type(m).__name__)):
        starter.run()
    expect_prediction(student, "CALLS", calls)
