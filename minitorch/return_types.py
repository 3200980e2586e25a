"""The named tuples that max, sort and their kin return."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from minitorch._unsupported import namespace_hooks

if TYPE_CHECKING:
    from minitorch._tensor import Tensor

__all__ = ["kthvalue", "max", "median", "min", "sort", "topk"]


class _Found(NamedTuple):
    values: Tensor
    indices: Tensor

    def __repr__(self) -> str:
        return (
            f"torch.return_types.{type(self).__name__}(\nvalues={self.values!r},\nindices={self.indices!r})"
        )


class max(_Found): ...


class min(_Found): ...


class sort(_Found): ...


class topk(_Found): ...


class median(_Found): ...


class kthvalue(_Found): ...


if not TYPE_CHECKING:
    __getattr__, __dir__ = namespace_hooks(globals())
