from tracer.classroom import expect, expect_equal


def multiplier(student):
    class Multiplier(student.Module):
        def forward(self, x, by=2):
            return x * by

    return Multiplier()


def test_calls_forward(student):
    layer = multiplier(student)
    why = "__call__ hands all its arguments to forward, and returns the result."
    expect_equal(
        "layer(3), layer(3, 4) and layer(3, by=5)", [layer(3), layer(3, 4), layer(3, by=5)], [6, 12, 15], why
    )


def test_hooks_see_the_call_in_order(student):
    layer, log = multiplier(student), []
    layer.register_forward_hook(lambda module, args, output: log.append(("first", args, output)))
    layer.register_forward_hook(lambda module, args, output: log.append(("second", module is layer)))
    layer.register_forward_pre_hook(lambda module, args: log.append(("pre", module is layer, args)))
    expect_equal("layer(3) with hooks that return None", layer(3), 6, "None means: change nothing.")
    multiplier(student)(1)
    expected = [("pre", True, (3,)), ("first", (3,), 6), ("second", True)]
    expect_equal("What the hooks saw", log, expected, "Pre-hooks go first. Each module has hooks of its own.")


def test_hooks_replace_values(student):
    layer = multiplier(student)
    layer.register_forward_pre_hook(lambda module, args: args[0] + 1)
    layer.register_forward_pre_hook(lambda module, args: (args[0], 10))
    layer.register_forward_hook(lambda module, args, output: output + 5)
    expect_equal(
        "(3 + 1) * 10 + 5, by three hooks", layer(3), 45, "Each hook gets what the one before it left."
    )
    layer.register_forward_hook(lambda module, args, output: 0)
    expect_equal("The output when the last hook returns 0", layer(3), 0, "Only None means: change nothing.")


def test_handles(student):
    layer, log = multiplier(student), []
    first = layer.register_forward_hook(lambda *_: log.append("first"))
    layer.register_forward_hook(lambda *_: log.append("second"))
    expect(hasattr(first, "remove"), f"Registering should return a handle with remove(), not {first!r}.")
    first.remove()
    layer.register_forward_hook(lambda *_: log.append("third"))
    once = layer.register_forward_pre_hook(lambda *_: log.append("once") or once.remove())
    layer(1)
    layer(1)
    why = "'first' was removed, and 'once' removes itself. A new hook must not take the key of a living one."
    expect_equal("The hooks of two calls", log, ["once", "second", "third", "second", "third"], why)
