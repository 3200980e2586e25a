import torch
import torch.nn.functional as F

from tracer.classroom import expect_close


def test_the_output_can_be_any_number(student):
    net, x = student.Net(), torch.randn(9, 3)
    why = "The last layer's result is the prediction, whatever its sign."
    expect_close("net(x)", net(x), net.out(F.relu(net.hidden(x))), why)
