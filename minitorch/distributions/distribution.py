"""The base of every distribution: its shapes, and the checks of its parameters and samples."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Self

from minitorch._shape import Size
from minitorch._tensor import Tensor
from minitorch.autograd import no_grad
from minitorch.distributions.constraints import Constraint
from minitorch.distributions.utils import lazy_property

__all__ = ["Distribution"]


class Distribution:
    """A batch of distributions. A sample has the shape `sample_shape + batch_shape + event_shape`.

    No gradient passes through `sample`: learn by `log_prob` of what was drawn (REINFORCE), or use `rsample`,
    which computes its result from the parameters and from noise that does not depend on them (a VAE).
    """

    has_rsample = False
    has_enumerate_support = False
    _validate_args = __debug__

    def __init__(
        self,
        batch_shape: Sequence[int] = Size(),
        event_shape: Sequence[int] = Size(),
        validate_args: bool | None = None,
    ) -> None:
        """A subclass stores its parameters first, so that they can be checked here."""
        self._batch_shape = Size(batch_shape)
        self._event_shape = Size(event_shape)
        if validate_args is not None:
            self._validate_args = validate_args
        if self._validate_args:
            for name, constraint in (self._declared("arg_constraints") or {}).items():
                if name in vars(self) or not isinstance(getattr(type(self), name, None), lazy_property):
                    self._require(constraint, getattr(self, name), name)

    @staticmethod
    def set_default_validate_args(value: bool) -> None:
        if value not in (True, False):
            raise ValueError(f"validation is turned on with True and off with False, not {value!r}")
        Distribution._validate_args = value

    @property
    def batch_shape(self) -> Size:
        return self._batch_shape

    @property
    def event_shape(self) -> Size:
        return self._event_shape

    @property
    def arg_constraints(self) -> dict[str, Constraint]:
        """For each parameter's name, the values that it may take."""
        raise self._lacks("arg_constraints")

    @property
    def support(self) -> Constraint:
        """The values that a sample may take."""
        raise self._lacks("support")

    @property
    def mean(self) -> Tensor:
        raise self._lacks("mean")

    @property
    def mode(self) -> Tensor:
        raise self._lacks("mode")

    @property
    def variance(self) -> Tensor:
        raise self._lacks("variance")

    @property
    def stddev(self) -> Tensor:
        return self.variance.sqrt()

    def sample(self, sample_shape: Sequence[int] = Size()) -> Tensor:
        with no_grad():
            return self.rsample(sample_shape)

    def rsample(self, sample_shape: Sequence[int] = Size()) -> Tensor:
        raise self._lacks("rsample")

    def sample_n(self, n: int) -> Tensor:
        """An old spelling of `sample((n,))`."""
        return self.sample((n,))

    def log_prob(self, value: Tensor) -> Tensor:
        raise self._lacks("log_prob")

    def cdf(self, value: Tensor) -> Tensor:
        raise self._lacks("cdf")

    def icdf(self, value: Tensor) -> Tensor:
        raise self._lacks("icdf")

    def entropy(self) -> Tensor:
        raise self._lacks("entropy")

    def perplexity(self) -> Tensor:
        return self.entropy().exp()

    def enumerate_support(self, expand: bool = True) -> Tensor:
        """Every possible value, along a new first dimension."""
        raise self._lacks("enumerate_support")

    def expand(self, batch_shape: Sequence[int], _instance: Self | None = None) -> Self:
        """The same distribution over a larger batch. Nothing is copied."""
        raise self._lacks("expand")

    def __repr__(self) -> str:
        given = [(name, vars(self)[name]) for name in self.arg_constraints if name in vars(self)]
        shown = [f"{name}: {value if value.numel() == 1 else value.shape}" for name, value in given]
        return f"{type(self).__name__}({', '.join(shown)})"

    # For subclasses.

    def _extended_shape(self, sample_shape: Sequence[int] = Size()) -> Size:
        if isinstance(sample_shape, int):
            raise TypeError(f"sample_shape is a tuple: write ({sample_shape},)")
        return Size((*sample_shape, *self._batch_shape, *self._event_shape))

    def _validate_sample(self, value: Tensor) -> None:
        if not isinstance(value, Tensor):
            raise ValueError(
                f"{type(self).__name__} needs the value as a tensor, not a {type(value).__name__}"
            )
        own = self._extended_shape()
        fits = all(a == b or 1 in (a, b) for a, b in zip(value.shape[::-1], own[::-1], strict=False))
        if not fits or value.shape[value.ndim - len(self._event_shape) :] != self._event_shape:
            raise ValueError(
                f"a value of shape {list(value.shape)} does not fit this {type(self).__name__}, "
                f"whose batch_shape is {list(self._batch_shape)} and event_shape {list(self._event_shape)}"
            )
        if (support := self._declared("support")) is not None:
            self._require(support, value, "a value")

    def _get_checked_instance(self, cls: type, _instance: Self | None = None) -> Self:
        """An empty object for `expand` to fill. Only a subclass itself knows what its own `__init__` adds."""
        if _instance is None and type(self).__init__ is not cls.__init__:  # type: ignore[misc]
            raise NotImplementedError(
                f"{type(self).__name__} has its own __init__, so it needs its own expand"
            )
        return self.__new__(type(self)) if _instance is None else _instance

    def _expand_into(self, new: Self, batch_shape: Sequence[int], names: Sequence[str], *last: int) -> Self:
        for name in names:
            if name in vars(self):
                setattr(new, name, getattr(self, name).expand((*batch_shape, *last)))
        Distribution.__init__(new, batch_shape, self._event_shape, validate_args=False)
        new._validate_args = self._validate_args
        return new

    def _enumerated(self, values: Tensor, expand: bool) -> Tensor:
        values = values.view(-1, *[1] * len(self._batch_shape))
        return values.expand(-1, *self._batch_shape) if expand else values

    def _declared(self, name: str) -> Any:
        with suppress(NotImplementedError):
            return getattr(self, name)
        message = (
            f"{type(self).__name__} has no {name} to check against: define it, or pass validate_args=False"
        )
        warnings.warn(message, stacklevel=3)
        return None

    def _require(self, constraint: Constraint, value: Tensor, what: str) -> None:
        passed = constraint.check(value)
        if not passed.all():
            cause = "holds nan" if value.isnan().any() else "is not"
            raise ValueError(
                f"for {type(self).__name__}, {what} must be in {constraint}, but {cause}:\n{value}"
            )

    def _lacks(self, name: str) -> NotImplementedError:
        return NotImplementedError(f"{type(self).__name__} does not define {name}")
