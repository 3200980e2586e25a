"""Margin losses and likelihoods."""

import math
from collections.abc import Callable

import minitorch
from minitorch._ops.floating import require_float
from minitorch._shape import check_fits
from minitorch._tensor import Tensor
from minitorch.nn.functional._reduction import _checked_reduction, _reduced
from minitorch.nn.functional.classification import _check_constant
from minitorch.nn.functional.distance import pairwise_distance
from minitorch.nn.functional.loss import _check_same_dims

__all__ = [
    "gaussian_nll_loss", "multi_margin_loss", "multilabel_margin_loss", "poisson_nll_loss",
    "soft_margin_loss", "triplet_margin_with_distance_loss",
]  # fmt: skip


def poisson_nll_loss(
    input: Tensor,
    target: Tensor,
    log_input: bool = True,
    full: bool = False,
    size_average: bool | None = None,
    eps: float = 1e-8,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """rate - target * log(rate), for counts. `full` adds Stirling's estimate of log(target!)."""
    reduction = _checked_reduction(size_average, reduce, reduction)
    losses = input.exp() - target * input if log_input else input - target * (input + eps).log()
    if full:
        log_factorial = target * target.log() - target + (2 * math.pi * target).log() / 2
        losses += log_factorial.masked_fill(target <= 1, 0)
    return _reduced(losses, reduction)


def gaussian_nll_loss(
    input: Tensor,
    target: Tensor,
    var: Tensor | float,
    full: bool = False,
    eps: float = 1e-6,
    reduction: str = "mean",
) -> Tensor:
    """(log(var) + (input - target) ** 2 / var) / 2. `full` adds the constant log(2π) / 2."""
    reduction = _checked_reduction(None, None, reduction)
    var = _lined_up(var, input) if isinstance(var, Tensor) else minitorch.ones_like(input) * var
    if (var < 0).any():
        raise ValueError(f"a variance cannot be negative, but var holds {var.min().item()}")
    var = var.clone()
    var.detach().clamp_(min=eps)  # out of autograd's sight, so that a tiny variance keeps its gradient
    losses = (var.log() + (input - target) ** 2 / var) / 2
    return _reduced(losses + math.log(2 * math.pi) / 2 if full else losses, reduction)


def soft_margin_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """log(1 + exp(-target * input)), for targets of 1 and -1."""
    reduction = _checked_reduction(size_average, reduce, reduction)
    check_fits(target.shape, input.shape)
    if not input.is_floating_point():
        raise RuntimeError(f"scores are floating-point, not {input.dtype}: call .float() first")
    if target.requires_grad and minitorch.is_grad_enabled():
        raise RuntimeError(
            "the target of this loss gets no gradient, so it must not require one: detach() it"
        )
    return _reduced((-input * target).type_as(input).exp().log1p(), reduction)


def multi_margin_loss(
    input: Tensor,
    target: Tensor,
    p: int = 1,
    margin: float = 1.0,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """max(0, margin - input[target] + input[wrong]) ** p, added over the wrong classes and divided by C."""
    reduction = _checked_reduction(size_average, reduce, reduction)
    _check_margin_options(p, weight)
    scores = _rows_of_scores(input)
    samples, classes = scores.shape
    if target.ndim > 1 or target.numel() != samples:
        raise RuntimeError(
            f"an input of shape {list(input.shape)} needs {samples} class indices, "
            f"but the target has shape {list(target.shape)}"
        )
    right = _checked_classes(target, 0, classes).reshape(samples, 1)
    shortfalls = (margin - scores.gather(1, right) + scores).relu().scatter(1, right, 0)
    losses = (shortfalls**p).sum(1) / classes
    if weight is not None:
        _check_constant(weight)
        if weight.shape != (classes,) or weight.dtype is not input.dtype:
            raise RuntimeError(
                f"weight must be {input.dtype} [{classes}], not {weight.dtype} {list(weight.shape)}"
            )
        losses = losses * weight[right[:, 0]]
    return _reduced(losses.view(target.shape), reduction)


def multilabel_margin_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """max(0, 1 - input[right] + input[wrong]), added over all such pairs and divided by C.

    Each row of the target lists a sample's right classes, up to the first -1.
    """
    reduction = _checked_reduction(size_average, reduce, reduction)
    scores = _rows_of_scores(input)
    classes = scores.shape[1]
    if (target.shape or (1,)) != (input.shape or (1,)):
        raise RuntimeError(
            f"the target needs the input's shape, {list(input.shape)}, not {list(target.shape)}"
        )
    labels = _checked_classes(target, -1, classes).reshape(scores.shape)
    is_listed = (labels < 0).cumsum(1) == 0
    right = labels.clamp(min=0)
    is_wrong = minitorch.zeros_like(right).scatter_add(1, right, is_listed.long()) == 0
    shortfalls = (1 - scores.gather(1, right)[:, :, None] + scores[:, None]).relu()
    losses = shortfalls.where(is_listed[:, :, None] & is_wrong[:, None], 0.0).sum((1, 2)) / classes
    return _reduced(losses.view(input.shape[:-1]), reduction)


def triplet_margin_with_distance_loss(
    anchor: Tensor,
    positive: Tensor,
    negative: Tensor,
    *,
    distance_function: Callable[[Tensor, Tensor], Tensor] | None = None,
    margin: float = 1.0,
    swap: bool = False,
    reduction: str = "mean",
) -> Tensor:
    """`triplet_margin_loss` with a distance of your own."""
    reduction = _checked_reduction(None, None, reduction)
    _check_triplet_margin(margin)
    _check_same_dims(anchor, positive, negative)
    distance = pairwise_distance if distance_function is None else distance_function
    near, far = distance(anchor, positive), distance(anchor, negative)
    if swap:
        far = far.minimum(distance(positive, negative))
    return _reduced((margin + near - far).clamp(min=0), reduction)


def _lined_up(var: Tensor, input: Tensor) -> Tensor:
    if var.shape == input.shape[:-1] != input.shape:
        return var.unsqueeze(-1)
    shared = [size for size, full in zip(var.shape, input.shape, strict=False) if size != full]
    if var.ndim != input.ndim or shared not in ([], [1]):
        raise ValueError(
            f"var needs the input's shape, {list(input.shape)}, or that with one size of 1, or without the "
            f"last dimension; but it has shape {list(var.shape)}"
        )
    return var


def _rows_of_scores(input: Tensor) -> Tensor:
    if input.ndim > 2 or input.shape[-1:] == (0,):
        raise RuntimeError(f"a margin loss takes scores of shape (N, C) or (C), but got {list(input.shape)}")
    require_float(input._array.dtype, "a margin loss")
    return input if input.ndim == 2 else input.reshape(1, -1)


def _checked_classes(target: Tensor, lowest: int, classes: int) -> Tensor:
    if target.dtype is not minitorch.int64:
        raise RuntimeError(f"class indices are int64, but the target is {target.dtype}: call .long() on it")
    if len(wrong := target[(target < lowest) | (target >= classes)]):
        raise RuntimeError(f"the target holds {int(wrong[0])}, but the classes are 0 to {classes - 1}")
    return target


def _check_margin_options(p: int, weight: Tensor | None) -> None:
    if p not in (1, 2):
        raise ValueError(f"the margin loss is linear (p=1) or squared (p=2), so p cannot be {p}")
    if weight is not None and weight.ndim != 1:
        raise ValueError(f"weight holds one number for each class, but has shape {list(weight.shape)}")


def _check_triplet_margin(margin: float) -> None:
    if margin <= 0:
        raise ValueError(f"margin is how much farther the negative should be, so it cannot be {margin}")
