import torch

from tracer.classroom import expect_prediction


def run(starter):
    torch.simulate_devices(3)
    return starter.run()


def test_rows(student, starter):
    net, _, _ = run(starter)
    expect_prediction(student, "ROWS", sorted(net.seen, reverse=True))


def test_after(student, starter):
    net, _, output = run(starter)
    expect_prediction(student, "AFTER", {"output.shape": list(output.shape), "net.calls": net.calls})


def test_keys(student, starter):
    _, parallel, _ = run(starter)
    expect_prediction(student, "KEYS", list(parallel.state_dict()))
