import torch
import torch.nn.functional as F

from tracer.classroom import expect_close, say


def test_the_output_can_be_any_number(student):
    net, x = student.Net(), torch.randn(9, 3)
    why = say(
        "The last layer's result is the prediction, whatever its sign.",
        "最后一层的结果不论正负，就是预测值。",
    )
    for bias in (-9.0, 9.0):
        torch.nn.init.constant_(net.out.bias, bias)
        expect_close(
            say(f"net(x) with a last bias of {bias}", f"最后一层的偏置为 {bias} 时的 net(x)"),
            net(x),
            net.out(F.relu(net.hidden(x))),
            why,
        )
