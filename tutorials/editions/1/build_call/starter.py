"""Build your own Module, stage 3: calling, with hooks.

Write __call__ and the two ways to register a hook, without the library's nn.Module or its layers.

- module(*args, **kwargs) runs the pre-hooks, forward, and the hooks; hooks in the order of registration.
- hook(module, args) is a pre-hook. A result other than None replaces args; one value counts as a 1-tuple.
- hook(module, args, output) is a hook. A result other than None replaces the output.
- Registering returns a handle whose remove() takes that one registration away, even from inside the hook.
"""


class Module:
    def __init__(self):
        self._forward_pre_hooks = {}
        self._forward_hooks = {}

    def register_forward_pre_hook(self, hook):
        raise NotImplementedError

    def register_forward_hook(self, hook):
        raise NotImplementedError

    def __call__(self, *args, **kwargs):
        raise NotImplementedError


if __name__ == "__main__":

    class Double(Module):
        def forward(self, x):
            return 2 * x

    layer = Double()
    layer.register_forward_hook(lambda module, args, output: print(args, "gave", output))
    layer(21)
