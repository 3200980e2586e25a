"""Normalisation: (x - mean) / sqrt(variance + eps) * weight + bias, over different sets of elements."""

import math
from collections.abc import Sequence

import numpy as np

from minitorch._dtype import finfo, float16, float32
from minitorch._graph import Array
from minitorch._operands import array_of
from minitorch._ops.floating import require_float
from minitorch._ops.normalization import BatchNorm, GroupNorm, LayerNorm
from minitorch._tensor import Tensor, apply
from minitorch.nn.functional.padding import pad
from minitorch.nn.functional.pooling import avg_pool2d

__all__ = [
    "batch_norm",
    "group_norm",
    "instance_norm",
    "layer_norm",
    "local_response_norm",
    "normalize",
    "rms_norm",
]


def batch_norm(
    input: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    """Normalise each channel of (N, C, ...).

    In training this uses the batch's statistics, and moves the running ones towards them, in place.
    """
    shape = array_of(input).shape
    if shape == (0,):
        return input.clone()
    count = math.prod(shape[:1] + shape[2:])
    if training and count == 1:
        raise ValueError(
            f"an input of shape {list(input.shape)} has one value in each channel, and so no variance to "
            "train with: use a larger batch (DataLoader's drop_last=True), or call eval()"
        )
    if eps < 0 or (training and eps == 0):
        raise ValueError(f"eps keeps batch_norm from dividing by zero, so it cannot be {eps}")
    _check_channel_state(input, running_mean, running_var, weight, bias, training)

    op = BatchNorm(training, eps)
    output = apply(op, input, weight, bias, running_mean, running_var)
    if training and count > 0:
        _move_towards(running_mean, op.mean, momentum)
        _move_towards(running_var, op.variance * (count / (count - 1)), momentum)  # the unbiased estimate
    return output


def instance_norm(
    input: Tensor,
    running_mean: Tensor | None = None,
    running_var: Tensor | None = None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    use_input_stats: bool = True,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    """Normalise each channel of each sample of (N, C, ...)."""
    count = math.prod(input.shape[2:])
    if use_input_stats and count == 1:
        raise ValueError(
            f"each channel of each sample of {list(input.shape)} is one value, and has no variance"
        )
    _check_channel_state(input, running_mean, running_var, weight, bias, use_input_stats)
    op = (
        GroupNorm(input.shape[1] or 1, eps).named("ViewBackward0")
        if use_input_stats
        else BatchNorm(False, eps)
    )
    op.contiguous = True
    if not use_input_stats:
        return apply(op, input, weight, bias, running_mean, running_var)

    if running_mean is not None and input._array.size:
        samples = input._array.reshape(*input.shape[:2], count)
        _move_towards(running_mean, samples.mean(axis=2).mean(axis=0), momentum)
        _move_towards(running_var, samples.var(axis=2, ddof=1).mean(axis=0), momentum)
    return apply(op, input, weight, bias)


def layer_norm(
    input: Tensor,
    normalized_shape: Sequence[int],
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> Tensor:
    """Normalise each sample over its last dimensions, `normalized_shape`."""
    _check_last_dims(input, normalized_shape)
    _check_companions(input, tuple(normalized_shape), weight=weight, bias=bias)
    return apply(LayerNorm(len(normalized_shape), eps), input, weight, bias)


def group_norm(
    input: Tensor,
    num_groups: int,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> Tensor:
    """Normalise each group of channels of each sample of (N, C, ...)."""
    shape = list(input.shape)
    if len(shape) < 2 or num_groups < 1 or shape[1] % num_groups:
        raise RuntimeError(
            f"the channels (dimension 1) of shape {shape} cannot be split into {num_groups} groups"
        )
    if math.prod(shape) == num_groups:
        raise ValueError(
            f"each of the {num_groups} groups of shape {shape} is one value, and has no variance"
        )
    _check_companions(input, (shape[1],), weight=weight, bias=bias)
    return apply(GroupNorm(num_groups, eps), input, weight, bias)


def rms_norm(
    input: Tensor, normalized_shape: Sequence[int], weight: Tensor | None = None, eps: float | None = None
) -> Tensor:
    """x / sqrt(mean(x * x) + eps) * weight, over the last dimensions, `normalized_shape`."""
    if isinstance(normalized_shape, Sequence) and len(input.shape) < len(normalized_shape):
        raise ValueError(
            f"normalized_shape {list(normalized_shape)} is longer than the shape {list(input.shape)}"
        )
    _check_last_dims(input, normalized_shape)
    require_float(input._array.dtype, "rms_norm")
    if weight is not None and weight.shape != tuple(normalized_shape):
        raise RuntimeError(f"weight has shape {list(weight.shape)} instead of {list(normalized_shape)}")
    x = (input.float() if input.dtype is float16 else input).contiguous()
    mean_square = (x * x).mean(tuple(range(-len(normalized_shape), 0)), keepdim=True)
    output = x * (mean_square + (finfo(x.dtype).eps if eps is None else eps)).rsqrt()
    return (output if weight is None else output * weight).type_as(input)


def local_response_norm(
    input: Tensor, size: int, alpha: float = 1e-4, beta: float = 0.75, k: float = 1.0
) -> Tensor:
    """x / (k + alpha * mean(x * x)) ** beta, with the mean over `size` neighbouring channels."""
    if len(input.shape) < 3:
        raise ValueError(f"local_response_norm takes the shape (N, C, L, ...), but got {list(input.shape)}")
    if 0 in input.shape:
        return input
    squares = pad((input * input).flatten(2), (0, 0, size // 2, (size - 1) // 2))
    means = avg_pool2d(squares, (size, 1), stride=1).view(input.shape)
    return input / (k + alpha * means) ** beta


def normalize(
    input: Tensor, p: float = 2.0, dim: int | Sequence[int] = 1, eps: float = 1e-12, out: Tensor | None = None
) -> Tensor:
    """Scale the vectors that lie along `dim` to length 1."""
    output = input / input.norm(p, dim, keepdim=True).clamp(min=eps)
    return output if out is None else out.copy_(output)


def _move_towards(running: Tensor | None, batch: Array, momentum: float) -> None:
    """This happens outside autograd: the running statistics are never part of a graph."""
    if running is not None:
        with np.errstate(all="ignore"):
            running._array[...] = (1 - momentum) * running._array + momentum * batch


def _check_channel_state(
    input: Tensor,
    mean: Tensor | None,
    variance: Tensor | None,
    weight: Tensor | None,
    bias: Tensor | None,
    training: bool,
) -> None:
    if len(input.shape) < 2:
        raise IndexError(f"the channels are dimension 1, which an input of shape {list(input.shape)} lacks")
    if not training and (mean is None or variance is None):
        raise RuntimeError(
            "outside training this normalises by running_mean and running_var, so it needs both"
        )
    if (mean is None) != (variance is None):
        raise ValueError("running_mean and running_var go together: give both, or neither")
    if any(statistic is not None and statistic.requires_grad for statistic in (mean, variance)):
        raise RuntimeError("running statistics get no gradient: they must not require grad")
    _check_companions(
        input, input.shape[1:2], running_mean=mean, running_var=variance, weight=weight, bias=bias
    )


def _check_last_dims(input: Tensor, normalized_shape: Sequence[int]) -> None:
    if not isinstance(normalized_shape, Sequence):
        raise TypeError(f"normalized_shape is a tuple of sizes, such as ({normalized_shape},)")
    if not normalized_shape or array_of(input).shape[-len(normalized_shape) :] != tuple(normalized_shape):
        raise RuntimeError(
            f"the input's shape {list(input.shape)} has to end in normalized_shape, {list(normalized_shape)}"
        )


def _check_companions(input: Tensor, shape: tuple[int, ...], **companions: Tensor | None) -> None:
    """The tensors that go with the input have `shape`, and its dtype; float32 also serves float16."""
    require_float(input._array.dtype, "normalisation")
    for name, tensor in companions.items():
        if tensor is None:
            continue
        if array_of(tensor, name).shape != shape:
            raise RuntimeError(
                f"an input of shape {list(input.shape)} needs a {name} of shape {list(shape)}, "
                f"but it has shape {list(tensor.shape)}"
            )
        if tensor.dtype is not input.dtype and (input.dtype, tensor.dtype) != (float16, float32):
            raise RuntimeError(
                f"the input is {input.dtype}, but {name} is {tensor.dtype}: convert one of them"
            )
