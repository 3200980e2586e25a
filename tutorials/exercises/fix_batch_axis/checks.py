import torch

from tracer.classroom import expect, expect_close, say


def test_each_sequence_is_read_whole_and_alone(student):
    net, x = student.Net(), torch.randn(5, 4, 2)
    why = say(
        "A sample's result must not depend on the rest of its batch.",
        "一个样本的结果不能取决于同一批里的其他样本。",
    )
    expect_close(say("The last sample, alone", "单独输入最后一个样本的结果"), net(x[-1:]), net(x)[-1:], why)
    for time in range(4):
        changed = x.clone()
        changed[:, time] += 3
        expect(
            not torch.allclose(net(changed), net(x)),
            say(f"The prediction does not depend on time step {time}.", f"预测与第 {time} 个时间步无关。"),
        )
