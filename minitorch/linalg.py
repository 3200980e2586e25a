"""Of `torch.linalg`: the norms, and the three functions that make orthogonal matrices."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

import minitorch
from minitorch import _shape
from minitorch._dtype import DType
from minitorch._shape import Dims
from minitorch._tensor import Tensor
from minitorch._unsupported import namespace_hooks, unsupported
from minitorch._views import into
from minitorch.autograd import Function

__all__ = ["LinAlgError", "householder_product", "matrix_exp", "matrix_norm", "norm", "solve", "vector_norm"]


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


class LinAlgError(RuntimeError):
    """A system of equations has no single solution."""


class _Solve(Function):
    @staticmethod
    def forward(ctx: Any, A: Tensor, B: Tensor) -> Tensor:
        try:
            X = A.new_tensor(np.linalg.solve(A.detach().cpu().numpy(), B.detach().cpu().numpy()))
        except np.linalg.LinAlgError:
            raise LinAlgError("the matrix is singular, so A @ X = B has no single solution") from None
        ctx.save_for_backward(A, X)
        return X

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor]:
        A, X = ctx.saved_tensors
        grad_B = _Solve.apply(A.mT, grad)
        return -grad_B @ X.mT, grad_B


def solve(A: Tensor, B: Tensor, *, left: bool = True, out: Tensor | None = None) -> Tensor:
    """The X for which `A @ X = B` or, without `left`, `X @ A = B`. B holds matrices, or vectors."""
    _require_matrices("solve", A, square=True)
    vectors = B.ndim == 1 or B.shape == A.shape[:-1]
    if vectors and not left:
        raise RuntimeError("solve with left=False needs matrices in B: use B.unsqueeze(-2)")
    if B.ndim == 0 or B.shape[-2 if left and not vectors else -1] != A.shape[-1]:
        raise RuntimeError(f"solve cannot match A of shape {list(A.shape)} with B of shape {list(B.shape)}")
    if (A.dtype, A.device) != (B.dtype, B.device):
        raise RuntimeError(f"solve got A as {A.dtype} on {A.device}, but B as {B.dtype} on {B.device}")
    A, B = (A, B.unsqueeze(-1) if vectors else B) if left else (A.mT, B.mT)
    batch = _shape.broadcast_shapes(A.shape[:-2], B.shape[:-2])
    X: Tensor = _Solve.apply(A.expand(*batch, -1, -1), B.expand(*batch, -1, -1))
    return into(out, X.squeeze(-1) if vectors else X if left else X.mT)


class _MatrixExp(Function):
    @staticmethod
    def forward(ctx: Any, A: Tensor) -> Tensor:
        ctx.save_for_backward(A)
        return _exp_by_squaring(A)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Tensor:
        """The gradient is the upper right quarter of exp([[Aᵀ, grad], [0, Aᵀ]]) (Mathias, 1996)."""
        (A,) = ctx.saved_tensors
        upper, lower = minitorch.cat([A.mT, grad], -1), minitorch.cat([minitorch.zeros_like(A), A.mT], -1)
        return _exp_by_squaring(minitorch.cat([upper, lower], -2))[..., : A.shape[-1], A.shape[-1] :]


def _exp_by_squaring(A: Tensor) -> Tensor:
    """The series needs few terms for a small A / 2ⁿ. Squaring their sum n times gives exp(A)."""
    size = float(A.abs().nan_to_num(0, 0).sum(-1).max()) if A.numel() else 0
    halvings = max(0, math.frexp(size)[1] + 1)
    small = A.double() * 0.5**halvings
    result = identity = minitorch.eye(A.shape[-1], dtype=small.dtype, device=A.device)
    for term in range(14 if A.dtype is minitorch.float64 else 9, 0, -1):
        result = identity + small @ result / term
    for _ in range(halvings):
        result = result @ result
    return result.to(A.dtype)


def matrix_exp(A: Tensor) -> Tensor:
    """I + A + A²/2! + A³/3! ..., with matrix products."""
    _require_matrices("matrix_exp", A, square=True)
    result: Tensor = _MatrixExp.apply(A)
    return result


def householder_product(A: Tensor, tau: Tensor, *, out: Tensor | None = None) -> Tensor:
    """The first columns of H₁ @ H₂ ..., where Hᵢ = I - tauᵢ vᵢ vᵢᵀ and vᵢ is A's column i from a 1 down."""
    _require_matrices("householder_product", A, square=False)
    rows, columns = A.shape[-2:]
    if tau.ndim == 0 or tau.shape[:-1] != A.shape[:-2] or not rows >= columns >= tau.shape[-1]:
        raise RuntimeError(
            "householder_product takes A [..., m, n] and tau [..., k] with m >= n >= k, "
            f"not {list(A.shape)} and {list(tau.shape)}"
        )
    count, tau = tau.shape[-1], tau.unsqueeze(-1)
    identity = minitorch.eye(rows, columns, dtype=A.dtype, device=A.device)
    V = (A.tril(-1) + identity)[..., :count]
    # All the reflections at once: their product is I - V @ T @ Vᵀ, where T⁻¹ = diag(1 / tau) + triu(VᵀV, 1).
    overlaps = identity[:count, :count] + tau * (V.mT @ V).triu(1)
    return into(out, identity - V @ solve(overlaps, tau * V.mT[..., :columns]))


def _require_matrices(function: str, A: Tensor, square: bool) -> None:
    if A.ndim < 2 or (square and A.shape[-2] != A.shape[-1]) or not A.is_floating_point():
        kind = "square matrices" if square else "matrices"
        raise RuntimeError(f"{function} takes {kind} of floats, not {A.dtype} of shape {list(A.shape)}")


if not TYPE_CHECKING:
    __getattr__, __dir__ = namespace_hooks(globals())
