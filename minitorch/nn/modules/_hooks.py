"""Bookkeeping for Module's hooks. module.py decides when each of them runs."""

from __future__ import annotations

import warnings
import weakref
from collections import OrderedDict
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from minitorch._tensor import Tensor
from minitorch.utils.hooks import RemovableHandle

if TYPE_CHECKING:
    from minitorch.nn.modules.module import Module

Hook: TypeAlias = Callable[..., Any]
Hooks: TypeAlias = OrderedDict[int, Hook]


def add(
    hooks: Hooks, hook: Hook, prepend: bool = False, marks: Sequence[OrderedDict[int, bool]] = ()
) -> RemovableHandle:
    """File the hook under a new id, and note that id in each dict of `marks`."""
    handle = RemovableHandle(hooks, extra_dict=list(marks))
    hooks[handle.id] = hook
    if prepend:
        hooks.move_to_end(handle.id, last=False)
    for marked in marks:
        marked[handle.id] = True
    return handle


class Call:
    """One call of a module, as its hooks have left it so far. A hook that returns None changes nothing."""

    def __init__(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self.args = args
        self.kwargs = kwargs
        self.result: Any = None
        self.hooks_started: set[int] = set()

    def replace_args(self, returned: object) -> None:
        if returned is not None:
            self.args = returned if isinstance(returned, tuple) else (returned,)

    def replace_args_and_kwargs(self, returned: object) -> None:
        if returned is None:
            return
        if not isinstance(returned, tuple) or len(returned) != 2:
            raise RuntimeError("a pre-hook registered with_kwargs returns None or the pair (args, kwargs)")
        self.args, self.kwargs = returned

    def replace_result(self, returned: object) -> None:
        if returned is not None:
            self.result = returned


def forbid_result(hook: Any) -> None:
    """Both forms of state_dict hook share one dict, so the function itself carries the difference."""
    hook._from_public_api = True


def require_result_allowed(hook: Hook) -> None:
    if getattr(hook, "_from_public_api", False):
        raise RuntimeError("state_dict takes no result from this kind of hook: edit the dict in place")


class _WrappedHook:
    """A hook that gets its module as first argument. The reference is weak, or it would make a cycle."""

    def __init__(self, hook: Hook, module: Module | None = None) -> None:
        self.hook = hook
        self.module = None if module is None else weakref.ref(module)

    def __call__(self, *args: Any) -> Any:
        hook = self.hook
        if self.module is None:
            return hook(*args)
        module = self.module()
        if module is None:
            raise RuntimeError("the module that this hook was registered on no longer exists")
        return hook(module, *args)

    def __reduce__(self) -> tuple[Any, ...]:
        # A copy of the module gets a hook that points at the copy.
        return _WrappedHook, (self.hook, None if self.module is None else self.module())


class RareHooks:
    """Around a call: if it fails, the `always_call` hooks run. If not, the legacy hooks are planted."""

    def __init__(self, module: Module, call: Call, legacy_hooks: list[Hook]) -> None:
        self.module, self.call, self.legacy_hooks = module, call, legacy_hooks

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, Exception):
            self.module._run_always_called_hooks(self.call)
        elif error is None and self.legacy_hooks:
            _plant_legacy_backward_hooks(self.module, self.legacy_hooks, self.call)


def _plant_legacy_backward_hooks(module: Module, hooks: list[Hook], call: Call) -> None:
    """Hang each hook on the op that made the module's first output."""
    output = call.result
    while not isinstance(output, Tensor):
        if isinstance(output, dict):
            output = [value for value in output.values() if isinstance(value, Tensor)]
        output = output[0]
    node = output.grad_fn
    if node is None:
        return
    for hook in hooks:
        node.register_hook(_LegacyBackwardHook(hook, module).run_backward_hook)
    warnings.warn(
        "register_backward_hook reports on the last op of forward, which may be only part of the module: "
        "use register_full_backward_hook",
        FutureWarning,
        stacklevel=6,
    )


class _LegacyBackwardHook:
    def __init__(self, hook: Hook, module: Module) -> None:
        self.hook = hook
        self.module = module

    def run_backward_hook(self, grad_input: object, grad_output: object) -> Any:
        hook, module = self.hook, self.module
        return hook(module, grad_input, grad_output)
