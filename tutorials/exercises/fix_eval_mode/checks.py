import copy

import torch
from torch import nn

from tracer.classroom import expect, expect_close, expect_equal, say


def model():
    return nn.Sequential(nn.Linear(4, 8), nn.BatchNorm1d(8), nn.Dropout(), nn.Linear(8, 2))


def predict(student, net):
    x = torch.randn(6, 4)
    expected = copy.deepcopy(net).eval()(x)
    output = student.predict(net, x)
    why = say(
        "In training mode Dropout drops at random, and BatchNorm uses and learns the batch's statistics.",
        "训练模式下，Dropout 会随机丢弃，BatchNorm 会使用并记住这一批的统计量。",
    )
    expect_close("predict(net, x)", output, expected, why)
    expect(
        not output.requires_grad,
        say(
            "The prediction has a graph: eval() does not turn gradients off.",
            "预测结果带着计算图：eval() 并不会关闭梯度。",
        ),
    )


def test_predicts_in_eval_mode(student):
    net = model()
    predict(student, net)
    expect(
        torch.is_grad_enabled() and all(parameter.requires_grad for parameter in net.parameters()),
        say(
            "After predict() the model can learn no more. Turn gradients off only for the one call.",
            "predict() 之后模型无法再学习。只在这一次调用期间关闭梯度。",
        ),
    )


def test_leaves_each_mode_as_it_was(student):
    training, evaluating, partly_frozen = model(), model().eval(), model()
    partly_frozen[1].eval()
    for net in (training, evaluating, partly_frozen):
        before = [module.training for module in net.modules()]
        predict(student, net)
        after = [module.training for module in net.modules()]
        why = say(
            "Each module has a flag of its own. net.train() sets them all, and wakes a frozen BatchNorm.",
            "每个模块都有自己的标志。net.train() 会把它们全部改写，连冻结的 BatchNorm 也不例外。",
        )
        expect_equal(
            say("`training` of each module after predict()", "predict() 之后各模块的 `training`"),
            after,
            before,
            why,
        )
