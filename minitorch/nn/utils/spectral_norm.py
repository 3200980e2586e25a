"""Spectral normalisation. How it hooks into a layer is told in _computed_weight.py."""

from __future__ import annotations

from minitorch._tensor import Tensor
from minitorch.autograd import no_grad
from minitorch.nn import functional as F
from minitorch.nn.modules.conv_transpose import _ConvTransposeNd
from minitorch.nn.modules.module import Module
from minitorch.nn.utils._computed_weight import _hook_id, _Layer, _restore, _take_hook

__all__ = ["remove_spectral_norm", "spectral_norm"]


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
        raise RuntimeError(f"{name!r} is computed by spectral_norm already, and once is the limit")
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
