import torch

from tracer.classroom import expect_close, expect_equal


def test_the_mean_moves_with_the_model(student):
    torch.simulate_devices(2)
    net, x = student.Net(), torch.randn(2, 3)
    expected = net.fc(x - torch.tensor([0.5, 0.4, 0.3]))
    for device in ("cuda:1", "cpu"):
        net.to(device)
        why = "to() moves what is in _parameters and _buffers, and no plain attribute."
        expect_equal(f"The device of mean after net.to({device!r})", str(net.mean.device), device, why)
        expect_close("net(x)", net(x.to(device)), expected)
    names = list(dict(net.named_parameters()))
    expect_equal("The parameters", names, ["fc.weight", "fc.bias"], "The mean is not to be learned.")
