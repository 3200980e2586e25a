"""Build your own Module, stage 4: modes.

Write train, eval, and a layer that cares, without the library's nn.Module or its layers.

- train(mode) sets `training` here, calls train(mode) on each child, and returns self.
  It raises ValueError if mode is not a bool. eval() is train(False).
- In training mode Dropout zeroes each value with probability p, and divides the others by 1 - p.
  In eval mode it returns its input.
"""

import torch


class Module:
    def __init__(self):
        self._modules = {}
        self.training = True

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
    print(layer.forward(torch.ones(6)), layer.eval().forward(torch.ones(6)))
