"""Build your own Module, stage 5: modes.

Write train, eval, and a layer that cares, without the library's nn.Module or its layers.

- train(mode) sets `training` here, calls train(mode) on each child, and returns self.
  It raises ValueError if mode is not a bool. eval() is train(False).
- In training mode Dropout zeroes each value with probability p, and divides the others by 1 - p.
  In eval mode it returns its input.

Reading the library is fine; a pasted copy of it earns nothing.
"""

import torch

import tracer


@tracer.as_module  # lets the tracer follow your class
class Module:
    def __init__(self):
        self._modules = {}
        self.training = True

    def __call__(self, x):
        return self.forward(x)

    def train(self, mode=True):
        raise NotImplementedError

    def eval(self):
        raise NotImplementedError


class Dropout(Module):
    def __init__(self, p):
        super().__init__()
        self.p = p

    def forward(self, x):
        raise NotImplementedError


if __name__ == "__main__":
    layer = Dropout(0.5)
    print(layer(torch.ones(6)), layer.eval()(torch.ones(6)))
