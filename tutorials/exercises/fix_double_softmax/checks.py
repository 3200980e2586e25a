import torch
import torch.nn.functional as F

from tracer.classroom import expect_close, say


def test_softmax_is_taken_once(student):
    net, x, labels = student.Classifier(), 3 * torch.randn(5, 4), torch.tensor([0, 1, 2, 0, 1])
    scores = net.fc(x)
    why = say(
        "cross_entropy takes raw scores and applies the softmax itself.",
        "cross_entropy 接收原始分数，softmax 由它自己做。",
    )
    expect_close(
        say("The loss", "损失"), student.loss_of(net, x, labels), F.cross_entropy(scores, labels), why
    )
    why = say(
        "Each row should be the softmax of the scores, and add up to 1.",
        "每一行应当是分数的 softmax，总和为 1。",
    )
    expect_close("probabilities(net, x)", student.probabilities(net, x), F.softmax(scores, dim=1), why)
