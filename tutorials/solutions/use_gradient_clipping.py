"""Clip gradients in a backward hook.

After clip_gradients(module, limit), each gradient that flows out of the module, back to its inputs, is
clamped to [-limit, limit]. The forward pass and the module's own parameter gradients do not change.
Return the handle that undoes it.
"""

import torch
from torch import nn


def clip_gradients(module, limit):
    def clip(module, grad_input, grad_output):
        return tuple(None if grad is None else grad.clamp(-limit, limit) for grad in grad_input)

    return module.register_full_backward_hook(clip)


if __name__ == "__main__":
    layer = nn.Linear(3, 1)
    clip_gradients(layer, 0.5)
    x = torch.ones(1, 3, requires_grad=True)
    (100 * layer(x)).sum().backward()
    print(x.grad)
