"""Turning indices into vectors."""

import operator

import numpy as np

from minitorch._graph import Array
from minitorch._operands import array_of, beside
from minitorch._ops.linear import Embedding
from minitorch._tensor import Tensor, apply
from minitorch._unsupported import unsupported

__all__ = ["embedding", "one_hot"]


def embedding(
    input: Tensor,
    weight: Tensor,
    padding_idx: int | None = None,
    max_norm: float | None = None,
    norm_type: float = 2.0,
    scale_grad_by_freq: bool = False,
    sparse: bool = False,
) -> Tensor:
    """weight[input]. With `max_norm`, the chosen rows are first shortened to that length, in place."""
    indices, table = array_of(input), array_of(weight, "weight")
    if sparse:
        raise unsupported("embeddings with sparse=True")
    if table.ndim != 2:
        raise RuntimeError(f"a table of embeddings is a matrix, not of shape {list(table.shape)}")
    padding_row = _padding_row(padding_idx, len(table))
    if indices.dtype not in (np.int32, np.int64):
        raise RuntimeError(
            f"an embedding looks up integer indices, but got {input.dtype}: call .long() first"
        )
    if (wrong := indices[(indices < 0) | (indices >= len(table))]).size:
        raise IndexError(
            f"the input holds the index {wrong[0]}, but the embedding has {len(table)} rows, "
            f"numbered 0 to {len(table) - 1}"
        )
    if max_norm is not None:
        _shorten_rows(weight, np.unique(indices), max_norm, norm_type)
    return apply(Embedding(padding_row, scale_grad_by_freq), weight, input)


def one_hot(tensor: Tensor, num_classes: int = -1) -> Tensor:
    """(...) -> (..., num_classes), with a 1 at each index. By default the largest index is the last class."""
    indices, num_classes = array_of(tensor), operator.index(num_classes)
    if indices.dtype != np.int64:
        raise RuntimeError(f"one_hot takes int64 indices, but got {tensor.dtype}: call .long() first")
    if num_classes == -1:
        num_classes = int(indices.max(initial=-1)) + 1
    if (wrong := indices[(indices < 0) | (indices >= num_classes)]).size:
        raise RuntimeError(f"the index {wrong[0]} is not one of {num_classes} classes, numbered from 0")
    if num_classes < 1:
        raise RuntimeError("with no indices to go by, one_hot needs a positive num_classes")
    return beside(tensor, (indices[..., None] == np.arange(num_classes)).astype(np.int64))


def _padding_row(padding_idx: int | None, rows: int) -> int | None:
    if padding_idx and not -rows <= padding_idx < rows:
        raise AssertionError(f"padding_idx={padding_idx} is not one of the embedding's {rows} rows")
    return padding_idx and padding_idx % rows


def _shorten_rows(weight: Tensor, rows: Array, max_norm: float, norm_type: float) -> None:
    lengths = np.linalg.norm(weight._array[rows], norm_type, axis=1)
    too_long = lengths > max_norm
    weight._array[rows[too_long]] *= (max_norm / (lengths[too_long] + 1e-7))[:, None]
    weight._counter.count += 1  # a graph that saved the old rows must notice
