"""Ops on float16 compute in float32 and round once: the dtypes and the numbers are PyTorch's."""

import numpy as np
import pytest
import torch

import minitorch

EXPRESSIONS = [
    "x.var()", "x.prod()", "x / 70000.0", "x + y", "x.log_softmax(1)", "x @ y.t()", "x.cumsum(1)",
    "x.sum(dtype=t.float32)", "t.cat([x, y.float()])", "x.clone().mul_(y.float())", "x.clone().relu_()",
    "x.split(2)[1]", "x == 0.1", "F.linear(x, y, y[:, 0])", "F.conv1d(x[None], y[:, :4, None])", "F.gelu(x)",
    "F.batch_norm(x, None, None, y[0].float(), y[1].float(), training=True)", "F.mse_loss(x, y.float())",
    "F.cross_entropy(x, t.arange(4))", "F.binary_cross_entropy_with_logits(x, y.float().sigmoid())",
    "x.float()",
]  # fmt: skip


@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_result_and_gradient(expression):
    seen = []
    for t in (minitorch, torch):
        t.manual_seed(0)
        x, y = (t.randn(4, 6).half().requires_grad_() for _ in range(2))
        result = eval(expression, {"t": t, "F": t.nn.functional, "x": x, "y": y})
        (result.float().sum() + x.sum()).backward()
        seen.append([result.detach().numpy(), x.grad.numpy()])
    for ours, theirs in zip(*seen, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=4e-3, atol=4e-3, strict=True)
