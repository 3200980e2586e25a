"""Build your own Module, stage 3: walking the tree.

Write three generators, without the library's nn.Module or its layers. This stage stands alone: the checks
fill the registries directly.

- named_modules yields (path, module): first ("", self), then each child's subtree, as in ("body.0", ...).
- named_parameters yields (path, parameter) for the modules in that order; parameters yields no names.
- A module or parameter that is in the tree twice is yielded once, under its first path.

Reading the library is fine; a pasted copy of it earns nothing.
"""

import tracer


@tracer.as_module  # lets the tracer follow your class
class Module:
    def __init__(self):
        self._parameters = {}
        self._modules = {}

    def named_modules(self):
        raise NotImplementedError

    def named_parameters(self):
        raise NotImplementedError

    def parameters(self):
        raise NotImplementedError


if __name__ == "__main__":
    net = Module()
    net._modules["child"] = Module()
    print(list(net.named_modules()))
