"""Limits on gradients. Call them between `backward()` and `step()`."""

from __future__ import annotations

import math
import warnings
from collections.abc import Generator, Iterable

import minitorch
from minitorch._tensor import Tensor
from minitorch.autograd import no_grad

__all__ = ["clip_grad_norm", "clip_grad_norm_", "clip_grad_value_", "clip_grads_with_norm_", "get_total_norm"]


def clip_grad_norm_(
    parameters: Tensor | Iterable[Tensor],
    max_norm: float,
    norm_type: float | str = 2.0,
    error_if_nonfinite: bool = False,
    foreach: bool | None = None,
) -> Tensor:
    """Shrink all the gradients by one factor, so that their joint norm is at most `max_norm`.

    Returns the norm that they had. `foreach` chooses among PyTorch's kernels, and changes no result.
    """
    listed = _as_list(parameters)
    if not listed and isinstance(parameters, Generator):
        warnings.warn(
            "there is nothing to clip: has this generator of parameters been used up?", stacklevel=2
        )
    total_norm = get_total_norm(_gradients(listed), norm_type, error_if_nonfinite)
    clip_grads_with_norm_(listed, max_norm, total_norm)
    return total_norm


clip_grad_norm = clip_grad_norm_  # the name in older course code


def clip_grad_value_(
    parameters: Tensor | Iterable[Tensor], clip_value: float, foreach: bool | None = None
) -> None:
    """Clamp each element of each gradient to ±clip_value. This can change the gradient's direction."""
    gradients = _gradients(parameters)
    if not gradients:
        raise RuntimeError("none of these parameters has a gradient to clip: call backward() first")
    with no_grad():
        for gradient in gradients:
            gradient.clamp_(-float(clip_value), float(clip_value))


def get_total_norm(
    tensors: Tensor | Iterable[Tensor],
    norm_type: float | str = 2.0,
    error_if_nonfinite: bool = False,
    foreach: bool | None = None,
) -> Tensor:
    """The norm of the tensors' norms: the same as if they were joined into one long vector."""
    with no_grad():
        norms = [tensor.norm(float(norm_type)) for tensor in _as_list(tensors)]
        if not norms:
            return minitorch.tensor(0.0)
        total = minitorch.stack([norm.to(norms[0].device) for norm in norms]).norm(float(norm_type))
    if error_if_nonfinite and not math.isfinite(total.item()):
        raise RuntimeError(
            f"the norm of the gradients is {total.item()}, so no factor can bring it into range"
        )
    return total


def clip_grads_with_norm_(
    parameters: Tensor | Iterable[Tensor], max_norm: float, total_norm: Tensor, foreach: bool | None = None
) -> None:
    with no_grad():
        factor = (float(max_norm) / (total_norm + 1e-6)).clamp(max=1.0)
        for gradient in _gradients(parameters):
            gradient.mul_(factor.to(gradient.device))


def _as_list(tensors: Tensor | Iterable[Tensor]) -> list[Tensor]:
    return [tensors] if isinstance(tensors, Tensor) else list(tensors)


def _gradients(parameters: Tensor | Iterable[Tensor]) -> list[Tensor]:
    return [parameter.grad for parameter in _as_list(parameters) if parameter.grad is not None]
