"""The choice of one among several."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Self

import minitorch
from minitorch._shape import Size
from minitorch._tensor import Tensor
from minitorch.distributions import constraints
from minitorch.distributions.distribution import Distribution
from minitorch.distributions.utils import lazy_property, logits_to_probs, probs_to_logits

__all__ = ["Categorical"]


class Categorical(Distribution):
    """An index into the last dimension of `probs` or `logits`. Either is normalised first."""

    arg_constraints = {"probs": constraints.simplex, "logits": constraints.real_vector}
    has_enumerate_support = True

    def __init__(
        self, probs: Tensor | None = None, logits: Tensor | None = None, validate_args: bool | None = None
    ) -> None:
        if (probs is None) == (logits is None):
            raise ValueError("Categorical takes exactly one of probs and logits")
        given = logits if probs is None else probs
        if not isinstance(given, Tensor):
            # PyTorch raises this type too.
            raise AttributeError(f"Categorical takes a tensor, not a {type(given).__name__}")
        if given.ndim == 0:
            raise ValueError("Categorical needs a last dimension, with one entry for each category")
        if probs is None:
            self._param = self.logits = given - given.logsumexp(-1, keepdim=True)
        else:
            self._param = self.probs = given / given.sum(-1, keepdim=True)
        self._num_events = given.shape[-1]
        super().__init__(given.shape[:-1], validate_args=validate_args)

    @lazy_property
    def probs(self) -> Tensor:
        return logits_to_probs(self.logits)

    @lazy_property
    def logits(self) -> Tensor:
        return probs_to_logits(self.probs)

    @property
    def support(self) -> constraints.Constraint:
        return constraints.integer_interval(0, self._num_events - 1)

    @property
    def param_shape(self) -> Size:
        return self._param.shape

    @property
    def mean(self) -> Tensor:
        """Categories are no quantities, so they have neither a mean nor a variance."""
        return self.probs.new_full(self._batch_shape, math.nan)

    @property
    def variance(self) -> Tensor:
        return self.mean

    @property
    def mode(self) -> Tensor:
        return self.probs.argmax(-1)

    def sample(self, sample_shape: Sequence[int] = Size()) -> Tensor:
        shape, rows = self._extended_shape(sample_shape), self.probs.reshape(-1, self._num_events)
        return minitorch.multinomial(rows, math.prod(sample_shape), replacement=True).T.reshape(shape)

    def log_prob(self, value: Tensor) -> Tensor:
        if self._validate_args:
            self._validate_sample(value)
        index, logits = minitorch.broadcast_tensors(value.long().unsqueeze(-1), self.logits)
        return logits.gather(-1, index[..., :1]).squeeze(-1)

    def entropy(self) -> Tensor:
        finite = self.logits.clamp(min=minitorch.finfo(self.logits.dtype).min)  # 0 × -inf would be nan
        return -(finite * self.probs).sum(-1)

    def enumerate_support(self, expand: bool = True) -> Tensor:
        return self._enumerated(minitorch.arange(self._num_events, device=self._param.device), expand)

    def expand(self, batch_shape: Sequence[int], _instance: Self | None = None) -> Self:
        new = self._get_checked_instance(Categorical, _instance)
        new._num_events = self._num_events
        return self._expand_into(new, batch_shape, ("probs", "logits", "_param"), self._num_events)
