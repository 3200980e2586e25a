"""Weight normalisation. How it hooks into a layer is told in _computed_weight.py."""

from __future__ import annotations

from minitorch._tensor import Tensor
from minitorch.nn.modules.module import Module
from minitorch.nn.parameter import Parameter
from minitorch.nn.utils._computed_weight import _hook_id, _Layer, _lengths, _restore, _take_hook

__all__ = ["remove_weight_norm", "weight_norm"]


class WeightNorm:
    """weight = g × v / ‖v‖: length and direction are learnt separately (Salimans and Kingma, 2016)."""

    def __init__(self, name: str, dim: int | None) -> None:
        self.name = name
        self.dim = dim

    def __call__(self, module: Module, args: object) -> None:
        setattr(module, self.name, self.compute_weight(module))

    def compute_weight(self, module: Module) -> Tensor:
        length: Tensor = getattr(module, self.name + "_g")
        direction: Tensor = getattr(module, self.name + "_v")
        return direction * (length / _lengths(direction, self.dim))


def weight_norm(module: _Layer, name: str = "weight", dim: int | None = 0) -> _Layer:
    """Replace the parameter `weight` with `weight_g` and `weight_v`."""
    if _hook_id(module, WeightNorm, name) is not None:
        raise RuntimeError(f"{name!r} is computed by weight_norm already, and once is the limit")
    hook, weight = WeightNorm(name, dim), module.get_parameter(name)
    lengths = _lengths(weight.detach(), dim)
    del module._parameters[name]
    module.register_parameter(name + "_g", Parameter(lengths))
    module.register_parameter(name + "_v", Parameter(weight))
    setattr(module, name, hook.compute_weight(module))
    module.register_forward_pre_hook(hook)
    return module


def remove_weight_norm(module: _Layer, name: str = "weight") -> _Layer:
    weight = _take_hook(module, WeightNorm, name).compute_weight(module)
    _restore(module, name, weight, ("_g", "_v"))
    return module
