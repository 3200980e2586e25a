"""Two ways to compute a layer's weight from other parameters. Both are made of Module's own parts.

The weight leaves `_parameters`, new parameters take its place, and a forward pre-hook assigns a freshly
computed weight, as a plain attribute, before every call. The layer's forward never knows.
"""

from __future__ import annotations

from typing import TypeVar

from minitorch._tensor import Tensor
from minitorch.autograd import no_grad
from minitorch.nn import functional as F
from minitorch.nn.modules.conv_transpose import _ConvTransposeNd
from minitorch.nn.modules.module import Module
from minitorch.nn.parameter import Parameter

__all__ = ["remove_spectral_norm", "remove_weight_norm", "spectral_norm", "weight_norm"]

_Layer = TypeVar("_Layer", bound=Module)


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
        return direction * (length / self.lengths(direction))

    def lengths(self, weight: Tensor) -> Tensor:
        """One for each slice along `dim`. None means the whole tensor and so, as in PyTorch, does -1."""
        if self.dim in (None, -1):
            return weight.norm()
        kept = range(weight.ndim)[self.dim]
        others = [dim for dim in range(weight.ndim) if dim != kept]
        return weight.norm(2, others, keepdim=True) if others else weight.abs()


def weight_norm(module: _Layer, name: str = "weight", dim: int | None = 0) -> _Layer:
    """Replace the parameter `weight` with `weight_g` and `weight_v`."""
    if _hook_id(module, WeightNorm, name) is not None:
        raise RuntimeError(f"weight_norm has already been applied to {name!r}")
    hook, weight = WeightNorm(name, dim), module.get_parameter(name)
    lengths = hook.lengths(weight.detach())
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


class SpectralNorm:
    """weight = weight_orig / its largest singular value, which steadies a GAN (Miyato et al., 2018).

    That value is estimated from the buffers u and v, which each call in training mode improves a little.
    """

    def __init__(self, name: str, n_power_iterations: int, dim: int, eps: float) -> None:
        self.name = name
        self.n_power_iterations = n_power_iterations
        self.dim = dim
        self.eps = eps

    def __call__(self, module: Module, args: object) -> None:
        setattr(module, self.name, self.compute_weight(module, do_power_iteration=module.training))

    def compute_weight(self, module: Module, do_power_iteration: bool) -> Tensor:
        weight: Tensor = getattr(module, self.name + "_orig")
        u: Tensor = getattr(module, self.name + "_u")
        v: Tensor = getattr(module, self.name + "_v")
        matrix = self.as_matrix(weight)
        with no_grad():
            for _ in range(self.n_power_iterations if do_power_iteration else 0):
                v.copy_(self.unit(matrix.T @ u))
                u.copy_(self.unit(matrix @ v))
        # Copies, because the next call changes u and v, perhaps before this call's backward.
        return weight / (u.clone() @ (matrix @ v.clone()))

    def as_matrix(self, weight: Tensor) -> Tensor:
        return weight.movedim(self.dim, 0).reshape(weight.shape[self.dim], -1)

    def unit(self, vector: Tensor) -> Tensor:
        return F.normalize(vector, dim=0, eps=self.eps)


def spectral_norm(
    module: _Layer,
    name: str = "weight",
    n_power_iterations: int = 1,
    eps: float = 1e-12,
    dim: int | None = None,
) -> _Layer:
    """Replace the parameter `weight` with `weight_orig`, and add the buffers `weight_u` and `weight_v`."""
    if _hook_id(module, SpectralNorm, name) is not None:
        raise RuntimeError(f"spectral_norm has already been applied to {name!r}")
    if n_power_iterations < 1:
        raise ValueError(f"spectral_norm needs at least one power iteration, not {n_power_iterations}")
    if dim is None:
        dim = 1 if isinstance(module, _ConvTransposeNd) else 0  # where the output channels are
    hook, weight = SpectralNorm(name, n_power_iterations, dim, eps), module.get_parameter(name)
    u, v = (hook.unit(weight.new_empty(size).normal_()) for size in hook.as_matrix(weight.detach()).shape)
    delattr(module, name)
    module.register_parameter(name + "_orig", weight)
    setattr(module, name, weight.data)
    module.register_buffer(name + "_u", u)
    module.register_buffer(name + "_v", v)
    module.register_forward_pre_hook(hook)
    return module


def remove_spectral_norm(module: _Layer, name: str = "weight") -> _Layer:
    weight = _take_hook(module, SpectralNorm, name).compute_weight(module, do_power_iteration=False)
    _restore(module, name, weight, ("_u", "_v", "_orig"))
    return module


_Norm = TypeVar("_Norm", WeightNorm, SpectralNorm)


def _hook_id(module: Module, kind: type[_Norm], name: str) -> int | None:
    hooks = module._forward_pre_hooks.items()
    return next((key for key, hook in hooks if isinstance(hook, kind) and hook.name == name), None)


def _take_hook(module: Module, kind: type[_Norm], name: str) -> _Norm:
    key = _hook_id(module, kind, name)
    if key is None:
        raise ValueError(f"{type(module).__name__}.{name} has no {kind.__name__} to remove")
    hook: _Norm = module._forward_pre_hooks.pop(key)
    return hook


def _restore(module: Module, name: str, weight: Tensor, suffixes: tuple[str, ...]) -> None:
    for suffix in ("", *suffixes):
        delattr(module, name + suffix)
    module.register_parameter(name, Parameter(weight))
