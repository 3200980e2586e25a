from torch import nn

from tracer.classroom import expect_prediction


def test_order(student, starter):
    names = []

    def note(module, name, value):
        names.append(name)

    with (
        nn.modules.module.register_module_parameter_registration_hook(note),
        nn.modules.module.register_module_module_registration_hook(note),
    ):
        starter.Net()
    expect_prediction(student, "ORDER", names)
