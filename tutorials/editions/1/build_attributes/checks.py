import torch
from torch import nn

from tracer.classroom import expect, expect_equal, expect_raises


def expect_place(net, name, value, place):
    places = [p for p in ("_parameters", "_buffers", "_modules", "__dict__") if name in getattr(net, p)]
    what = f"Where {name!r} is after it was given a {type(value).__name__}"
    expect_equal(what, places, [place], "__setattr__ files a value in one place, chosen by its type.")
    expect(getattr(net, name) is value, f"net.{name} should give back the very object that was assigned.")


def examples(student):
    return [
        ("weight", nn.Parameter(torch.ones(2)), "_parameters"),
        ("child", type("Layer", (student.Module,), {})(), "_modules"),
        ("mask", torch.ones(2, requires_grad=True), "__dict__"),
        ("size", 3, "__dict__"),
    ]


def test_values_are_filed_by_type(student):
    net = student.Module()
    for name, value, place in examples(student):
        setattr(net, name, value)
        expect_place(net, name, value, place)


def test_buffers(student):
    net, first, second = student.Module(), torch.zeros(2), torch.ones(2)
    net.register_buffer("mean", first)
    expect_place(net, "mean", first, "_buffers")
    net.mean = second
    expect_place(net, "mean", second, "_buffers")


def test_assigning_again_moves_the_name(student):
    net = student.Module()
    for _, value, place in examples(student) * 2:
        net.thing = value
        expect_place(net, "thing", value, place)


def test_errors(student):
    with expect_raises("Reading an unknown name", AttributeError, "hasattr() and copy rely on that error."):
        _ = student.Module().nothing
    unready = object.__new__(student.Module)
    why = "There are no registries yet. Looking for one must not call __getattr__ without end."
    with expect_raises("Assigning a Parameter before Module.__init__", AttributeError, why):
        unready.weight = nn.Parameter(torch.ones(2))
