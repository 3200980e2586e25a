import pytest
import torch
from torch import nn

from tracer.classroom import expect, expect_equal, expect_own_work, say


@pytest.fixture(autouse=True)
def own_work(student):
    expect_own_work(student)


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
    why = say(
        "A module yields itself, and then each child's whole subtree.",
        "模块先给出自己，再依次给出每个子模块的整棵子树。",
    )
    expect_equal(
        say("The paths of named_modules()", "named_modules() 给出的路径"),
        names(net.named_modules()),
        MODULES,
        why,
    )
    expect_equal(
        say("The paths of a second walk", "第二次遍历的路径"),
        names(net.named_modules()),
        MODULES,
        say("Each walk starts afresh.", "每次遍历都从头开始。"),
    )
    expect(
        dict(net.named_modules())["head"] is net._modules["head"],
        say("'head' should come with that module.", "与 'head' 一起给出的应当是那个模块。"),
    )


def test_parameters(student):
    net = tree(student)
    why = say(
        "A module's own parameters come before its children's. Two with equal values are still two.",
        "模块自己的参数排在子模块的参数之前。数值相等的两个参数仍然是两个。",
    )
    expect_equal(
        say("The paths of named_parameters()", "named_parameters() 给出的路径"),
        names(net.named_parameters()),
        PARAMETERS,
        why,
    )
    expect(
        dict(net.named_parameters())["scale"] is net._parameters["scale"],
        say("'scale' should come with the parameter itself.", "与 'scale' 一起给出的应当是参数本身。"),
    )
    found = list(net.parameters())
    expect_equal(say("The number of parameters()", "parameters() 的个数"), len(found), 4)
    expect(
        found[0] is net._parameters["scale"],
        say("parameters() should yield the parameters themselves.", "parameters() 应当给出参数本身。"),
    )


def test_shared_objects_come_once(student):
    net = tree(student)
    net._modules["again"] = net._modules["body"]._modules["fc"]
    net._modules["head"]._parameters["tied"] = net._parameters["scale"]
    why = say(
        "An optimizer that got a shared parameter twice would update it twice.",
        "共享的参数如果给了优化器两次，就会被更新两次。",
    )
    expect_equal(
        say("named_modules() with a shared layer", "有共享层时的 named_modules()"),
        names(net.named_modules()),
        MODULES,
        why,
    )
    expect_equal(
        say("named_parameters() with a tied weight", "有绑定权重时的 named_parameters()"),
        names(net.named_parameters()),
        PARAMETERS,
        why,
    )
    expect_equal(
        say("The number of parameters() with a tied weight", "有绑定权重时 parameters() 的个数"),
        len(list(net.parameters())),
        4,
        why,
    )
