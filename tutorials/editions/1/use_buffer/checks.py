import torch

from tracer.classroom import expect, expect_close, expect_equal


def test_is_a_buffer(student):
    layer = student.Center(3)
    expect_equal(
        "The names in _buffers", list(layer._buffers), ["running_mean"], "It is kept, but not learned."
    )
    expect_equal("The keys of state_dict()", list(layer.state_dict()), ["running_mean"])
    expect_close("The first running_mean", layer.running_mean, torch.zeros(3))


def test_training(student):
    layer, a, b = student.Center(3), torch.randn(4, 3), torch.randn(4, 3, requires_grad=True)
    expect_close(
        "The output in training mode", layer(a), a - a.mean(0), "Subtract each feature's batch mean."
    )
    layer(b)
    expect_close("running_mean after two batches", layer.running_mean, 0.09 * a.mean(0) + 0.1 * b.mean(0))
    expect(
        not layer.running_mean.requires_grad,
        "running_mean has joined the graph, and would keep every batch's graph alive. Detach the update.",
    )


def test_evaluation(student):
    layer, a, b = student.Center(3), torch.randn(4, 3), torch.randn(4, 3)
    layer(a)
    expect_close("The output in eval mode", layer.eval()(b), b - 0.1 * a.mean(0), "Subtract running_mean.")
    expect_close("running_mean after that", layer.running_mean, 0.1 * a.mean(0), "Only training changes it.")
