"""What the distributions share: broadcasting, and the way between probabilities and logits."""

from __future__ import annotations

import numbers
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Generic, TypeVar, cast

import minitorch
from minitorch._tensor import Tensor
from minitorch._unsupported import namespace_hooks

__all__ = ["broadcast_all", "clamp_probs", "lazy_property", "logits_to_probs", "probs_to_logits"]

_Value = TypeVar("_Value")


def broadcast_all(*values: Tensor | float) -> tuple[Tensor, ...]:
    """Tensors of one shape. Numbers take the dtype and the device of the first tensor."""
    for value in values:
        if not isinstance(value, Tensor | numbers.Number):
            raise ValueError(f"expected a tensor or a number, not a {type(value).__name__}")
    like = next((value for value in values if isinstance(value, Tensor)), None)
    dtype, device = (minitorch.get_default_dtype(), None) if like is None else (like.dtype, like.device)
    tensors = [
        v if isinstance(v, Tensor) else minitorch.tensor(v, dtype=dtype, device=device) for v in values
    ]
    shape = minitorch.broadcast_shapes(*(tensor.shape for tensor in tensors))
    return tuple(tensor if tensor.shape == shape else tensor.expand(shape) for tensor in tensors)


def logits_to_probs(logits: Tensor, is_binary: bool = False) -> Tensor:
    return logits.sigmoid() if is_binary else logits.softmax(-1)


def probs_to_logits(probs: Tensor, is_binary: bool = False) -> Tensor:
    probs = clamp_probs(probs)
    return probs.log() - (-probs).log1p() if is_binary else probs.log()


def clamp_probs(probs: Tensor) -> Tensor:
    """Keep clear of 0 and 1, whose logits are infinite."""
    eps = minitorch.finfo(probs.dtype).eps
    return probs.clamp(eps, 1 - eps)


class lazy_property(Generic[_Value]):
    """Computed on first use, then kept. It records its graph even under no_grad, for later uses' sake."""

    def __init__(self, wrapped: Callable[[Any], _Value]) -> None:
        self.wrapped = wrapped

    def __get__(self, instance: object, obj_type: type | None = None) -> _Value:
        if instance is None:
            return cast(_Value, self)
        with minitorch.enable_grad():
            value = vars(instance)[self.wrapped.__name__] = self.wrapped(instance)
        return value


if not TYPE_CHECKING:
    __getattr__, __dir__ = namespace_hooks(globals())
