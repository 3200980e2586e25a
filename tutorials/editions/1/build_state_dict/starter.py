"""Build your own Module, stage 5: saving and loading.

Write state_dict and load_state_dict, without the library's nn.Module or its layers. This stage stands
alone: the checks fill the registries directly.

- state_dict() is a dict from dotted paths to detached tensors: a module's parameters, then its buffers,
  then each child's entries.
- load_state_dict copies values into the tensors that the model has, and returns (missing, unexpected), two
  lists of keys. It raises RuntimeError for a wrong shape and, if strict, when either list is not empty.
"""

import torch
from torch import nn


class Module:
    def __init__(self):
        self._parameters = {}
        self._buffers = {}
        self._modules = {}

    def state_dict(self):
        raise NotImplementedError

    def load_state_dict(self, state, strict=True):
        raise NotImplementedError


if __name__ == "__main__":
    net = Module()
    net._parameters["weight"] = nn.Parameter(torch.ones(2))
    print(net.state_dict())
