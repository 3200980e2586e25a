"""EmbeddingBag: an Embedding, followed by a sum, a mean or a maximum over each bag of tokens."""

from typing import Self

from minitorch._creation import empty
from minitorch._device import DeviceLike
from minitorch._dtype import dtype as DType
from minitorch._tensor import Tensor
from minitorch.nn import functional as F
from minitorch.nn import init
from minitorch.nn.functional.sparse import _padding_row
from minitorch.nn.modules.module import Module
from minitorch.nn.parameter import Parameter

__all__ = ["EmbeddingBag"]


class EmbeddingBag(Module):
    """One vector for each bag: the rows of a matrix of indices, or the stretches that begin at `offsets`."""

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        mode: str = "mean",
        sparse: bool = False,
        _weight: Tensor | None = None,
        include_last_offset: bool = False,
        padding_idx: int | None = None,
        device: DeviceLike | None = None,
        dtype: DType | None = None,
    ) -> None:
        super().__init__()
        self.num_embeddings = num_embeddings
        self.embedding_dim = embedding_dim
        self.max_norm = max_norm
        self.norm_type = norm_type
        self.scale_grad_by_freq = scale_grad_by_freq
        self.padding_idx = _padding_row(padding_idx, num_embeddings)
        self.mode = mode
        self.sparse = sparse
        self.include_last_offset = include_last_offset

        shape = (num_embeddings, embedding_dim)
        table = empty(shape, device=device, dtype=dtype) if _weight is None else _weight
        if table.shape != shape:
            raise AssertionError(f"the given table has shape {list(table.shape)} instead of {list(shape)}")
        self.weight = Parameter(table)
        if _weight is None:
            self.reset_parameters()

    def reset_parameters(self) -> None:
        init.normal_(self.weight)
        self._fill_padding_idx_with_zero()

    def _fill_padding_idx_with_zero(self) -> None:
        if self.padding_idx is not None:
            self.weight.detach()[self.padding_idx] = 0

    def forward(
        self, input: Tensor, offsets: Tensor | None = None, per_sample_weights: Tensor | None = None
    ) -> Tensor:
        options = self.max_norm, self.norm_type, self.scale_grad_by_freq, self.mode, self.sparse
        return F.embedding_bag(
            input,
            self.weight,
            offsets,
            *options,
            per_sample_weights,
            self.include_last_offset,
            self.padding_idx,
        )

    def extra_repr(self) -> str:
        options = {
            f"max_norm={self.max_norm}": self.max_norm is not None,
            f"norm_type={self.norm_type}": self.norm_type != 2,
            f"scale_grad_by_freq={self.scale_grad_by_freq}": self.scale_grad_by_freq,
            f"mode={self.mode!r}": True,
            f"padding_idx={self.padding_idx}": self.padding_idx is not None,
        }
        shown = [option for option, is_shown in options.items() if is_shown]
        return ", ".join([str(self.num_embeddings), str(self.embedding_dim), *shown])

    @classmethod
    def from_pretrained(
        cls,
        embeddings: Tensor,
        freeze: bool = True,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        mode: str = "mean",
        sparse: bool = False,
        include_last_offset: bool = False,
        padding_idx: int | None = None,
    ) -> Self:
        """A layer around an existing table, which it shares. By default the table is not trained."""
        if embeddings.ndim != 2:
            raise AssertionError(f"a table of embeddings is a matrix, not of shape {list(embeddings.shape)}")
        rows, columns = embeddings.shape
        options = max_norm, norm_type, scale_grad_by_freq, mode, sparse
        layer = cls(rows, columns, *options, embeddings, include_last_offset, padding_idx)
        return layer.requires_grad_(not freeze)
