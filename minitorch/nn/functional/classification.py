"""Losses for classification."""

from minitorch._dtype import float16, int64, uint8
from minitorch._graph import grad_mode
from minitorch._operands import array_of
from minitorch._ops.losses import BinaryCrossEntropy, BinaryCrossEntropyWithLogits, NllLoss
from minitorch._shape import check_fits
from minitorch._tensor import Tensor, apply
from minitorch.nn.functional._reduction import _checked_reduction, _reduced
from minitorch.nn.functional.activation import logsigmoid

__all__ = [
    "binary_cross_entropy",
    "binary_cross_entropy_with_logits",
    "cross_entropy",
    "multilabel_soft_margin_loss",
    "nll_loss",
]


def cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    ignore_index: int = -100,
    reduce: bool | None = None,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
) -> Tensor:
    """log_softmax, and then nll_loss. The input holds raw scores: (N, C), (N, C, ...) or (C).

    The target holds class indices, and has no dimension C; or it holds probabilities, shaped like the input.
    """
    reduction = _checked_reduction(size_average, reduce, reduction)
    if label_smoothing > 1:
        raise RuntimeError(f"label_smoothing is a share of the target, from 0 to 1, not {label_smoothing}")
    class_dim = 1 if array_of(input).ndim > 1 else 0
    log_probabilities = input.log_softmax(class_dim)
    if array_of(target, "target").shape == input._array.shape:
        return _soft_cross_entropy(
            log_probabilities, target, weight, ignore_index, reduction, label_smoothing
        )

    op = _nll_op(log_probabilities, target, weight, ignore_index, reduction)
    target = _without_batch(target) if class_dim == 0 else target
    loss = apply(op, log_probabilities, target, weight)
    if label_smoothing <= 0:
        return loss

    # A share of each target is spread evenly over all the classes.
    spread = -_weighted(log_probabilities, weight).sum(class_dim) / input.shape[class_dim]
    spread = spread.masked_fill(target.long() == ignore_index, 0.0)
    spread = spread.sum() / float(op.count) if reduction == "mean" else _reduced(spread, reduction)
    return (1 - label_smoothing) * loss + label_smoothing * spread


def nll_loss(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    ignore_index: int = -100,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """-input[target], for log-probabilities. The mean is weighted, and leaves ignored targets out."""
    op = _nll_op(input, target, weight, ignore_index, _checked_reduction(size_average, reduce, reduction))
    return apply(op, input, _without_batch(target) if len(input.shape) == 1 else target, weight)


def binary_cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """-(target * log(input) + (1 - target) * log(1 - input)), for probabilities."""
    reduction = _checked_reduction(size_average, reduce, reduction)
    _check_binary(input, target, weight)
    return apply(BinaryCrossEntropy(reduction), input, target, weight)


def binary_cross_entropy_with_logits(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    pos_weight: Tensor | None = None,
) -> Tensor:
    """sigmoid, and then binary_cross_entropy, computed without overflow."""
    reduction = _checked_reduction(size_average, reduce, reduction)
    _check_binary(input, target, weight, pos_weight)
    if not (input.dtype.is_floating_point and target.dtype.is_floating_point):
        raise RuntimeError(
            f"the scores are {input.dtype} and the target is {target.dtype}, but both must be "
            "floating-point: call .float() on 0/1 labels"
        )
    if input.dtype is float16:  # the loss has the target's dtype
        input = input.to(target.dtype)
    return apply(BinaryCrossEntropyWithLogits(reduction), input, target, weight, pos_weight)


def multilabel_soft_margin_loss(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """Binary cross-entropy for each of the labels along the last dimension, averaged over them."""
    reduction = _checked_reduction(size_average, reduce, reduction)
    likelihoods = target * logsigmoid(input) + (1 - target) * logsigmoid(-input)
    if weight is not None:
        likelihoods = likelihoods * weight
    return _reduced(-likelihoods.sum(-1) / input.size(-1), reduction)


def _nll_op(
    input: Tensor, target: Tensor, weight: Tensor | None, ignore_index: int, reduction: str
) -> NllLoss:
    shape, target_shape = array_of(input).shape, array_of(target, "target").shape
    if not shape:
        raise ValueError("a classification loss needs a score for each class, but the input is one number")
    expected = shape[:1] + shape[2:] if len(shape) > 1 else ()
    if target_shape != expected and (len(shape), target_shape) != (1, (1,)):
        wrong_batch = len(target_shape) == 1 if len(shape) == 1 else target_shape[:1] != shape[:1]
        raise (ValueError if wrong_batch else RuntimeError)(
            f"an input of shape {list(shape)} needs one class index for each sample, so a target of shape "
            f"{list(expected)}, but got {list(target_shape)}"
        )
    if target.dtype not in (int64, uint8):
        raise RuntimeError(f"class indices are int64, but the target is {target.dtype}: call .long() on it")
    if weight is not None:
        _check_constant(weight)
        _check_class_weights(input, weight)
        if weight.dtype is not input.dtype:
            raise RuntimeError(f"the input is {input.dtype}, but the class weights are {weight.dtype}")
    op = NllLoss(reduction, ignore_index)
    return op.named("NllLoss2DBackward0") if len(shape) > 2 else op


def _without_batch(target: Tensor) -> Tensor:
    return target.reshape(()) if target.shape else target


def _soft_cross_entropy(
    log_probabilities: Tensor,
    target: Tensor,
    weight: Tensor | None,
    ignore_index: int,
    reduction: str,
    smoothing: float,
) -> Tensor:
    if not target.dtype.is_floating_point:
        raise RuntimeError(
            f"a target with the input's shape, {list(target.shape)}, holds class probabilities and must be "
            f"floating-point, not {target.dtype}; class indices have one dimension fewer"
        )
    if ignore_index >= 0:
        raise RuntimeError("ignore_index names a class index, but this target holds probabilities")
    if weight is not None:
        _check_class_weights(log_probabilities, weight)
    class_dim = 1 if len(target.shape) > 1 else 0
    if smoothing > 0:
        target = target * (1 - smoothing) + smoothing / target.shape[class_dim]
    return _reduced(-_weighted(log_probabilities * target, weight).sum(class_dim), reduction)


def _weighted(per_class: Tensor, weight: Tensor | None) -> Tensor:
    if weight is None:
        return per_class
    return per_class * weight.reshape(weight.shape[0], *[1] * (len(per_class.shape) - 2))


def _check_class_weights(input: Tensor, weight: Tensor) -> None:
    classes = input.shape[1 if len(input.shape) > 1 else 0]
    if array_of(weight, "weight").shape != (classes,):
        raise RuntimeError(
            f"{classes} classes need one weight each, but weight has shape {list(weight.shape)}"
        )


def _check_constant(weight: Tensor) -> None:
    if weight.requires_grad and grad_mode.enabled:
        raise RuntimeError(
            "the weights of this loss get no gradient, so they must not require one: detach() them"
        )


def _check_binary(input: Tensor, target: Tensor, *weights: Tensor | None) -> None:
    if array_of(input).shape != array_of(target, "target").shape:
        raise ValueError(
            f"binary cross-entropy needs one target for each input, but their shapes are {list(input.shape)} "
            f"(input) and {list(target.shape)} (target): squeeze() or unsqueeze() one of them"
        )
    for weight in weights:
        if weight is not None:
            check_fits(array_of(weight, "weight").shape, input.shape)
            _check_constant(weight)
