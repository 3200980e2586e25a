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


if __name__ == "__main__":
    net = Module()
    net._modules["child"] = Module()
    print(list(net.named_modules()))
