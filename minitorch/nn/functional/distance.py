"""How alike, or how far apart, pairs of vectors are."""

from minitorch._shape import broadcast_shapes
from minitorch._tensor import Tensor

__all__ = ["cosine_similarity", "pairwise_distance"]


def cosine_similarity(x1: Tensor, x2: Tensor, dim: int = 1, eps: float = 1e-8) -> Tensor:
    """The cosine of the angle between vectors that lie along `dim`. Lengths count as at least `eps`."""
    if not (x1.dtype.is_floating_point or x2.dtype.is_floating_point):
        raise RuntimeError(
            f"cosine_similarity needs floating-point vectors, but got {x1.dtype} and {x2.dtype}"
        )
    shape = broadcast_shapes(x1.shape, x2.shape)
    x1 = x1 if x1.dtype.is_floating_point else x1.type_as(x2)
    x2 = x2 if x2.dtype.is_floating_point else x2.type_as(x1)
    return (_direction(x1.expand(shape), dim, eps) * _direction(x2.expand(shape), dim, eps)).sum(dim)


def pairwise_distance(
    x1: Tensor, x2: Tensor, p: float = 2.0, eps: float = 1e-6, keepdim: bool = False
) -> Tensor:
    """The p-norm of x1 - x2 + eps along the last dimension."""
    return (x1 - x2 + eps).norm(p, -1, keepdim=keepdim)


def _direction(x: Tensor, dim: int, eps: float) -> Tensor:
    length = x.norm(2, dim, keepdim=True)
    shortfall = (eps - length.detach()).clamp(min=0)  # unlike clamping the length, this keeps its gradient
    return x / (length + shortfall)
