"""Three ready-made parametrizations. How one takes over a layer's weight is told in parametrize.py."""

from __future__ import annotations

from enum import Enum
from typing import TYPE_CHECKING, Any

import numpy as np

import minitorch
from minitorch import linalg
from minitorch._tensor import Tensor
from minitorch._unsupported import namespace_hooks
from minitorch.autograd import no_grad
from minitorch.nn import functional as F
from minitorch.nn.modules.conv_transpose import _ConvTransposeNd
from minitorch.nn.modules.module import Module
from minitorch.nn.utils._computed_weight import _Layer, _lengths
from minitorch.nn.utils.parametrize import register_parametrization

__all__ = ["orthogonal", "spectral_norm", "weight_norm"]


class _WeightNorm(Module):
    """weight = g × v / ‖v‖: length and direction are learnt separately (Salimans and Kingma, 2016)."""

    def __init__(self, dim: int | None = 0) -> None:
        super().__init__()
        self.dim = -1 if dim is None else dim

    def forward(self, weight_g: Tensor, weight_v: Tensor) -> Tensor:
        return weight_v * (weight_g / _lengths(weight_v, self.dim))

    def right_inverse(self, weight: Tensor) -> tuple[Tensor, Tensor]:
        return _lengths(weight, self.dim), weight


def weight_norm(module: _Layer, name: str = "weight", dim: int | None = 0) -> _Layer:
    """Learn the lengths of the slices along `dim` as `original0`, and their directions as `original1`."""
    register_parametrization(module, name, _WeightNorm(dim), unsafe=True)

    def _weight_norm_compat_hook(state_dict: dict[str, Tensor], prefix: str, *others: Any) -> None:
        """Read checkpoints of the older `nn.utils.weight_norm` too, which has other keys."""
        g, v, chain = f"{prefix}{name}_g", f"{prefix}{name}_v", f"{prefix}parametrizations.{name}"
        if g in state_dict and v in state_dict:
            state_dict[f"{chain}.original0"] = state_dict.pop(g)
            state_dict[f"{chain}.original1"] = state_dict.pop(v)

    module._register_load_state_dict_pre_hook(_weight_norm_compat_hook)
    return module


class _SpectralNorm(Module):
    """weight / its largest singular value, which steadies a GAN (Miyato et al., 2018).

    The buffers _u and _v estimate the singular vectors. Each read of the weight in training improves them.
    """

    _u: Tensor
    _v: Tensor

    def __init__(self, weight: Tensor, n_power_iterations: int = 1, dim: int = 0, eps: float = 1e-12) -> None:
        super().__init__()
        if not -weight.ndim <= dim < weight.ndim:
            raise IndexError(f"a weight of shape {list(weight.shape)} has no dimension {dim}")
        if n_power_iterations < 1:
            raise ValueError(f"spectral_norm needs at least one power iteration, not {n_power_iterations}")
        self.dim = dim % weight.ndim
        self.eps = eps
        if weight.ndim > 1:
            self.n_power_iterations = n_power_iterations
            matrix = self._reshape_weight_to_matrix(weight)
            self.register_buffer("_u", self._unit(matrix.new_empty(matrix.shape[0]).normal_()))
            self.register_buffer("_v", self._unit(matrix.new_empty(matrix.shape[1]).normal_()))
            self._power_method(matrix, 15)

    def forward(self, weight: Tensor) -> Tensor:
        if weight.ndim == 1:
            return self._unit(weight)
        matrix = self._reshape_weight_to_matrix(weight)
        if self.training:
            self._power_method(matrix, self.n_power_iterations)
        # Copies, because the next read changes _u and _v, perhaps before this one's backward.
        u, v = self._u.clone(), self._v.clone()
        return weight / u.dot(matrix.mv(v))

    def right_inverse(self, value: Tensor) -> Tensor:
        return value

    def _power_method(self, weight_mat: Tensor, n_power_iterations: int) -> None:
        # In place, so that the work of DataParallel's first replica reaches the original's buffers.
        with no_grad():
            for _ in range(n_power_iterations):
                self._u = self._u.copy_(self._unit(weight_mat.mv(self._v)))
                self._v = self._v.copy_(self._unit(weight_mat.T.mv(self._u)))

    def _reshape_weight_to_matrix(self, weight: Tensor) -> Tensor:
        return (weight.movedim(self.dim, 0) if self.dim else weight).flatten(1)

    def _unit(self, vector: Tensor) -> Tensor:
        return F.normalize(vector, dim=0, eps=self.eps)


def spectral_norm(
    module: _Layer,
    name: str = "weight",
    n_power_iterations: int = 1,
    eps: float = 1e-12,
    dim: int | None = None,
) -> _Layer:
    """Scale the weight so that, as a matrix with `dim` for its rows, it makes no vector longer."""
    if dim is None:
        dim = 1 if isinstance(module, _ConvTransposeNd) else 0  # where the output channels are
    parametrization = _SpectralNorm(_tensor_of(module, name), n_power_iterations, dim, eps)
    return register_parametrization(module, name, parametrization)


class _OrthMaps(Enum):
    matrix_exp = 1
    cayley = 2
    householder = 3


