"""Build your own Module, stage 4: saving and loading.

Write state_dict and load_state_dict, without the library's nn.Module or its layers. This stage stands
alone: the checks fill the registries directly.

- state_dict() is a dict from dotted paths to detached tensors: a module's parameters, then its buffers,
  then each child's entries.
- load_state_dict copies values into the tensors that the model has, and returns (missing, unexpected), two
  lists of keys. It raises RuntimeError for a wrong shape and, if strict, when either list is not empty.

Reading the library is fine; a pasted copy of it earns nothing.
"""

import torch
from torch import nn

import tracer


@tracer.as_module  # lets the tracer follow your class
class Module:
    def __init__(self):
        self._parameters = {}
        self._buffers = {}
        self._modules = {}

    def state_dict(self, prefix=""):
        own = self._parameters | self._buffers
        state = {prefix + name: tensor.detach() for name, tensor in own.items()}
        for name, child in self._modules.items():
            state |= child.state_dict(f"{prefix}{name}.")
        return state

    def load_state_dict(self, state, strict=True):
        own = self.state_dict()
        missing = [key for key in own if key not in state]
        unexpected = [key for key in state if key not in own]
        if strict and (missing or unexpected):
            raise RuntimeError(f"missing: {missing}, unexpected: {unexpected}")
        for key, tensor in own.items():
            if key in state:
                if state[key].shape != tensor.shape:
                    raise RuntimeError(f"{key} needs shape {tensor.shape}, not {state[key].shape}")
                tensor.copy_(state[key].detach())
        return missing, unexpected


if __name__ == "__main__":
    net = Module()
    net._parameters["weight"] = nn.Parameter(torch.ones(2))
    print(net.state_dict())
