"""Embedding: a learnt table with one row for each token."""

from typing import TYPE_CHECKING, Self

from minitorch._creation import empty
from minitorch._device import DeviceLike
from minitorch._dtype import dtype as DType
from minitorch._lazy import also_from
from minitorch._tensor import Tensor
from minitorch.nn import functional as F
from minitorch.nn import init
from minitorch.nn.functional.sparse import _padding_row
from minitorch.nn.modules.module import Module
from minitorch.nn.parameter import Parameter

__all__ = ["Embedding"]


class Embedding(Module):
    """Look up rows of `weight`: indices of any shape (...) -> (..., embedding_dim).

    The row `padding_idx` starts as zeros and gets no gradient.
    """

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        padding_idx: int | None = None,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        sparse: bool = False,
        _weight: Tensor | None = None,
        _freeze: bool = False,
        device: DeviceLike | None = None,
        dtype: DType | None = None,
    ) -> None:
        super().__init__()
        self.num_embeddings = num_embeddings
        self.embedding_dim = embedding_dim
        self.padding_idx = _padding_row(padding_idx, num_embeddings)
        self.max_norm = max_norm
        self.norm_type = norm_type
        self.scale_grad_by_freq = scale_grad_by_freq
        self.sparse = sparse

        shape = (num_embeddings, embedding_dim)
        table = empty(shape, device=device, dtype=dtype) if _weight is None else _weight
        if table.shape != shape:
            raise AssertionError(f"the given table has shape {list(table.shape)} instead of {list(shape)}")
        self.weight = Parameter(table, requires_grad=not _freeze)
        if _weight is None:
            self.reset_parameters()

    def reset_parameters(self) -> None:
        init.normal_(self.weight)
        self._fill_padding_idx_with_zero()

    def _fill_padding_idx_with_zero(self) -> None:
        if self.padding_idx is not None:
            self.weight.detach()[self.padding_idx] = 0

    def forward(self, input: Tensor) -> Tensor:
        return F.embedding(
            input,
            self.weight,
            self.padding_idx,
            self.max_norm,
            self.norm_type,
            self.scale_grad_by_freq,
            self.sparse,
        )

    def extra_repr(self) -> str:
        unusual = {
            f"padding_idx={self.padding_idx}": self.padding_idx is not None,
            f"max_norm={self.max_norm}": self.max_norm is not None,
            f"norm_type={self.norm_type}": self.norm_type != 2,
            f"scale_grad_by_freq={self.scale_grad_by_freq}": self.scale_grad_by_freq,
            "sparse=True": self.sparse,
        }
        shown = [option for option, differs in unusual.items() if differs]
        return ", ".join([str(self.num_embeddings), str(self.embedding_dim), *shown])

    @classmethod
    def from_pretrained(
        cls,
        embeddings: Tensor,
        freeze: bool = True,
        padding_idx: int | None = None,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        sparse: bool = False,
    ) -> Self:
        """A layer around an existing table, which it shares. By default the table is not trained."""
        if len(embeddings.shape) != 2:
            raise AssertionError(f"a table of embeddings is a matrix, not of shape {list(embeddings.shape)}")
        rows, columns = embeddings.shape
        options = padding_idx, max_norm, norm_type, scale_grad_by_freq, sparse
        return cls(rows, columns, *options, _weight=embeddings, _freeze=freeze)


if TYPE_CHECKING:
    from minitorch.nn.modules.rare.sparse import *  # noqa: F403
else:
    __getattr__ = also_from(__name__, ".rare.sparse")
