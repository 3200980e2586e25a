from torch import nn

from tracer.classroom import expect_prediction


def test_calls(student, starter):
    modules = []
    with nn.modules.module.register_module_forward_pre_hook(lambda module, args: modules.append(module)):
        starter.run()
    calls = [type(module).__name__ for module in modules]

    def kind_of(name):
        if name not in calls:
            return "a function, or a layer that forward does not use"
        module = modules[calls.index(name)]
        if list(module.children()):
            return "a module with children"
        if calls.count(name) > 1:
            return "a layer that is used more than once"
        return "a layer of the model" if module in modules[0].children() else "a layer inside another"

    expect_prediction(student, "CALLS", calls, concept=kind_of, given=1)
