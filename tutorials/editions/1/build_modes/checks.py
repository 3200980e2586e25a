import torch

from tracer.classroom import expect, expect_close, expect_equal, expect_raises


def chain(*modules):
    for parent, child in zip(modules, modules[1:], strict=False):
        parent._modules["child"] = child
    return modules


def test_modes_go_down_the_tree(student):
    top, middle, _ = modules = chain(student.Module(), student.Module(), student.Module())
    why = "The mode goes down to every descendant, and never up."
    expect(top.eval() is top, "eval() should return the module itself.")
    expect_equal("Three generations after top.eval()", [m.training for m in modules], [False] * 3, why)
    expect(middle.train() is middle, "train() should return the module itself.")
    expect_equal("The same after middle.train()", [m.training for m in modules], [False, True, True], why)
    with expect_raises("train('eval')", ValueError, "A string would count as True."):
        top.train("eval")


def test_a_child_may_override_train(student):
    class Frozen(student.Module):
        def train(self, mode=True):
            return super().train(False)

    modules = chain(student.Module(), Frozen(), student.Module())
    modules[0].train()
    why = "The middle one overrides train() to stay in eval mode. Ask each child; do not set its flag."
    expect_equal("Three generations after train()", [m.training for m in modules], [True, False, False], why)


def test_dropout(student):
    layer, x = student.Dropout(0.2), torch.ones(2000)
    output = layer.forward(x)
    expect_close("The largest value from ones", output.max(), 1.25, "What is kept is divided by 1 - p.")
    share = (output == 0).float().mean().item()
    expect(0.15 < share < 0.25, f"With p = 0.2 about 20% should be zeroed, and {share:.0%} was.")
    layer.training = False
    expect_close("The output in eval mode", layer.forward(x), x, "forward should look at self.training.")
