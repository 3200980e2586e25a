from torch import nn

from tracer.classroom import expect_close, expect_raises, say


def test_loads_with_and_without_the_prefix(student, starter):
    for prefix in ("module.", ""):
        saved, net = starter.Net().state_dict(), starter.Net()
        student.restore(net, {prefix + key: value for key, value in saved.items()})
        why = say(
            "load_state_dict matches by key, and with strict=False passes over keys that match nothing.",
            "load_state_dict 按键匹配；strict=False 时，对不上的键会被直接略过。",
        )
        for key, value in net.state_dict().items():
            expect_close(
                say(f"{key}, restored from {prefix + key!r}", f"从 {prefix + key!r} 恢复的 {key}"),
                value,
                saved[key],
                why,
            )


def test_refuses_another_model(student, starter):
    why = say(
        "A load that finds none of its keys should not be silent.", "一个键都没对上的加载，不应当悄无声息。"
    )
    with expect_raises(
        say("Restoring the checkpoint of another model", "恢复另一个模型的检查点"), RuntimeError, why
    ):
        student.restore(starter.Net(), nn.Linear(3, 4).state_dict())
    whole = starter.Net().state_dict()
    why = say(
        "Each key must find its tensor by name, and each tensor its key.",
        "每个键都要按名字找到张量，每个张量也都要找到自己的键。",
    )
    with expect_raises(
        say("Restoring a checkpoint that lacks a key", "恢复少了一个键的检查点"), RuntimeError, why
    ):
        student.restore(starter.Net(), {key: whole[key] for key in list(whole)[1:]})
    with expect_raises(
        say("Restoring a checkpoint with a key too many", "恢复多了一个键的检查点"), RuntimeError, why
    ):
        student.restore(starter.Net(), whole | {"extra.bias": whole["embed.bias"]})
