"""Build your own Module, stage 6: train a network with it.

Put your five stages together in the one class Module, and write a layer and a training loop on top of it.
You may use tensors, nn.Parameter, torch.nn.functional and torch.optim, but not nn.Module or its layers.

- Linear(inputs, outputs) has a random `weight` of shape [outputs, inputs], and a `bias` of shape [outputs].
- fit(net, x, labels) puts the net in training mode and trains all its parameters until it classifies x
  correctly. Each step follows its own gradient alone.

Reading the library is fine; a pasted copy of it earns nothing.
"""

import torch
import torch.nn.functional as F
from torch import nn

import tracer

REGISTRIES = ("_parameters", "_buffers", "_modules")


class Handle:
    def __init__(self, hooks, hook):
        self.hooks = hooks
        hooks[self] = hook

    def remove(self):
        self.hooks.pop(self, None)


@tracer.as_module  # lets the tracer follow your class
class Module:
    def __init__(self):
        for name in (*REGISTRIES, "_forward_pre_hooks", "_forward_hooks"):
            object.__setattr__(self, name, {})
        self.training = True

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

    def named_modules(self, prefix="", seen=None):
        seen = set() if seen is None else seen
        if id(self) in seen:
            return
        seen.add(id(self))
        yield prefix, self
        for name, child in self._modules.items():
            yield from child.named_modules(f"{prefix}.{name}" if prefix else name, seen)

    def named_parameters(self):
        seen = set()
        for path, module in self.named_modules():
            for name, parameter in module._parameters.items():
                if id(parameter) not in seen:
                    seen.add(id(parameter))
                    yield f"{path}.{name}" if path else name, parameter

    def parameters(self):
        for _, parameter in self.named_parameters():
            yield parameter

    def register_forward_pre_hook(self, hook):
        return Handle(self._forward_pre_hooks, hook)

    def register_forward_hook(self, hook):
        return Handle(self._forward_hooks, hook)

    def __call__(self, *args, **kwargs):
        for hook in list(self._forward_pre_hooks.values()):
            result = hook(self, args)
            if result is not None:
                args = result if isinstance(result, tuple) else (result,)
        output = self.forward(*args, **kwargs)
        for hook in list(self._forward_hooks.values()):
            result = hook(self, args, output)
            if result is not None:
                output = result
        return output

    def train(self, mode=True):
        if not isinstance(mode, bool):
            raise ValueError(f"mode is True or False, not {mode!r}")
        self.training = mode
        for child in self._modules.values():
            child.train(mode)
        return self

    def eval(self):
        return self.train(False)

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


class Linear(Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        self.weight = nn.Parameter(torch.randn(outputs, inputs) / inputs**0.5)
        self.bias = nn.Parameter(torch.zeros(outputs))

    def forward(self, x):
        return x @ self.weight.T + self.bias


class Net(Module):
    def __init__(self):
        super().__init__()
        self.hidden = Linear(2, 16)
        self.out = Linear(16, 2)

    def forward(self, x):
        return self.out(self.hidden(x).tanh())


def fit(net, x, labels):
    net.train()
    for _ in range(100):
        for parameter in net.parameters():
            parameter.grad = None
        F.cross_entropy(net(x), labels).backward()
        with torch.no_grad():
            for parameter in net.parameters():
                parameter -= 0.5 * parameter.grad


if __name__ == "__main__":
    x = torch.tensor([[-1.0, -1.0], [-1.0, 1.0], [1.0, -1.0], [1.0, 1.0]])
    labels = torch.tensor([0, 1, 1, 0])  # exclusive or: no single line separates the classes
    net = Net()
    fit(net, x, labels)
    print(net(x).argmax(dim=1))
