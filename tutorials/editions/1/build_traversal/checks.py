import torch
from torch import nn

from tracer.classroom import expect, expect_equal


def tree(student):
    def module(*parameters, **children):
        made = student.Module()
        made._parameters.update({name: nn.Parameter(torch.ones(2)) for name in parameters})
        made._modules.update(children)
        return made

    return module("scale", body=module(fc=module("weight", "bias"), act=module()), head=module("weight"))


def names(pairs):
    return [name for name, _ in pairs]


MODULES = ["", "body", "body.fc", "body.act", "head"]
PARAMETERS = ["scale", "body.fc.weight", "body.fc.bias", "head.weight"]


def test_named_modules(student):
    net = tree(student)
    why = "A module yields itself, and then each child's whole subtree."
    expect_equal("The paths of named_modules()", names(net.named_modules()), MODULES, why)
    expect_equal(
        "The paths of a second walk", names(net.named_modules()), MODULES, "Each walk starts afresh."
    )
    expect(dict(net.named_modules())["head"] is net._modules["head"], "'head' should come with that module.")


def test_parameters(student):
    net = tree(student)
    why = "A module's own parameters come before its children's. Two with equal values are still two."
    expect_equal("The paths of named_parameters()", names(net.named_parameters()), PARAMETERS, why)
    found = list(net.parameters())
    expect_equal("The number of parameters()", len(found), 4)
    expect(found[0] is net._parameters["scale"], "parameters() should yield the parameters themselves.")


def test_shared_objects_come_once(student):
    net = tree(student)
    net._modules["again"] = net._modules["body"]._modules["fc"]
    net._modules["head"]._parameters["tied"] = net._parameters["scale"]
    why = "An optimizer that got a shared parameter twice would update it twice."
    expect_equal("named_modules() with a shared layer", names(net.named_modules()), MODULES, why)
    expect_equal("named_parameters() with a tied weight", names(net.named_parameters()), PARAMETERS, why)
    expect_equal("The number of parameters() with a tied weight", len(list(net.parameters())), 4, why)
