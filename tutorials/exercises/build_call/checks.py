import pytest

from tracer.classroom import expect, expect_equal, expect_own_work, say


@pytest.fixture(autouse=True)
def own_work(student):
    expect_own_work(student)


def multiplier(student):
    class Multiplier(student.Module):
        def forward(self, x, by=2):
            return x * by

    return Multiplier()


def test_calls_forward(student):
    layer = multiplier(student)
    why = say(
        "__call__ hands all its arguments to forward, and returns the result.",
        "__call__ 把全部参数交给 forward，并返回它的结果。",
    )
    expect_equal(
        say("layer(3), layer(3, 4) and layer(3, by=5)", "layer(3)、layer(3, 4) 和 layer(3, by=5)"),
        [layer(3), layer(3, 4), layer(3, by=5)],
        [6, 12, 15],
        why,
    )


def test_hooks_see_the_call_in_order(student):
    layer, log = multiplier(student), []
    layer.register_forward_hook(lambda module, args, output: log.append(("first", args, output)))
    layer.register_forward_hook(lambda module, args, output: log.append(("second", module is layer)))
    layer.register_forward_pre_hook(lambda module, args: log.append(("pre", module is layer, args)))
    expect_equal(
        say("layer(3) with hooks that return None", "钩子都返回 None 时的 layer(3)"),
        layer(3),
        6,
        say("None means: change nothing.", "None 表示什么都不改。"),
    )
    multiplier(student)(1)
    expected = [("pre", True, (3,)), ("first", (3,), 6), ("second", True)]
    expect_equal(
        say("What the hooks saw", "钩子看到的内容"),
        log,
        expected,
        say(
            "Pre-hooks go first. Each module has hooks of its own.", "前置钩子先执行。每个模块有自己的钩子。"
        ),
    )


def test_hooks_replace_values(student):
    layer = multiplier(student)
    layer.register_forward_pre_hook(lambda module, args: args[0] + 1)
    layer.register_forward_pre_hook(lambda module, args: (args[0], 10))
    layer.register_forward_hook(lambda module, args, output: output + 5)
    expect_equal(
        say("(3 + 1) * 10 + 5, by three hooks", "三个钩子算出的 (3 + 1) * 10 + 5"),
        layer(3),
        45,
        say("Each hook gets what the one before it left.", "每个钩子拿到的，是前一个钩子留下的值。"),
    )
    layer.register_forward_hook(lambda module, args, output: 0)
    expect_equal(
        say("The output when the last hook returns 0", "最后一个钩子返回 0 时的输出"),
        layer(3),
        0,
        say("Only None means: change nothing.", "只有 None 才表示什么都不改。"),
    )
    layer, seen = multiplier(student), []
    layer.register_forward_pre_hook(lambda module, args: 0)
    layer.register_forward_hook(lambda module, args, output: seen.append((args, output)))
    layer(3)
    why = say(
        "0 is a result too, and a hook is given the args that forward was given.",
        "0 也是结果；钩子拿到的 args，就是 forward 拿到的 args。",
    )
    expect_equal(
        say("What a hook saw after a pre-hook returned 0", "前置钩子返回 0 之后，钩子看到的内容"),
        seen,
        [((0,), 0)],
        why,
    )


def test_handles(student):
    layer, log = multiplier(student), []
    first = layer.register_forward_hook(lambda *_: log.append("first"))
    layer.register_forward_hook(lambda *_: log.append("second"))
    expect(
        hasattr(first, "remove"),
        say(
            f"Registering should return a handle with remove(), not {first!r}.",
            f"注册应当返回带有 remove() 的句柄，而不是 {first!r}。",
        ),
    )
    first.remove()
    layer.register_forward_hook(lambda *_: log.append("third"))
    once = layer.register_forward_pre_hook(lambda *_: log.append("once") or once.remove())
    layer(1)
    layer(1)
    why = say(
        "'first' was removed, and 'once' removes itself. A new hook must not take the key of a living one.",
        "'first' 已被移除，'once' 会移除自己。新钩子不能占用现有钩子的键。",
    )
    expect_equal(
        say("The hooks of two calls", "两次调用中执行的钩子"),
        log,
        ["once", "second", "third", "second", "third"],
        why,
    )


def test_a_handle_removes_one_registration(student):
    layer, log = multiplier(student), []

    def twice(*_):
        log.append("twice")

    once = layer.register_forward_hook(lambda *_: log.append("once") or once.remove())
    layer.register_forward_hook(twice)
    second = layer.register_forward_hook(twice)
    layer(1)
    second.remove()
    layer(1)
    why = say(
        "'once' removes itself. 'twice' is registered twice, "
        "and loses one registration after the first call.",
        "'once' 会移除自己。'twice' 注册了两次，第一次调用后移除了其中一次。",
    )
    expect_equal(
        say("The hooks of two calls", "两次调用中执行的钩子"), log, ["once", "twice", "twice", "twice"], why
    )
