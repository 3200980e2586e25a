"""Ways to fill a tensor with starting values. Each works in place, out of autograd's sight, and returns it.

The scaled schemes keep a signal's variance steady from layer to layer. They use two counts: fan-in, the
inputs that feed one output, and fan-out, the outputs that one input feeds.
"""

from __future__ import annotations

import math
import warnings
from typing import TYPE_CHECKING

import numpy as np

import minitorch
from minitorch._random import Generator
from minitorch._tensor import Tensor
from minitorch._unsupported import namespace_hooks
from minitorch.autograd import no_grad

__all__ = [
    "calculate_gain",
    "constant_",
    "dirac_",
    "eye_",
    "kaiming_normal_",
    "kaiming_uniform_",
    "normal_",
    "ones_",
    "orthogonal_",
    "sparse_",
    "trunc_normal_",
    "uniform_",
    "xavier_normal_",
    "xavier_uniform_",
    "zeros_",
]


def uniform_(tensor: Tensor, a: float = 0.0, b: float = 1.0, generator: Generator | None = None) -> Tensor:
    with no_grad():
        return tensor.uniform_(a, b, generator=generator)


def normal_(
    tensor: Tensor, mean: float = 0.0, std: float = 1.0, generator: Generator | None = None
) -> Tensor:
    with no_grad():
        return tensor.normal_(mean, std, generator=generator)


def constant_(tensor: Tensor, val: float) -> Tensor:
    with no_grad():
        return tensor.fill_(val)


def ones_(tensor: Tensor) -> Tensor:
    return constant_(tensor, 1.0)


def zeros_(tensor: Tensor) -> Tensor:
    return constant_(tensor, 0.0)


# ---- Scaled by the size of the layer -----------------------------------------------------------------------
# A uniform distribution on ±limit has standard deviation limit / √3.


def kaiming_uniform_(
    tensor: Tensor,
    a: float = 0,
    mode: str = "fan_in",
    nonlinearity: str = "leaky_relu",
    generator: Generator | None = None,
) -> Tensor:
    """Standard deviation gain / √fan (He et al., 2015). `a` is the leaky ReLU's negative slope."""
    if _warn_if_empty(tensor):
        return tensor
    std = calculate_gain(nonlinearity, a) / math.sqrt(_calculate_correct_fan(tensor, mode))
    limit = math.sqrt(3) * std
    with no_grad():
        return tensor.uniform_(-limit, limit, generator=generator)


def kaiming_normal_(
    tensor: Tensor,
    a: float = 0,
    mode: str = "fan_in",
    nonlinearity: str = "leaky_relu",
    generator: Generator | None = None,
) -> Tensor:
    if _warn_if_empty(tensor):
        return tensor
    std = calculate_gain(nonlinearity, a) / math.sqrt(_calculate_correct_fan(tensor, mode))
    with no_grad():
        return tensor.normal_(0, std, generator=generator)


def xavier_uniform_(tensor: Tensor, gain: float = 1.0, generator: Generator | None = None) -> Tensor:
    """Standard deviation gain × √(2 / (fan_in + fan_out)) (Glorot and Bengio, 2010)."""
    limit = math.sqrt(3) * _xavier_std(tensor, gain)
    return uniform_(tensor, -limit, limit, generator)


def xavier_normal_(tensor: Tensor, gain: float = 1.0, generator: Generator | None = None) -> Tensor:
    return normal_(tensor, 0.0, _xavier_std(tensor, gain), generator)


_LINEAR = ("linear", "conv1d", "conv2d", "conv3d", "conv_transpose1d", "conv_transpose2d", "conv_transpose3d")
_GAINS = dict.fromkeys(_LINEAR, 1) | {"sigmoid": 1, "tanh": 5 / 3, "relu": math.sqrt(2), "selu": 3 / 4}


def calculate_gain(nonlinearity: str, param: float | None = None) -> float:
    """How much larger the weights should be, to make up for what the activation takes from the variance."""
    if nonlinearity == "leaky_relu":
        slope = 0.01 if param is None else param
        if isinstance(slope, bool) or not isinstance(slope, int | float):
            raise ValueError(f"the slope of a leaky_relu is a number, not {slope!r}")
        return math.sqrt(2 / (1 + slope**2))
    if nonlinearity not in _GAINS:
        raise ValueError(
            f"no gain is known for {nonlinearity!r}; choose from leaky_relu, {', '.join(_GAINS)}"
        )
    return _GAINS[nonlinearity]


def _calculate_fan_in_and_fan_out(tensor: Tensor) -> tuple[int, int]:
    """A weight's shape is [outputs, inputs, *kernel]."""
    if tensor.dim() < 2:
        raise ValueError(f"a tensor of shape {list(tensor.shape)} has no fan-in and fan-out: is it a bias?")
    outputs, inputs, *kernel = tensor.shape
    return inputs * math.prod(kernel), outputs * math.prod(kernel)


def _calculate_correct_fan(tensor: Tensor, mode: str) -> int:
    if mode.lower() not in ("fan_in", "fan_out"):
        raise ValueError(f"mode is 'fan_in' or 'fan_out', not {mode!r}")
    fan_in, fan_out = _calculate_fan_in_and_fan_out(tensor)
    return fan_in if mode.lower() == "fan_in" else fan_out


