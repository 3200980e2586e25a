"""What weight_norm and spectral_norm share: a weight that is computed from other parameters.

The weight leaves `_parameters`, new parameters take its place, and a forward pre-hook assigns a freshly
computed weight, as a plain attribute, before every call. The layer's forward never knows.
"""

from __future__ import annotations

from typing import Protocol, TypeVar, cast

from minitorch._tensor import Tensor
from minitorch.nn.modules.module import Module
from minitorch.nn.parameter import Parameter

_Layer = TypeVar("_Layer", bound=Module)


class _Hook(Protocol):
    name: str  # of the weight that it computes


_Norm = TypeVar("_Norm", bound=_Hook)


def _hook_id(module: Module, kind: type[_Norm], name: str) -> int | None:
    hooks = module._forward_pre_hooks.items()
    return next((key for key, hook in hooks if isinstance(hook, kind) and hook.name == name), None)


def _take_hook(module: Module, kind: type[_Norm], name: str) -> _Norm:
    key = _hook_id(module, kind, name)
    if key is None:
        raise ValueError(f"{type(module).__name__}.{name} has no {kind.__name__} to remove")
    return cast(_Norm, module._forward_pre_hooks.pop(key))


def _restore(module: Module, name: str, weight: Tensor, suffixes: tuple[str, ...]) -> None:
    for suffix in ("", *suffixes):
        delattr(module, name + suffix)
    module.register_parameter(name, Parameter(weight))


def _lengths(weight: Tensor, dim: int | None) -> Tensor:
    """One for each slice along `dim`. None means the whole tensor and so, as in PyTorch, does -1."""
    if dim is None or dim == -1:
        return weight.norm()
    kept = range(weight.ndim)[dim]
    others = [other for other in range(weight.ndim) if other != kept]
    return weight.norm(2, others, keepdim=True) if others else weight.abs()
