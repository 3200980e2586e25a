import torch

from tracer.classroom import expect_close


def test_distances_have_a_finite_gradient(student):
    points = torch.tensor([[0.0, 0.0], [3.0, 4.0]], requires_grad=True)
    found = student.distances(points)
    expect_close("distances(points)", found, [[0, 5], [5, 0]], tolerance=2e-3)
    found.sum().backward()
    why = "A point's distance from itself should add nothing to it, and above all no NaN."
    expect_close("The gradient of their sum", points.grad, [[-1.2, -1.6], [1.2, 1.6]], why, tolerance=2e-3)
