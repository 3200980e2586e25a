"""Activations. With `inplace=True` the result overwrites the input, which saves memory."""

import warnings

from minitorch._creation import empty_like, zeros_like
from minitorch._dtype import dtype as DType
from minitorch._graph import Op
from minitorch._ops import activations
from minitorch._ops.elementwise import Relu, Sigmoid, Tanh
from minitorch._tensor import Tensor, apply
from minitorch._views import apply_inplace

__all__ = [
    "celu",
    "celu_",
    "elu",
    "elu_",
    "gelu",
    "glu",
    "gumbel_softmax",
    "hardshrink",
    "hardsigmoid",
    "hardswish",
    "hardtanh",
    "hardtanh_",
    "leaky_relu",
    "leaky_relu_",
    "log_softmax",
    "logsigmoid",
    "mish",
    "prelu",
    "relu",
    "relu6",
    "relu_",
    "selu",
    "selu_",
    "sigmoid",
    "silu",
    "softmax",
    "softmin",
    "softplus",
    "softshrink",
    "softsign",
    "tanh",
    "tanhshrink",
    "threshold",
    "threshold_",
]


def relu(input: Tensor, inplace: bool = False) -> Tensor:
    """max(x, 0)."""
    return apply_inplace(Relu(), input) if inplace else apply(Relu(), input)


def relu_(input: Tensor) -> Tensor:
    """`relu`, in place."""
    return apply_inplace(Relu(), input)


def sigmoid(input: Tensor) -> Tensor:
    """1 / (1 + exp(-x))."""
    return apply(Sigmoid(), input)


def tanh(input: Tensor) -> Tensor:
    """tanh(x)."""
    return apply(Tanh(), input)


def softmax(
    input: Tensor, dim: int | None = None, _stacklevel: int = 3, dtype: DType | None = None
) -> Tensor:
    """exp(x) / sum(exp(x)) along `dim`."""
    return input.softmax(_chosen_dim(input, dim, _stacklevel), dtype=dtype)


def log_softmax(
    input: Tensor, dim: int | None = None, _stacklevel: int = 3, dtype: DType | None = None
) -> Tensor:
    """log(softmax(x)), computed without overflow."""
    return input.log_softmax(_chosen_dim(input, dim, _stacklevel), dtype=dtype)


def softmin(
    input: Tensor, dim: int | None = None, _stacklevel: int = 3, dtype: DType | None = None
) -> Tensor:
    """softmax(-x)."""
    return (-input).softmax(_chosen_dim(input, dim, _stacklevel), dtype=dtype)


def gumbel_softmax(
    logits: Tensor, tau: float = 1, hard: bool = False, eps: float = 1e-10, dim: int = -1
) -> Tensor:
    """A differentiable sample of a class. With `hard` it is one-hot, yet has the soft sample's gradient."""
    noise = -empty_like(logits.contiguous()).exponential_().log()
    soft = ((logits + noise) / tau).softmax(dim)
    if not hard:
        return soft
    return zeros_like(soft).scatter(dim, soft.argmax(dim, keepdim=True), 1.0) - soft.detach() + soft


def leaky_relu(input: Tensor, negative_slope: float = 0.01, inplace: bool = False) -> Tensor:
    """x above zero, negative_slope * x below."""
    return _run(activations.LeakyRelu(negative_slope), input, inplace)


def leaky_relu_(input: Tensor, negative_slope: float = 0.01) -> Tensor:
    """`leaky_relu`, in place."""
    return apply_inplace(activations.LeakyRelu(negative_slope), input)


def prelu(input: Tensor, weight: Tensor) -> Tensor:
    """x above zero, weight * x below. There is one weight in all, or one for each channel (dimension 1)."""
    channels = input.shape[1] if len(input.shape) > 1 else 1
    if weight.shape not in ((), (1,), (channels,)):
        raise RuntimeError(
            f"the shape {list(input.shape)} needs 1 slope, or one for each of its {channels} channels, "
            f"but the weight has shape {list(weight.shape)}"
        )
    lined_up = (weight.numel(), *[1] * (len(input.shape) - 2)) if input.shape else ()
    return apply(activations.Prelu(), input, weight.reshape(lined_up))


def threshold(input: Tensor, threshold: float, value: float, inplace: bool = False) -> Tensor:
    """x above `threshold`, `value` elsewhere."""
    return _run(activations.Threshold(threshold, value), input, inplace)


def threshold_(input: Tensor, threshold: float, value: float) -> Tensor:
    """`threshold`, in place."""
    return apply_inplace(activations.Threshold(threshold, value), input)


def hardtanh(input: Tensor, min_val: float = -1.0, max_val: float = 1.0, inplace: bool = False) -> Tensor:
    """x, clamped between `min_val` and `max_val`."""
    if min_val > max_val:
        raise ValueError(f"min_val={min_val} and max_val={max_val} leave no range to clamp to")
    return _run(activations.Hardtanh(min_val, max_val), input, inplace)


