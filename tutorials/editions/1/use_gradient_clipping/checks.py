import torch
from torch import nn

from tracer.classroom import expect, expect_close


class Product(nn.Module):
    def forward(self, factor, a, b):
        return factor * a * b


def steep_layer():
    layer = nn.Linear(3, 1, bias=False)
    layer.load_state_dict({"weight": torch.tensor([[5.0, -5.0, 0.1]])})
    return layer, torch.ones(1, 3, requires_grad=True)


def test_clips_what_flows_back(student):
    layer, x = steep_layer()
    student.clip_gradients(layer, 0.5)
    layer(x).sum().backward()
    why = "The hook must return the clamped grad_input. Clamping grad_output comes too early."
    expect_close("x.grad with limit 0.5", x.grad, [[0.5, -0.5, 0.1]], why)
    expect_close(
        "weight.grad", layer.weight.grad, [[1.0, 1.0, 1.0]], "The layer's own gradient stays as it is."
    )


def test_several_inputs(student):
    product, a = Product(), torch.ones(2, requires_grad=True)
    student.clip_gradients(product, 2.0)
    product(0.5, torch.tensor([14.0, 2.0]), a).sum().backward()
    expect_close(
        "The gradient of the last of three inputs", a.grad, [2.0, 1.0], "grad_input has one entry per input."
    )


def test_the_handle_undoes_it(student):
    layer, x = steep_layer()
    handle = student.clip_gradients(layer, 0.5)
    expect(hasattr(handle, "remove"), f"clip_gradients() should return the hook's handle, not {handle!r}.")
    handle.remove()
    layer(x).sum().backward()
    expect_close("x.grad after handle.remove()", x.grad, [[5.0, -5.0, 0.1]])
