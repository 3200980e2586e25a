import pytest
import torch
from torch import nn

from tracer.classroom import expect, expect_close, expect_equal, expect_own_work, expect_raises, say


@pytest.fixture(autouse=True)
def own_work(student):
    expect_own_work(student)


KEYS = ["weight", "mean", "body.weight", "body.mean", "body.fc.weight", "body.fc.mean"]
KEYS += ["head.weight", "head.mean"]


def tree(student):
    """The root of four modules, and their tensors by key."""
    modules, tensors = [student.Module() for _ in range(4)], []
    for module in modules:
        module._buffers["mean"] = torch.randn(2)
        module._parameters["weight"] = nn.Parameter(torch.randn(2))
        tensors += [module._parameters["weight"], module._buffers["mean"]]
    modules[0]._modules["body"], modules[1]._modules["fc"], modules[0]._modules["head"] = modules[1:]
    return modules[0], dict(zip(KEYS, tensors, strict=True))


def test_saves(student):
    net, tensors = tree(student)
    state = net.state_dict()
    expect_equal(
        say("The keys", "键"),
        list(state),
        KEYS,
        say(
            "Parameters, buffers, then each child with a longer prefix.",
            "先是参数，再是缓冲区，然后是各个子模块，前缀逐级加长。",
        ),
    )
    for key in KEYS:
        expect_close(key, state[key], tensors[key])
        expect(
            not state[key].requires_grad,
            say(
                f"{key} is still in the graph. Save it detached.", f"{key} 还在计算图里。请先 detach 再保存。"
            ),
        )
    why = say(
        "Each call starts a new dict. A default argument is made only once.",
        "每次调用都要新建字典。默认参数只会创建一次。",
    )
    expect_equal(
        say("The keys of an empty Module", "空 Module 的键"), list(student.Module().state_dict()), [], why
    )


def test_loads_in_place(student):
    net, tensors = tree(student)
    state = {key: torch.randn(2) for key in KEYS}
    net.load_state_dict(state)
    expect_equal(
        say("The keys of `state` after loading", "加载之后 `state` 的键"),
        list(state),
        KEYS,
        say("It may be loaded again.", "它可能还会再被加载。"),
    )
    why = say(
        "Copy into the tensors that the model already has: an optimizer holds on to those.",
        "要把值复制进模型已有的张量：优化器持有的正是它们。",
    )
    for key in KEYS:
        expect_close(
            say(f"The model's own {key} after loading", f"加载之后模型自己的 {key}"),
            tensors[key],
            state[key],
            why,
        )
    expect(
        tensors["weight"].requires_grad,
        say("A parameter should still require a gradient after loading.", "加载之后，参数仍然应当需要梯度。"),
    )
    before = state["weight"].clone()
    state["weight"].zero_()
    why = say(
        "The model shares memory with what it loaded. Copy the values, with copy_.",
        "模型与加载来的张量共用内存。请用 copy_ 复制数值。",
    )
    expect_close(
        say("The weight after `state` was changed", "改动 `state` 之后的 weight"),
        tensors["weight"],
        before,
        why,
    )


def test_reports_what_does_not_fit(student):
    net, tensors = tree(student)
    whole = {key: torch.randn(2) for key in KEYS}
    partial, extra = {key: whole[key] for key in KEYS[1:]}, {"body.gain": torch.ones(2)}
    result = net.load_state_dict(partial | extra, strict=False)
    expect_equal(
        say("The result with strict=False", "strict=False 时的返回值"),
        result,
        (["weight"], ["body.gain"]),
        say("It is (missing, unexpected).", "应当是 (missing, unexpected)。"),
    )
    expect_close(
        say("mean after that", "此后的 mean"),
        tensors["mean"],
        whole["mean"],
        say("What does match is still loaded.", "对得上的部分仍然要加载。"),
    )
    with expect_raises(say("A strict load with a missing key", "缺少键时的严格加载"), RuntimeError):
        net.load_state_dict(partial)
    with expect_raises(say("A strict load with an unexpected key", "多出键时的严格加载"), RuntimeError):
        net.load_state_dict(whole | extra)
    with expect_raises(
        say("Loading shape [1] into shape [2]", "把形状 [1] 加载到形状 [2]"),
        RuntimeError,
        say("copy_ alone would broadcast it.", "只用 copy_ 的话，它会被广播。"),
    ):
        net.load_state_dict(whole | {"mean": torch.ones(1)}, strict=False)
