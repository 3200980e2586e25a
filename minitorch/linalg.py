"""The norms of `torch.linalg`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from minitorch import _shape
from minitorch._dtype import DType
from minitorch._shape import Dims
from minitorch._tensor import Tensor
from minitorch._unsupported import namespace_hooks, unsupported
from minitorch._views import into

__all__ = ["matrix_norm", "norm", "vector_norm"]


def vector_norm(
    x: Tensor,
    ord: float = 2,
    dim: Dims | None = None,
    keepdim: bool = False,
    *,
    dtype: DType | None = None,
    out: Tensor | None = None,
) -> Tensor:
    return into(out, x.norm(ord, dim, keepdim, dtype=dtype))


def matrix_norm(
    A: Tensor,
    ord: float | str = "fro",
    dim: Sequence[int] = (-2, -1),
    keepdim: bool = False,
    *,
    dtype: DType | None = None,
    out: Tensor | None = None,
) -> Tensor:
    if A.ndim < 2 or len(dim) != 2:
        raise RuntimeError(f"a matrix norm needs two dimensions, but got dim={dim} of {list(A.shape)}")
    rows, columns = _shape.wrap_dims(dim, A.ndim)
    if ord == "fro":
        return into(out, A.norm(2, dim, keepdim, dtype=dtype))
    if isinstance(ord, str) or abs(ord) not in (1, math.inf):
        raise unsupported(f"the matrix norm with ord={ord!r}")
    sums = A.norm(1, rows if abs(ord) == 1 else columns, keepdim=True, dtype=dtype)
    if ord > 0 and not sums.shape[rows] * sums.shape[columns]:
        return into(out, sums.sum(dim, keepdim))
    return into(out, sums.amax(dim, keepdim) if ord > 0 else sums.amin(dim, keepdim))


def norm(
    input: Tensor,
    ord: float | str | None = None,
    dim: Dims | None = None,
    keepdim: bool = False,
    *,
    dtype: DType | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """A vector norm over one dimension, or a matrix norm over two."""
    if ord is None:
        return into(out, input.norm(2, dim, keepdim, dtype=dtype))
    dims = tuple(range(input.ndim)) if dim is None else _shape.as_ints((dim,))
    if len(dims) == 1 and not isinstance(ord, str):
        return into(out, input.norm(ord, dims, keepdim, dtype=dtype))
    return into(out, matrix_norm(input, ord, dims, keepdim, dtype=dtype))


if not TYPE_CHECKING:
    __getattr__, __dir__ = namespace_hooks(globals())
