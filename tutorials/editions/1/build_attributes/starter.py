"""Build your own Module, stage 1: attributes.

Write __setattr__, __getattr__ and register_buffer, without the library's nn.Module or its layers.

- An nn.Parameter goes into _parameters, a Module (yours) into _modules, anything else into __dict__.
- register_buffer puts a tensor into _buffers. A plain tensor assigned to that name later replaces it there.
- A name is in one place only: assigning to it again moves it.
- Reading an attribute finds it wherever it is. An unknown name raises AttributeError.
- So does assigning a Parameter or a Module before Module.__init__ has run.
"""

import torch
from torch import nn


class Module:
    def __init__(self):
        object.__setattr__(self, "_parameters", {})
        object.__setattr__(self, "_buffers", {})
        object.__setattr__(self, "_modules", {})

    def __setattr__(self, name, value):
        raise NotImplementedError

    def __getattr__(self, name):
        raise NotImplementedError

    def register_buffer(self, name, tensor):
        raise NotImplementedError


if __name__ == "__main__":
    net = Module()
    net.weight = nn.Parameter(torch.ones(2))
    net.child = Module()
    print(vars(net))
