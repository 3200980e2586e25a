import torch

from tracer.classroom import expect, expect_close, say


def test_distances_have_a_finite_gradient(student):
    points = torch.tensor([[0.0, 0.0], [3.0, 4.0]], requires_grad=True)
    found = student.distances(points)
    expect_close("distances(points)", found, [[0, 5], [5, 0]], tolerance=2e-3)
    found.sum().backward()
    why = say(
        "A point's distance from itself should add nothing to it, and above all no NaN.",
        "点到自身的距离不应对梯度有任何贡献，更不能带来 NaN。",
    )
    expect_close(
        say("The gradient of their sum", "距离之和的梯度"),
        points.grad,
        [[-1.2, -1.6], [1.2, 1.6]],
        why,
        tolerance=2e-3,
    )
    twins = torch.ones(2, 2, requires_grad=True)
    student.distances(twins).sum().backward()
    expect(
        twins.grad.isfinite().all(),
        say(
            "Two equal points are at distance 0 too, and their gradient is NaN.",
            "两个相同的点之间距离也是 0，它们的梯度成了 NaN。",
        ),
    )
