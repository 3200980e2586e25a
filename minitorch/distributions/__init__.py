"""Probability distributions: objects that draw samples, and say how likely a value is."""

from typing import TYPE_CHECKING

from minitorch._unsupported import namespace_hooks
from minitorch.distributions.bernoulli import Bernoulli
from minitorch.distributions.categorical import Categorical
from minitorch.distributions.distribution import Distribution
from minitorch.distributions.kl import kl_divergence, register_kl
from minitorch.distributions.normal import Normal
from minitorch.distributions.uniform import Uniform

__all__ = ["Bernoulli", "Categorical", "Distribution", "Normal", "Uniform", "kl_divergence", "register_kl"]

if not TYPE_CHECKING:
    __getattr__, __dir__ = namespace_hooks(globals())
