import torch

from tracer.classroom import expect_close, expect_equal, say


def test_the_mean_moves_with_the_model(student):
    torch.simulate_devices(2)
    net, x = student.Net(), torch.randn(2, 3)
    expected = net.fc(x - torch.tensor([0.5, 0.4, 0.3]))
    for device in ("cuda:1", "cpu"):
        net.to(device)
        why = say(
            "to() moves what is in _parameters and _buffers, and no plain attribute.",
            "to() 只搬动 _parameters 和 _buffers 里的东西，不管普通属性。",
        )
        expect_equal(
            say(f"The device of mean after net.to({device!r})", f"net.to({device!r}) 之后 mean 所在的设备"),
            str(net.mean.device),
            device,
            why,
        )
        expect_close("net(x)", net(x.to(device)), expected)
    expect_equal(
        say("The device of mean after net.cuda()", "net.cuda() 之后 mean 所在的设备"),
        str(net.cuda().mean.device),
        "cuda:0",
        why,
    )
    names = [name for name, parameter in net.named_parameters() if parameter.requires_grad]
    expect_equal(
        say("The parameters that learn", "参与学习的参数"),
        names,
        ["fc.weight", "fc.bias"],
        say("The mean is not to be learned.", "均值不应当被学习。"),
    )
