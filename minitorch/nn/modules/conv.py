"""Convolution layers. A layer holds the weight, the bias and the options; `F.conv2d` does the work.

`_ConvNd` builds the parameters for any number of dimensions, and `Conv2d` follows it.
"""

import math
from importlib import import_module
from typing import TYPE_CHECKING

from minitorch._creation import empty
from minitorch._device import DeviceLike
from minitorch._dtype import dtype as DType
from minitorch._ops.window import Sizes, same_padding
from minitorch._tensor import Tensor
from minitorch._unsupported import missing_name
from minitorch.nn import functional as F
from minitorch.nn import init
from minitorch.nn.modules.module import Module
from minitorch.nn.modules.utils import _pair, _single, _triple
from minitorch.nn.parameter import Parameter

__all__ = ["Conv1d", "Conv2d", "Conv3d"]


class _ConvNd(Module):
    """What all convolution layers share: the options, the parameters and their first values."""

    weight: Parameter
    bias: Parameter | None

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: tuple[int, ...],
        stride: tuple[int, ...],
        padding: tuple[int, ...] | str,
        dilation: tuple[int, ...],
        transposed: bool,
        output_padding: tuple[int, ...],
        groups: int,
        bias: bool,
        padding_mode: str,
        device: DeviceLike | None = None,
        dtype: DType | None = None,
    ) -> None:
        super().__init__()
        _check_groups(groups, in_channels, out_channels)
        _check_padding(padding, padding_mode, stride)

        # Numbers and strings: Module.__setattr__ leaves these in the ordinary __dict__.
        self.in_channels = in_channels
        self.out_channels = out_channels
        self.kernel_size = kernel_size
        self.stride = stride
        self.padding = padding
        self.dilation = dilation
        self.transposed = transposed
        self.output_padding = output_padding
        self.groups = groups
        self.padding_mode = padding_mode
        # The same padding as F.pad spells it, for the modes other than "zeros".
        self._reversed_padding_repeated_twice = _margins(padding, kernel_size, dilation)

        # Parameters: Module.__setattr__ files these in _parameters.
        self.weight = Parameter(empty(self._weight_shape(), device=device, dtype=dtype))
        if bias:
            self.bias = Parameter(empty(out_channels, device=device, dtype=dtype))
        else:
            self.register_parameter("bias", None)
        self.reset_parameters()

    def _weight_shape(self) -> tuple[int, ...]:
        if self.transposed:
            return (self.in_channels, self.out_channels // self.groups, *self.kernel_size)
        return (self.out_channels, self.in_channels // self.groups, *self.kernel_size)

    def reset_parameters(self) -> None:
        """Draw weight and bias uniformly within 1 / sqrt(fan_in), the number of inputs to one output."""
        init.kaiming_uniform_(self.weight, a=math.sqrt(5))
        fan_in = math.prod(self.weight.shape[1:])
        if self.bias is not None and fan_in > 0:
            limit = 1 / math.sqrt(fan_in)
            init.uniform_(self.bias, -limit, limit)

    def extra_repr(self) -> str:
        text = (
            f"{self.in_channels}, {self.out_channels}, kernel_size={self.kernel_size}, stride={self.stride}"
        )
        unusual = {
            f"padding={self.padding}": any(self.padding),
            f"dilation={self.dilation}": any(step != 1 for step in self.dilation),
            f"output_padding={self.output_padding}": any(self.output_padding),
            f"groups={self.groups}": self.groups != 1,
            "bias=False": self.bias is None,
            f"padding_mode={self.padding_mode}": self.padding_mode != "zeros",
        }
        return ", ".join([text, *(option for option, shown in unusual.items() if shown)])


class Conv2d(_ConvNd):
    """Slide `out_channels` learnt kernels over a batch of images.

    input   (N, in_channels, H, W), or one image without N
    weight  (out_channels, in_channels / groups, kH, kW)
    output  (N, out_channels, H', W'), with H' = (H + 2 * padding - dilation * (kH - 1) - 1) // stride + 1
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Sizes | str = 0,
        dilation: Sizes = 1,
        groups: int = 1,
        bias: bool = True,
        padding_mode: str = "zeros",
        device: DeviceLike | None = None,
        dtype: DType | None = None,
    ) -> None:
        super().__init__(
            in_channels,
            out_channels,
            _pair(kernel_size),
            _pair(stride),
            padding if isinstance(padding, str) else _pair(padding),
            _pair(dilation),
            transposed=False,
            output_padding=_pair(0),
            groups=groups,
            bias=bias,
            padding_mode=padding_mode,
            device=device,
            dtype=dtype,
        )

    def forward(self, input: Tensor) -> Tensor:
        return self._conv_forward(input, self.weight, self.bias)

    def _conv_forward(self, input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        padding = self.padding
        if self.padding_mode != "zeros":  # the function itself can only pad with zeros
            input = F.pad(input, self._reversed_padding_repeated_twice, self.padding_mode)
            padding = _pair(0)
        return F.conv2d(input, weight, bias, self.stride, padding, self.dilation, self.groups)


class Conv1d(_ConvNd):
    """Conv2d for sequences: (N, in_channels, L) -> (N, out_channels, L')."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Sizes | str = 0,
        dilation: Sizes = 1,
        groups: int = 1,
        bias: bool = True,
        padding_mode: str = "zeros",
        device: DeviceLike | None = None,
        dtype: DType | None = None,
    ) -> None:
        super().__init__(
            in_channels,
            out_channels,
            _single(kernel_size),
            _single(stride),
            padding if isinstance(padding, str) else _single(padding),
            _single(dilation),
            transposed=False,
            output_padding=_single(0),
            groups=groups,
            bias=bias,
            padding_mode=padding_mode,
            device=device,
            dtype=dtype,
        )

    def forward(self, input: Tensor) -> Tensor:
        return self._conv_forward(input, self.weight, self.bias)

    def _conv_forward(self, input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        padding = self.padding
        if self.padding_mode != "zeros":  # the function itself can only pad with zeros
            input = F.pad(input, self._reversed_padding_repeated_twice, self.padding_mode)
            padding = _single(0)
        return F.conv1d(input, weight, bias, self.stride, padding, self.dilation, self.groups)


class Conv3d(_ConvNd):
    """Conv2d for volumes: (N, in_channels, D, H, W) -> (N, out_channels, D', H', W')."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Sizes | str = 0,
        dilation: Sizes = 1,
        groups: int = 1,
        bias: bool = True,
        padding_mode: str = "zeros",
        device: DeviceLike | None = None,
        dtype: DType | None = None,
    ) -> None:
        super().__init__(
            in_channels,
            out_channels,
            _triple(kernel_size),
            _triple(stride),
            padding if isinstance(padding, str) else _triple(padding),
            _triple(dilation),
            transposed=False,
            output_padding=_triple(0),
            groups=groups,
            bias=bias,
            padding_mode=padding_mode,
            device=device,
            dtype=dtype,
        )

    def forward(self, input: Tensor) -> Tensor:
        return self._conv_forward(input, self.weight, self.bias)

    def _conv_forward(self, input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        padding = self.padding
        if self.padding_mode != "zeros":  # the function itself can only pad with zeros
            input = F.pad(input, self._reversed_padding_repeated_twice, self.padding_mode)
            padding = _triple(0)
        return F.conv3d(input, weight, bias, self.stride, padding, self.dilation, self.groups)


def _check_groups(groups: int, in_channels: int, out_channels: int) -> None:
    if groups <= 0:
        raise ValueError(f"groups is {groups}, but a convolution needs at least one group")
    for name, channels in (("in_channels", in_channels), ("out_channels", out_channels)):
        if channels % groups:
            raise ValueError(f"{name}={channels} cannot be split evenly into {groups} groups")


def _check_padding(padding: tuple[int, ...] | str, mode: str, stride: tuple[int, ...]) -> None:
    if isinstance(padding, str) and padding not in ("same", "valid"):
        raise ValueError(f"padding is a size, 'same' or 'valid', not {padding!r}")
    if padding == "same" and any(step != 1 for step in stride):
        raise ValueError(f"padding='same' keeps the input's size, which stride={stride} would shrink")
    if mode not in ("zeros", "reflect", "replicate", "circular"):
        raise ValueError(f"padding_mode is 'zeros', 'reflect', 'replicate' or 'circular', not {mode!r}")


def _margins(padding: tuple[int, ...] | str, kernel: tuple[int, ...], dilation: tuple[int, ...]) -> list[int]:
    """The padding in the order that F.pad takes: (left, right, top, bottom, ...)."""
    if not isinstance(padding, str):
        sides = [(size, size) for size in padding]
    elif padding == "same":
        sides = list(same_padding(kernel, dilation))
    else:
        sides = [(0, 0)] * len(kernel)
    return [size for pair in reversed(sides) for size in pair]


if not TYPE_CHECKING:

    def __getattr__(name: str) -> type:
        """PyTorch keeps the transposed and lazy layers in this file, so imports and pickles look here."""
        if name.startswith(("LazyConv", "ConvTranspose", "_ConvTranspose")):
            neighbour = "lazy_conv" if name.startswith("Lazy") else "conv_transpose"
            return getattr(import_module(f"{__package__}.{neighbour}"), name)
        raise missing_name("nn.modules.conv", name)
