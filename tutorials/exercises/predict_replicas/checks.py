import torch

from tracer.classroom import expect_prediction


def run(starter):
    torch.simulate_devices(3)
    return starter.run()


def test_rows(student, starter):
    net, _, _ = run(starter)
    expect_prediction(student, "ROWS", sorted(net.seen, reverse=True), concept="how scatter cuts a batch")


def test_after(student, starter):
    net, _, output = run(starter)
    after = {"output.shape": list(output.shape), "net.calls": net.calls}
    concepts = {"output.shape": "what gather returns", "net.calls": "an assignment in a replica"}
    expect_prediction(student, "AFTER", after, concept=concepts.get)


def test_keys(student, starter):
    _, parallel, _ = run(starter)
    expect_prediction(student, "KEYS", list(parallel.state_dict()), concept="the keys of a DataParallel")
