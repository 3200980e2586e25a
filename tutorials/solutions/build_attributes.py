"""Build your own Module, stage 1: attributes.

Write __setattr__, __getattr__ and register_buffer, without the library's nn.Module or its layers.

- An nn.Parameter goes into _parameters, a Module (yours) into _modules, anything else into __dict__.
- register_buffer puts a tensor into _buffers. A plain tensor assigned to that name later replaces it there.
- A name is in one place only. As in PyTorch, it can move up this ladder, and never down:
  __dict__, _buffers, _modules, _parameters. A value that belongs further down raises TypeError, except
  None, which takes the old value's place in its registry.
- Reading an attribute finds it wherever it is. An unknown name raises AttributeError.
- So does assigning a Parameter or a Module before Module.__init__ has run.

Reading the library is fine; a pasted copy of it earns nothing.
"""

import torch
from torch import nn

import tracer

REGISTRIES = ("_parameters", "_buffers", "_modules")


@tracer.as_module  # lets the tracer follow your class
class Module:
    def __init__(self):
        object.__setattr__(self, "_parameters", {})
        object.__setattr__(self, "_buffers", {})
        object.__setattr__(self, "_modules", {})

    def __setattr__(self, name, value):
        if isinstance(value, nn.Parameter):
            self._file(name, value, self._parameters)
        elif name in self.__dict__.get("_parameters", {}):
            self._empty(name, value, self._parameters)
        elif isinstance(value, Module):
            self._file(name, value, self._modules)
        elif name in self.__dict__.get("_modules", {}):
            self._empty(name, value, self._modules)
        elif name not in self.__dict__.get("_buffers", {}):
            object.__setattr__(self, name, value)
        elif isinstance(value, torch.Tensor):
            self._buffers[name] = value
        else:
            self._empty(name, value, self._buffers)

    def __getattr__(self, name):
        for registry in REGISTRIES:
            if name in self.__dict__.get(registry, {}):
                return self.__dict__[registry][name]
        raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")

    def register_buffer(self, name, tensor):
        self._file(name, tensor, self._buffers)

    def _file(self, name, value, home):
        for place in (self.__dict__, *(self.__dict__.get(registry, {}) for registry in REGISTRIES)):
            if place is not home:
                place.pop(name, None)
        home[name] = value

    def _empty(self, name, value, home):
        if value is not None:
            raise TypeError(f"{name} is registered, and a {type(value).__name__} cannot take its place")
        home[name] = None


if __name__ == "__main__":
    net = Module()
    net.weight = nn.Parameter(torch.ones(2))
    net.child = Module()
    print(vars(net))
