import torch
from torch import nn

from tracer.classroom import expect, expect_close, expect_equal


def predicted(student, training):
    net = nn.Sequential(nn.Linear(4, 8), nn.BatchNorm1d(8), nn.Dropout(), nn.Linear(8, 2))
    x = torch.randn(6, 4)
    expected = net.eval()(x)
    output = student.predict(net.train(training), x)
    why = "In training mode Dropout drops at random, and BatchNorm uses and learns the batch's statistics."
    expect_close("predict(net, x)", output, expected, why)
    expect(not output.requires_grad, "The prediction has a graph: eval() does not turn gradients off.")
    return net


def test_predicts_in_eval_mode(student):
    predicted(student, training=True)


def test_leaves_the_mode_as_it_was(student):
    for training in (True, False):
        net = predicted(student, training)
        expect_equal("net.training after predict()", net.training, training, "Put back the mode that it had.")
