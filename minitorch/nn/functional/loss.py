"""Losses for regression, distributions and pairs. Those for classification are in classification.py."""

import warnings

from minitorch._operands import array_of
from minitorch._ops.losses import HuberLoss, MseLoss, XLogX
from minitorch._shape import broadcast_shapes
from minitorch._tensor import Tensor, apply
from minitorch.nn.functional._reduction import _checked_reduction, _legacy_reduction, _reduced
from minitorch.nn.functional.distance import pairwise_distance

__all__ = [
    "cosine_embedding_loss",
    "hinge_embedding_loss",
    "huber_loss",
    "kl_div",
    "l1_loss",
    "margin_ranking_loss",
    "mse_loss",
    "smooth_l1_loss",
    "triplet_margin_loss",
]


def mse_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    weight: Tensor | None = None,
) -> Tensor:
    """(input - target) ** 2."""
    reduction = _checked_reduction(size_average, reduce, reduction)
    _compare_shapes(input, target, weight)
    if weight is None:
        return apply(MseLoss(reduction), input, target)
    return _weighted(apply(MseLoss("none"), input, target), weight, reduction)


def l1_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    weight: Tensor | None = None,
) -> Tensor:
    """|input - target|."""
    reduction = _checked_reduction(size_average, reduce, reduction)
    _compare_shapes(input, target, weight)
    losses = (input - target).abs()
    return _reduced(losses, reduction) if weight is None else _weighted(losses, weight, reduction)


def smooth_l1_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    beta: float = 1.0,
) -> Tensor:
    """|input - target| - beta / 2, with a parabola in place of the corner within `beta` of zero."""
    reduction = _checked_reduction(size_average, reduce, reduction)
    _compare_shapes(input, target)
    if beta < 0:
        raise RuntimeError(f"beta is the half-width of the rounded part, so it cannot be {beta}")
    if beta == 0:
        return _reduced((input - target).abs(), reduction)
    return apply(HuberLoss(reduction, beta, scale=1 / beta).named("SmoothL1LossBackward0"), input, target)


def huber_loss(
    input: Tensor, target: Tensor, reduction: str = "mean", delta: float = 1.0, weight: Tensor | None = None
) -> Tensor:
    """Half the squared error up to `delta`, and linear beyond."""
    reduction = _checked_reduction(None, None, reduction)
    _compare_shapes(input, target, weight)
    if delta <= 0:
        raise RuntimeError(f"delta is the error at which the loss turns linear, so it cannot be {delta}")
    losses = apply(HuberLoss(reduction if weight is None else "none", delta), input, target)
    if losses.dtype is not input.dtype and input.dtype.is_floating_point:
        losses = losses.type_as(input)
    return losses if weight is None else _reduced(losses * weight, reduction)


def kl_div(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    log_target: bool = False,
) -> Tensor:
    """target * (log(target) - input), for an input of log-probabilities."""
    if size_average is None and reduce is None and reduction == "mean":
        warnings.warn(
            "kl_div with reduction='mean' averages over the classes too; the KL divergence is 'batchmean'",
            stacklevel=2,
        )
    reduction = _legacy_reduction(size_average, reduce, reduction)
    if not (input.dtype.is_floating_point and target.dtype.is_floating_point):
        raise RuntimeError(
            f"kl_div compares floating-point tensors, but got {input.dtype} and {target.dtype}"
        )
    losses = target.exp() * (target - input) if log_target else apply(XLogX(), target) - target * input
    if reduction == "batchmean":
        return losses.sum() / input.shape[0] if input.shape else losses.sum()
    return _reduced(losses, _checked_reduction(None, None, reduction))


def margin_ranking_loss(
    input1: Tensor,
    input2: Tensor,
    target: Tensor,
    margin: float = 0,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """max(0, margin - target * (input1 - input2))."""
    reduction = _checked_reduction(size_average, reduce, reduction)
    _check_same_dims(input1, input2, target)
    return _reduced((float(margin) - target * (input1 - input2)).clamp(min=0), reduction)


def hinge_embedding_loss(
    input: Tensor,
    target: Tensor,
    margin: float = 1.0,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """The input where the target is 1, and max(0, margin - input) where it is -1."""
    reduction = _checked_reduction(size_average, reduce, reduction)
    apart = (margin - input).clamp(min=0)
    return _reduced(input.where(target != -1, 0.0) + apart.where(target != 1, 0.0), reduction)


def cosine_embedding_loss(
    input1: Tensor,
    input2: Tensor,
    target: Tensor,
    margin: float = 0,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """1 - cos for pairs whose target is 1, and max(0, cos - margin) for those with -1."""
    reduction = _checked_reduction(size_average, reduce, reduction)
    if len(target.shape) > 1 or not len(input1.shape) == len(input2.shape) == len(target.shape) + 1:
        raise RuntimeError(
            "cosine_embedding_loss takes the shapes (N, D), (N, D) and (N), or the same without N, "
            f"but got {list(input1.shape)}, {list(input2.shape)} and {list(target.shape)}"
        )
    squared_lengths = ((input1 * input1).sum(-1) + 1e-12) * ((input2 * input2).sum(-1) + 1e-12)
    cos = (input1 * input2).sum(-1) / squared_lengths.sqrt()
    losses = (1 - cos).where(target == 1, 0.0) + (cos - margin).clamp(min=0).where(target == -1, 0.0)
    return _reduced(losses, reduction)


def triplet_margin_loss(
    anchor: Tensor,
    positive: Tensor,
    negative: Tensor,
    margin: float = 1.0,
    p: float = 2,
    eps: float = 1e-6,
    swap: bool = False,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """max(0, margin + distance(anchor, positive) - distance(anchor, negative))."""
    reduction = _checked_reduction(size_average, reduce, reduction)
    if margin <= 0:
        raise ValueError(f"margin is how much farther the negative should be, so it cannot be {margin}")
    _check_same_dims(anchor, positive, negative)
    near, far = pairwise_distance(anchor, positive, p, eps), pairwise_distance(anchor, negative, p, eps)
    if swap:
        far = far.minimum(pairwise_distance(positive, negative, p, eps))
    return _reduced((margin + near - far).clamp(min=0), reduction)


def _compare_shapes(input: Tensor, target: Tensor, weight: Tensor | None = None) -> None:
    """Broadcasting is allowed here, but is nearly always a mistake: (N, 1) against (N) gives N * N pairs."""
    shape, target_shape = array_of(input).shape, array_of(target, "target").shape
    if shape != target_shape:
        warnings.warn(
            f"the input has shape {list(shape)} and the target {list(target_shape)}, so the loss "
            f"broadcasts them to {list(broadcast_shapes(shape, target_shape))}. That is rarely meant: "
            "give them the same shape.",
            stacklevel=3,
        )
    if weight is not None and weight.shape != shape:
        raise ValueError(f"weight has shape {list(weight.shape)}, and needs the input's, {list(shape)}")


def _weighted(losses: Tensor, weight: Tensor, reduction: str) -> Tensor:
    if reduction == "mean":
        return (losses * weight).sum() / weight.sum()
    return _reduced(losses * weight, reduction)


def _check_same_dims(*tensors: Tensor) -> None:
    if len({len(tensor.shape) for tensor in tensors}) > 1:
        shapes = ", ".join(str(list(tensor.shape)) for tensor in tensors)
        raise RuntimeError(
            f"this loss needs tensors with equally many dimensions, but got the shapes {shapes}"
        )
