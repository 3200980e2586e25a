import torch

from tracer.classroom import expect, expect_close


def test_each_sequence_is_read_whole_and_alone(student):
    net, x = student.Net(), torch.randn(5, 4, 2)
    why = "A sample's result must not depend on the rest of its batch."
    expect_close("The last sample, alone", net(x[-1:]), net(x)[-1:], why)
    for time in range(4):
        changed = x.clone()
        changed[:, time] += 3
        expect(
            not torch.allclose(net(changed), net(x)), f"The prediction does not depend on time step {time}."
        )
