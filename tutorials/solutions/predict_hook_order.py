"""Predict the order of the hooks.

Write in LOG the list that run() returns.

Each right item earns its share of the points.
"""

import torch
from torch import nn
from torch.nn.modules.module import register_module_forward_hook, register_module_forward_pre_hook


def run():
    log = []

    class Layer(nn.Module):
        def forward(self, x):
            log.append("forward")
            return x

    def note(word):
        return lambda *arguments: log.append(word)

    layer, x = Layer(), torch.ones(1)
    layer.register_forward_hook(note("a"))
    layer.register_forward_pre_hook(note("b"))
    c = register_module_forward_hook(note("c"))
    layer.register_forward_hook(note("d"), prepend=True)
    e = register_module_forward_pre_hook(note("e"))
    layer(x)
    c.remove()
    e.remove()
    layer.forward(x)
    return log


LOG = ["e", "b", "forward", "c", "d", "a", "forward"]

if __name__ == "__main__":
    run()