def _xavier_std(tensor: Tensor, gain: float) -> float:
    return gain * math.sqrt(2 / sum(_calculate_fan_in_and_fan_out(tensor)))


def _warn_if_empty(tensor: Tensor) -> bool:
    if empty := 0 in tensor.shape:
        warnings.warn(f"a tensor of shape {list(tensor.shape)} has nothing to initialise", stacklevel=3)
    return empty


# ---- Special shapes ----------------------------------------------------------------------------------------


def eye_(tensor: Tensor) -> Tensor:
    """The identity matrix: a Linear that passes its input on."""
    _require_matrix(tensor, "eye_")
    with no_grad():
        return tensor.copy_(minitorch.eye(tensor.shape[0], tensor.shape[1]))


def dirac_(tensor: Tensor, groups: int = 1) -> Tensor:
    """A convolution that passes its input on: a 1 at the centre of each channel's own kernel."""
    if tensor.dim() not in (3, 4, 5):
        raise ValueError(
            f"dirac_ fills a convolution's weight, of 3 to 5 dimensions, not {list(tensor.shape)}"
        )
    outputs, inputs, *kernel = tensor.shape
    if outputs % groups:
        raise ValueError(f"{outputs} output channels do not divide into {groups} groups")
    per_group, centre = outputs // groups, [size // 2 for size in kernel]
    with no_grad():
        tensor.zero_()
        for group in range(groups):
            for channel in range(min(per_group, inputs)):
                tensor[(group * per_group + channel, channel, *centre)] = 1
    return tensor


def orthogonal_(tensor: Tensor, gain: float = 1, generator: Generator | None = None) -> Tensor:
    """Orthonormal rows or columns, whichever are fewer (Saxe et al., 2013). Extra dimensions are merged."""
    if tensor.dim() < 2:
        raise ValueError(f"orthogonal_ needs at least 2 dimensions, not the shape {list(tensor.shape)}")
    if tensor.numel() == 0:
        return tensor
    rows, columns = tensor.shape[0], math.prod(tensor.shape[1:])
    noise = minitorch.empty(rows, columns, dtype=tensor.dtype).normal_(generator=generator).numpy()
    q, r = np.linalg.qr(noise.T if rows < columns else noise)
    q = q * np.sign(np.diagonal(r))  # QR favours some signs; now every outcome is equally likely
    with no_grad():
        return tensor.copy_(minitorch.from_numpy(q.T if rows < columns else q).reshape(tensor.shape)).mul_(
            gain
        )


def sparse_(tensor: Tensor, sparsity: float, std: float = 0.01, generator: Generator | None = None) -> Tensor:
    """Normal values, with the share `sparsity` of each column set to zero (Martens, 2010)."""
    _require_matrix(tensor, "sparse_")
    rows, columns = tensor.shape
    normal_(tensor, 0, std, generator)
    with no_grad():
        for column in range(columns):
            tensor[minitorch.randperm(rows)[: math.ceil(sparsity * rows)], column] = 0
    return tensor


def trunc_normal_(
    tensor: Tensor,
    mean: float = 0.0,
    std: float = 1.0,
    a: float = -2.0,
    b: float = 2.0,
    generator: Generator | None = None,
) -> Tensor:
    """Normal values within [a, b]: those outside are drawn again. The limits are not multiples of `std`."""
    if not a - 2 * std <= mean <= b + 2 * std:
        warnings.warn(
            f"the mean {mean} is far outside [{a}, {b}], so the values will not look normal", stacklevel=2
        )
    share_inside = (math.erf((b - mean) / std / math.sqrt(2)) - math.erf((a - mean) / std / math.sqrt(2))) / 2

    def draw() -> tuple[Tensor, Tensor]:
        """Candidates, and which of them are rejected."""
        values = minitorch.empty_like(tensor)
        if share_inside > 0.3:
            values.normal_(mean, std, generator=generator)
            return values, (values < a) | (values > b)
        # Most normal draws would miss. So draw uniformly, and keep each with a chance that follows the bell.
        values.uniform_(a, b, generator=generator)
        peak = min(max(mean, a), b)
        log_chance = -0.5 * ((values - mean) / std) ** 2 + 0.5 * ((peak - mean) / std) ** 2
        return values, minitorch.empty_like(tensor).uniform_(generator=generator).log() > log_chance

    with no_grad():
        values, rejected = draw()
        while rejected.any():
            candidates, rejected_again = draw()
            values = minitorch.where(rejected, candidates, values)
            rejected = rejected & rejected_again
        return tensor.copy_(values)


def _require_matrix(tensor: Tensor, function: str) -> None:
    if tensor.dim() != 2:
        raise ValueError(f"{function} fills a matrix, not a tensor of shape {list(tensor.shape)}")


# Older course code uses these names without the underscore.
uniform, normal, constant, eye, dirac = uniform_, normal_, constant_, eye_, dirac_
xavier_uniform, xavier_normal = xavier_uniform_, xavier_normal_
kaiming_uniform, kaiming_normal = kaiming_uniform_, kaiming_normal_
orthogonal, sparse = orthogonal_, sparse_

if not TYPE_CHECKING:
    __getattr__, __dir__ = namespace_hooks(globals())
