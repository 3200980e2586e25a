from torch import nn

from tracer.classroom import expect_close, expect_raises


def test_loads_with_and_without_the_prefix(student, starter):
    for prefix in ("module.", ""):
        saved, net = starter.Net().state_dict(), starter.Net()
        student.restore(net, {prefix + key: value for key, value in saved.items()})
        why = "load_state_dict matches by key, and with strict=False passes over keys that match nothing."
        for key, value in net.state_dict().items():
            expect_close(f"{key}, restored from {prefix + key!r}", value, saved[key], why)


def test_refuses_another_model(student, starter):
    why = "A load that finds none of its keys should not be silent."
    with expect_raises("Restoring the checkpoint of another model", RuntimeError, why):
        student.restore(starter.Net(), nn.Linear(3, 4).state_dict())
