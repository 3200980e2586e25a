from torch import nn

from tracer.classroom import expect_prediction


def test_order(student, starter):
    names, kinds = [], {}

    def note(module, name, value):
        names.append(name)
        if isinstance(module, starter.Net):
            kinds[name] = "a layer of the model" if isinstance(value, nn.Module) else "the model's parameter"
        else:
            kinds[name] = "a child of a Sequential" if isinstance(value, nn.Module) else "a layer's parameter"

    with (
        nn.modules.module.register_module_parameter_registration_hook(note),
        nn.modules.module.register_module_module_registration_hook(note),
    ):
        starter.Net()
    expect_prediction(student, "ORDER", names, concept=kinds.get)
