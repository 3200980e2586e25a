"""Build your own Module, stage 2: calling, with hooks.

Write __call__ and the two ways to register a hook, without the library's nn.Module or its layers.

- module(*args, **kwargs) runs the pre-hooks, forward, and the hooks; hooks in the order of registration.
- hook(module, args) is a pre-hook. A result other than None replaces args; one value counts as a 1-tuple.
- hook(module, args, output) is a hook. A result other than None replaces the output.
- Registering returns a handle whose remove() takes that one registration away, even from inside the hook.

Reading the library is fine; a pasted copy of it earns nothing.
"""

import tracer


class Handle:
    def __init__(self, hooks, hook):
        self.hooks = hooks
        hooks[self] = hook

    def remove(self):
        self.hooks.pop(self, None)


@tracer.as_module  # lets the tracer follow your class
class Module:
    def __init__(self):
        self._forward_pre_hooks = {}
        self._forward_hooks = {}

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


if __name__ == "__main__":

    class Double(Module):
        def forward(self, x):
            return 2 * x

    layer = Double()
    layer.register_forward_hook(lambda module, args, output: print(args, "gave", output))
    layer(21)
