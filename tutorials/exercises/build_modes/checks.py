import pytest
import torch

from tracer.classroom import expect, expect_close, expect_equal, expect_own_work, expect_raises, say


@pytest.fixture(autouse=True)
def own_work(student):
    expect_own_work(student)


def chain(*modules):
    for parent, child in zip(modules, modules[1:], strict=False):
        parent._modules["child"] = child
    return modules


def test_modes_go_down_the_tree(student):
    top, middle, _ = modules = chain(student.Module(), student.Module(), student.Module())
    sibling = top._modules["sibling"] = student.Module()
    why = say("The mode goes down to every descendant, and never up.", "模式向下传给每个后代，从不向上传。")
    expect(top.eval() is top, say("eval() should return the module itself.", "eval() 应当返回模块自己。"))
    expect_equal(
        say("Three generations after top.eval()", "top.eval() 之后三代模块的模式"),
        [m.training for m in modules],
        [False] * 3,
        why,
    )
    expect_equal(
        say("`training` of a second child after top.eval()", "top.eval() 之后第二个子模块的 `training`"),
        sibling.training,
        False,
        why,
    )
    expect(
        middle.train() is middle,
        say("train() should return the module itself.", "train() 应当返回模块自己。"),
    )
    expect_equal(
        say("The same after middle.train()", "再执行 middle.train() 之后三代模块的模式"),
        [m.training for m in modules],
        [False, True, True],
        why,
    )
    with expect_raises(
        "train('eval')", ValueError, say("A string would count as True.", "字符串会被当成 True。")
    ):
        top.train("eval")


def test_a_child_may_override_train(student):
    class Frozen(student.Module):
        def train(self, mode=True):
            return super().train(False)

    modules = chain(student.Module(), Frozen(), student.Module())
    modules[0].train()
    why = say(
        "The middle one overrides train() to stay in eval mode. Ask each child; do not set its flag.",
        "中间的模块重写了 train()，要留在评估模式。请调用子模块的方法，不要直接改它的标志。",
    )
    expect_equal(
        say("Three generations after train()", "train() 之后三代模块的模式"),
        [m.training for m in modules],
        [True, False, False],
        why,
    )

    class Restless(student.Module):
        def train(self, mode=True):
            return super().train(True)

    why = say(
        "This one overrides train() to stay in training mode. eval() only calls train(False).",
        "这个模块重写了 train()，要留在训练模式。eval() 只需调用 train(False)。",
    )
    expect_equal(
        say("`training` after eval()", "eval() 之后的 `training`"), Restless().eval().training, True, why
    )


def test_dropout(student):
    layer, x = student.Dropout(0.2), 1 + torch.rand(40, 50)
    output = layer.forward(x.clone())
    share = (output == 0).float().mean().item()
    expect(
        0.15 < share < 0.25,
        say(
            f"With p = 0.2 about 20% should be zeroed, and {share:.0%} was.",
            f"p = 0.2 时应有约 20% 被置零，实际是 {share:.0%}。",
        ),
    )
    expect_close(
        say("The output", "输出"),
        output,
        1.25 * x * (output != 0),
        say("What is kept is divided by 1 - p.", "保留下来的值要除以 1 - p。"),
    )
    expect(
        not torch.equal(output[0] == 0, output[1] == 0) and not torch.equal(output, layer.forward(x.clone())),
        say(
            "The same places are zeroed again and again. Draw anew for each value, at each call.",
            "被置零的总是同一批位置。每次调用、每个值都要重新抽签。",
        ),
    )
    given = x.clone()
    layer.forward(given)
    expect_close(
        say("The input after a call", "调用之后的输入"),
        given,
        x,
        say("Another layer may still need it.", "别的层可能还要用它。"),
    )
    layer.training = False
    expect_close(
        say("The output in eval mode", "评估模式下的输出"),
        layer.forward(given),
        x,
        say("forward should look at self.training.", "forward 应当查看 self.training。"),
    )