class _Orthogonal(Module):
    """weight = base @ Q(X), where Q has orthonormal columns whatever X is (Lezcano-Casado, 2019).

    Only the lower triangle of X counts. A wide matrix is handled as its transpose.
    """

    base: Tensor

    def __init__(self, weight: Tensor, orthogonal_map: _OrthMaps, *, use_trivialization: bool = True) -> None:
        super().__init__()
        self.shape = weight.shape
        self.orthogonal_map = orthogonal_map
        if use_trivialization:
            self.register_buffer("base", None)

    def forward(self, X: Tensor) -> Tensor:
        if getattr(self, "base", X) is None:
            raise TypeError("orthogonal has no base yet: it must be a tensor's first parametrization")
        wide = X.shape[-2] < X.shape[-1]
        tall = X.mT if wide else X
        Q = _reflections(tall) if self.orthogonal_map is _OrthMaps.householder else self._rotation(tall)
        if hasattr(self, "base"):
            Q = self.base @ Q
        return Q.mT if wide else Q

    def _rotation(self, X: Tensor) -> Tensor:
        """If A = -Aᵀ, then exp(A) is orthogonal, and so is Cayley's (I - A/2)⁻¹ @ (I + A/2)."""
        rows, columns = X.shape[-2:]
        lower = F.pad(X.tril(), (0, rows - columns)) if rows > columns else X.tril()
        A = lower - lower.mT
        if self.orthogonal_map is _OrthMaps.matrix_exp:
            Q = linalg.matrix_exp(A)
        else:
            identity = minitorch.eye(rows, dtype=A.dtype, device=A.device)
            Q = linalg.solve(identity - A / 2, identity + A / 2)
        return Q[..., :columns] if rows > columns else Q

    def right_inverse(self, Q: Tensor) -> Tensor:
        """If Q is not orthogonal, its columns are first made so, one after another."""
        if Q.shape != self.shape:
            raise ValueError(f"this weight has the shape {list(self.shape)}, not {list(Q.shape)}")
        wide = Q.shape[-2] < Q.shape[-1]
        tall = Q.mT if wide else Q
        if hasattr(self, "base"):
            # `base` takes all of Q, filled up to a square. X = -I is where every map leaves it as it is.
            *batch, rows, columns = tall.shape
            filling = minitorch.randn(*batch, rows, rows - columns, dtype=Q.dtype, device=Q.device)
            square = minitorch.cat([tall, filling], -1)
            self.base = square if rows == columns and _is_orthogonal(square) else _make_orthogonal(square)
            X = minitorch.zeros_like(Q)
            X.diagonal(0, -2, -1).fill_(-1)
            return X
        if self.orthogonal_map is not _OrthMaps.householder:
            raise NotImplementedError(f"assigning with {self.orthogonal_map.name} needs use_trivialization")
        return _as_reflections(tall).mT if wide else _as_reflections(tall)


def _reflections(X: Tensor) -> Tensor:
    """Below the diagonal, each column of X gives a mirror. On it stand signs, which are not learnt."""
    below = X.tril(-1)
    Q = linalg.householder_product(below, 2 / (1 + (below * below).sum(-2)))
    return Q * X.diagonal(0, -2, -1).int().unsqueeze(-2)


def _as_reflections(Q: Tensor) -> Tensor:
    """Undo `_reflections`. The QR decomposition finds such mirrors, and skips those that it does not need."""
    mirrors, strengths = np.linalg.qr(Q.detach().cpu().numpy(), mode="raw")
    X = Q.new_tensor(mirrors).mT
    X.diagonal(0, -2, -1).sign_().mul_(Q.new_tensor(np.where(strengths == 0, -1, 1)))
    return X


def _is_orthogonal(Q: Tensor) -> bool:
    identity = minitorch.eye(Q.shape[-1], dtype=Q.dtype, device=Q.device)
    return (Q.mT @ Q).allclose(identity, atol=10 * Q.shape[-2] * minitorch.finfo(Q.dtype).eps)


def _make_orthogonal(A: Tensor) -> Tensor:
    q, r = np.linalg.qr(A.detach().cpu().numpy())
    return A.new_tensor(q * np.sign(r.diagonal(0, -2, -1))[..., None, :])


def orthogonal(
    module: _Layer,
    name: str = "weight",
    orthogonal_map: str | None = None,
    *,
    use_trivialization: bool = True,
) -> _Layer:
    """Keep a matrix's rows or columns, whichever are fewer, orthonormal. Leading dimensions are a batch."""
    weight = _tensor_of(module, name)
    if weight.ndim < 2:
        raise ValueError(f"only a matrix can be orthogonal, and {name!r} has the shape {list(weight.shape)}")
    if orthogonal_map is None:
        orthogonal_map = "matrix_exp" if weight.shape[-2] == weight.shape[-1] else "householder"
    if orthogonal_map not in _OrthMaps.__members__:
        raise ValueError(f"orthogonal_map is one of {list(_OrthMaps.__members__)}, not {orthogonal_map!r}")
    parametrization = _Orthogonal(weight, _OrthMaps[orthogonal_map], use_trivialization=use_trivialization)
    return register_parametrization(module, name, parametrization, unsafe=True)


def _tensor_of(module: Module, name: str) -> Tensor:
    tensor = getattr(module, name, None)
    if not isinstance(tensor, Tensor):
        raise ValueError(f"{type(module).__name__} has no parameter or buffer called {name!r}")
    return tensor


if not TYPE_CHECKING:
    __getattr__, __dir__ = namespace_hooks(globals())
