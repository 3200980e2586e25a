from torch import Tensor, nn

from tracer.classroom import expect_prediction


def kind_of(value):
    if isinstance(value, nn.Module):
        return "a layer with parameters" if list(value.parameters()) else "a layer without parameters"
    if not isinstance(value, Tensor):
        return "layers in a plain list, tuple or dict"
    if isinstance(value, nn.Parameter):
        return "a Parameter"
    if value.grad_fn:
        return "the result of arithmetic on a Parameter"
    return "a tensor with requires_grad=True" if value.requires_grad else "a tensor given to register_buffer"


def test_registries(student, starter):
    net = starter.Net()
    places = ("_parameters", "_buffers", "_modules", "__dict__")
    found = {name: place for name in starter.REGISTRY for place in places if name in getattr(net, place)}
    expect_prediction(student, "REGISTRY", found, concept=lambda name: kind_of(getattr(net, name)))
