"""KL(p ‖ q), the mean of log p(x) - log q(x) over x from p. Each pair of types has a formula of its own."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable
from typing import Any, TypeVar

import minitorch
from minitorch._tensor import Tensor
from minitorch.distributions.bernoulli import Bernoulli
from minitorch.distributions.categorical import Categorical
from minitorch.distributions.distribution import Distribution
from minitorch.distributions.normal import Normal
from minitorch.distributions.uniform import Uniform
from minitorch.nn import functional as F

__all__ = ["kl_divergence", "register_kl"]

_Formula = TypeVar("_Formula", bound=Callable[[Any, Any], Tensor])
_KL_REGISTRY: dict[tuple[type, type], Callable[[Any, Any], Tensor]] = {}


def register_kl(type_p: type, type_q: type) -> Callable[[_Formula], _Formula]:
    """A decorator: its function is the formula for these two types, and for their subclasses."""
    if not (isinstance(type_p, type) and isinstance(type_q, type)):
        raise TypeError(f"register_kl takes two classes, not {type_p!r} and {type_q!r}")

    def register(formula: _Formula) -> _Formula:
        _KL_REGISTRY[type_p, type_q] = formula
        return formula

    return register


def kl_divergence(p: Distribution, q: Distribution) -> Tensor:
    """One number for each distribution of the batch, by the formula for the nearest types."""
    pairs = [(a, b) for a in type(p).__mro__ for b in type(q).__mro__ if (a, b) in _KL_REGISTRY]
    names = f"{type(p).__name__} and {type(q).__name__}"
    if not pairs:
        raise NotImplementedError(f"kl_divergence has no formula for {names}: add one with register_kl")
    nearest_to_q = min(pairs, key=lambda pair: type(q).__mro__.index(pair[1]))
    if _KL_REGISTRY[nearest_to_q] is not _KL_REGISTRY[pairs[0]]:
        warnings.warn(f"two formulas fit {names}: register one for just these", RuntimeWarning, stacklevel=2)
    return _KL_REGISTRY[pairs[0]](p, q)


@register_kl(Normal, Normal)
def _normal_normal(p: Normal, q: Normal) -> Tensor:
    spread, shift = (p.scale / q.scale) ** 2, ((p.loc - q.loc) / q.scale) ** 2
    return (spread + shift - 1 - spread.log()) / 2


@register_kl(Bernoulli, Bernoulli)
def _bernoulli_bernoulli(p: Bernoulli, q: Bernoulli) -> Tensor:
    ones = p.probs * (F.softplus(-q.logits) - F.softplus(-p.logits))
    zeros = (1 - p.probs) * (F.softplus(q.logits) - F.softplus(p.logits))
    return _at_limits(ones, p.probs == 0, q.probs == 0) + _at_limits(zeros, p.probs == 1, q.probs == 1)


@register_kl(Categorical, Categorical)
def _categorical_categorical(p: Categorical, q: Categorical) -> Tensor:
    return _at_limits(p.probs * (p.logits - q.logits), p.probs == 0, q.probs == 0).sum(-1)


def _at_limits(terms: Tensor, never_in_p: Tensor, never_in_q: Tensor) -> Tensor:
    """An outcome that p never gives adds nothing. One that only q rules out adds infinity."""
    return terms.masked_fill(never_in_q, math.inf).masked_fill(never_in_p, 0)


@register_kl(Uniform, Uniform)
def _uniform_uniform(p: Uniform, q: Uniform) -> Tensor:
    sticks_out = (p.low < q.low) | (p.high > q.high)
    return ((q.high - q.low) / (p.high - p.low)).log().masked_fill(sticks_out, math.inf)


@register_kl(Uniform, Normal)
def _uniform_normal(p: Uniform, q: Normal) -> Tensor:
    squared_distance = p.variance + (p.mean - q.loc) ** 2
    return (math.sqrt(2 * math.pi) * q.scale / (p.high - p.low)).log() + squared_distance / (2 * q.variance)


@register_kl(Normal, Uniform)
def _normal_uniform(p: Normal, q: Uniform) -> Tensor:
    return minitorch.full_like(p.loc, math.inf)
