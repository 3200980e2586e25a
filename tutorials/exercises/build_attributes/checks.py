import itertools

import pytest
import torch
from torch import nn

from tracer.classroom import expect, expect_equal, expect_own_work, expect_raises, say


@pytest.fixture(autouse=True)
def own_work(student):
    expect_own_work(student)


def expect_place(net, name, value, place):
    places = [p for p in ("_parameters", "_buffers", "_modules", "__dict__") if name in getattr(net, p)]
    what = say(
        f"Where {name!r} is after it was given a {type(value).__name__}",
        f"赋了一个 {type(value).__name__} 之后，{name!r} 所在的位置",
    )
    expect_equal(
        what,
        places,
        [place],
        say("__setattr__ files a value in one place only.", "__setattr__ 只把值放在一个地方。"),
    )
    expect(
        getattr(net, name) is value,
        say(
            f"net.{name} should give back the very object that was assigned.",
            f"net.{name} 应当返回赋给它的那个对象本身。",
        ),
    )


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


def ladder(student):
    return [
        (3, "__dict__"),
        (torch.ones(2), "_buffers"),
        (student.Module(), "_modules"),
        (nn.Parameter(torch.ones(2)), "_parameters"),
    ]


def holding(student, value, place):
    net = student.Module()
    if place == "_buffers":
        net.register_buffer("thing", value)
    else:
        net.thing = value
    return net


def test_a_name_moves_up_the_ladder(student):
    for first, second in itertools.combinations_with_replacement(range(4), 2):
        value, place = ladder(student)[second]
        if place != "_buffers":  # only register_buffer makes a buffer
            net = holding(student, *ladder(student)[first])
            net.thing = value
            expect_place(net, "thing", value, place)


def test_a_name_never_moves_down(student):
    for (lower, _), (value, place) in itertools.combinations(ladder(student), 2):
        net = holding(student, value, place)
        why = say(
            "Otherwise a slip would silently take a weight or a layer out of the model.",
            "否则一次笔误就会悄悄把权重或层从模型里拿掉。",
        )
        with expect_raises(
            say(
                f"Assigning a {type(lower).__name__} to a name in {place}",
                f"把 {type(lower).__name__} 赋给 {place} 里的名字",
            ),
            TypeError,
            why,
        ):
            net.thing = lower
        expect_place(net, "thing", value, place)
        net.thing = None
        expect_place(net, "thing", None, place)


def test_errors(student):
    with expect_raises(
        say("Reading an unknown name", "读取不存在的名字"),
        AttributeError,
        say("hasattr() and copy rely on that error.", "hasattr() 和 copy 都依赖这个异常。"),
    ):
        _ = student.Module().nothing
    unready = object.__new__(student.Module)
    why = say(
        "There are no registries yet. Looking for one must not call __getattr__ without end.",
        "此时还没有注册表。查找注册表时，不能无休止地调用 __getattr__。",
    )
    with expect_raises(
        say("Assigning a Parameter before Module.__init__", "在 Module.__init__ 之前赋一个 Parameter"),
        AttributeError,
        why,
    ):
        unready.weight = nn.Parameter(torch.ones(2))
    child = student.Module()
    with expect_raises(
        say("Assigning a Module before Module.__init__", "在 Module.__init__ 之前赋一个 Module"),
        AttributeError,
        why,
    ):
        unready.child = child