def hardtanh_(input: Tensor, min_val: float = -1.0, max_val: float = 1.0) -> Tensor:
    """`hardtanh`, in place."""
    return hardtanh(input, min_val, max_val, inplace=True)


def relu6(input: Tensor, inplace: bool = False) -> Tensor:
    """x, clamped between 0 and 6."""
    return _run(activations.Hardtanh(0, 6), input, inplace)


def elu(input: Tensor, alpha: float = 1.0, inplace: bool = False) -> Tensor:
    """x above zero, alpha * (exp(x) - 1) below."""
    return _run(activations.Elu(alpha), input, inplace)


def elu_(input: Tensor, alpha: float = 1.0) -> Tensor:
    """`elu`, in place."""
    return apply_inplace(activations.Elu(alpha), input)


def celu(input: Tensor, alpha: float = 1.0, inplace: bool = False) -> Tensor:
    """x above zero, alpha * (exp(x / alpha) - 1) below."""
    if alpha == 0:
        raise RuntimeError("celu divides by alpha, which therefore cannot be 0")
    return _run(activations.Elu(alpha, rate=1 / alpha).named("CeluBackward0"), input, inplace)


def celu_(input: Tensor, alpha: float = 1.0) -> Tensor:
    """`celu`, in place."""
    return celu(input, alpha, inplace=True)


def selu(input: Tensor, inplace: bool = False) -> Tensor:
    """An ELU, scaled so that activations keep mean 0 and variance 1."""
    return _run(activations.Elu(alpha=1.6732632423543772, scale=1.0507009873554805), input, inplace)


def selu_(input: Tensor) -> Tensor:
    """`selu`, in place."""
    return selu(input, inplace=True)


def gelu(input: Tensor, *, approximate: str = "none") -> Tensor:
    """x * P(X <= x) for a standard normal X. `approximate="tanh"` is GPT-2's variant."""
    if approximate not in ("none", "tanh"):
        raise RuntimeError(f"gelu's approximate is 'none' or 'tanh', not {approximate!r}")
    return apply(activations.Gelu() if approximate == "none" else activations.TanhGelu(), input)


def silu(input: Tensor, inplace: bool = False) -> Tensor:
    """x * sigmoid(x)."""
    return _run(activations.Silu(), input, inplace)


def mish(input: Tensor, inplace: bool = False) -> Tensor:
    """x * tanh(softplus(x))."""
    return _run(activations.Mish(), input, inplace)


def glu(input: Tensor, dim: int = -1) -> Tensor:
    """a * sigmoid(b), where a and b are the halves of the input along `dim`."""
    if not input.shape or input.size(dim) % 2:
        raise RuntimeError(f"glu cannot halve dimension {dim} of an input of shape {list(input.shape)}")
    half = input.size(dim) // 2
    return input.narrow(dim, 0, half) * input.narrow(dim, half, half).sigmoid()


def logsigmoid(input: Tensor) -> Tensor:
    """log(sigmoid(x))."""
    return apply(activations.LogSigmoid(), input)


def hardsigmoid(input: Tensor, inplace: bool = False) -> Tensor:
    """x / 6 + 1 / 2, clamped between 0 and 1."""
    return _run(activations.Hardsigmoid(), input, inplace)


def hardswish(input: Tensor, inplace: bool = False) -> Tensor:
    """x * hardsigmoid(x)."""
    return _run(activations.Hardswish(), input, inplace)


def softplus(input: Tensor, beta: float = 1.0, threshold: float = 20.0) -> Tensor:
    """log(1 + exp(beta * x)) / beta."""
    return apply(activations.Softplus(beta, threshold), input)


def softsign(input: Tensor) -> Tensor:
    """x / (1 + |x|)."""
    return input / (1 + input.abs())


def tanhshrink(input: Tensor) -> Tensor:
    """x - tanh(x)."""
    return input - input.tanh()


def hardshrink(input: Tensor, lambd: float = 0.5) -> Tensor:
    """0 within `lambd` of zero, x elsewhere."""
    return apply(activations.Shrink(lambd, 0).named("HardshrinkBackward0"), input)


def softshrink(input: Tensor, lambd: float = 0.5) -> Tensor:
    """x, moved towards zero by at most `lambd`."""
    if lambd < 0:
        raise RuntimeError(f"lambd is a distance from zero, so it cannot be {lambd}")
    return apply(activations.Shrink(lambd, lambd).named("SoftshrinkBackward0"), input)


def _run(op: Op, input: Tensor, inplace: bool) -> Tensor:
    return apply_inplace(op, input) if inplace else apply(op, input)


def _chosen_dim(input: Tensor, dim: int | None, stacklevel: int) -> int:
    if dim is not None:
        return dim
    guess = 0 if len(input.shape) in (0, 1, 3) else 1
    warnings.warn(
        f"no dim was given for this softmax of shape {list(input.shape)}, so an old rule picks dim={guess}: "
        "say which dimension should add up to 1",
        stacklevel=stacklevel,
    )
    return guess
