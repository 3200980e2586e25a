"""Transposed convolutions: each input element stamps the kernel onto a larger output."""

from collections.abc import Sequence

from minitorch._device import DeviceLike
from minitorch._dtype import dtype as DType
from minitorch._ops.window import Sizes
from minitorch._tensor import Tensor
from minitorch.nn import functional as F
from minitorch.nn.modules.conv import _ConvNd
from minitorch.nn.modules.utils import _pair, _single, _triple

__all__ = ["ConvTranspose1d", "ConvTranspose2d", "ConvTranspose3d"]


class _ConvTransposeNd(_ConvNd):
    """Along each dimension, size' = (size - 1) * stride - 2 * padding + dilation * (kernel - 1) + 1.

    A strided convolution maps several sizes to one; `output_padding` says which of them to go back to.
    """

    padding: tuple[int, ...]

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: tuple[int, ...],
        stride: tuple[int, ...],
        padding: tuple[int, ...],
        dilation: tuple[int, ...],
        transposed: bool,
        output_padding: tuple[int, ...],
        groups: int,
        bias: bool,
        padding_mode: str,
        device: DeviceLike | None = None,
        dtype: DType | None = None,
    ) -> None:
        if padding_mode != "zeros":
            raise ValueError(
                f"a transposed convolution has no padding_mode but 'zeros'; got {padding_mode!r}"
            )
        sizes = kernel_size, stride, padding, dilation
        super().__init__(
            in_channels,
            out_channels,
            *sizes,
            transposed,
            output_padding,
            groups,
            bias,
            padding_mode,
            device,
            dtype,
        )

    def _output_padding(self, input: Tensor, output_size: Sequence[int] | None) -> tuple[int, ...]:
        """The output padding that leads to `output_size`, or the layer's own if no size is asked for."""
        if output_size is None:
            return self.output_padding
        dims = len(self.kernel_size)
        if len(output_size) not in (dims, len(input.shape)):
            raise ValueError(
                f"output_size {list(output_size)} should give the last {dims} dimensions, "
                f"or all {len(input.shape)}, for an input of shape {list(input.shape)}"
            )
        extra = []
        for dim in range(-dims, 0):
            span = self.dilation[dim] * (self.kernel_size[dim] - 1) + 1
            smallest = (input.shape[dim] - 1) * self.stride[dim] - 2 * self.padding[dim] + span
            if not smallest <= output_size[dim] < smallest + self.stride[dim]:
                raise ValueError(
                    f"output_size {list(output_size)} is out of reach from the shape {list(input.shape)}: "
                    f"dimension {dim} can be from {smallest} to {smallest + self.stride[dim] - 1}"
                )
            extra.append(output_size[dim] - smallest)
        return tuple(extra)


class ConvTranspose1d(_ConvTransposeNd):
    """(N, in_channels, L) -> (N, out_channels, L')."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Sizes = 0,
        output_padding: Sizes = 0,
        groups: int = 1,
        bias: bool = True,
        dilation: Sizes = 1,
        padding_mode: str = "zeros",
        device: DeviceLike | None = None,
        dtype: DType | None = None,
    ) -> None:
        super().__init__(
            in_channels,
            out_channels,
            _single(kernel_size),
            _single(stride),
            _single(padding),
            _single(dilation),
            transposed=True,
            output_padding=_single(output_padding),
            groups=groups,
            bias=bias,
            padding_mode=padding_mode,
            device=device,
            dtype=dtype,
        )

    def forward(self, input: Tensor, output_size: Sequence[int] | None = None) -> Tensor:
        extra = self._output_padding(input, output_size)
        return F.conv_transpose1d(
            input, self.weight, self.bias, self.stride, self.padding, extra, self.groups, self.dilation
        )


class ConvTranspose2d(_ConvTransposeNd):
    """(N, in_channels, H, W) -> (N, out_channels, H', W')."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Sizes = 0,
        output_padding: Sizes = 0,
        groups: int = 1,
        bias: bool = True,
        dilation: Sizes = 1,
        padding_mode: str = "zeros",
        device: DeviceLike | None = None,
        dtype: DType | None = None,
    ) -> None:
        super().__init__(
            in_channels,
            out_channels,
            _pair(kernel_size),
            _pair(stride),
            _pair(padding),
            _pair(dilation),
            transposed=True,
            output_padding=_pair(output_padding),
            groups=groups,
            bias=bias,
            padding_mode=padding_mode,
            device=device,
            dtype=dtype,
        )

    def forward(self, input: Tensor, output_size: Sequence[int] | None = None) -> Tensor:
        extra = self._output_padding(input, output_size)
        return F.conv_transpose2d(
            input, self.weight, self.bias, self.stride, self.padding, extra, self.groups, self.dilation
        )


class ConvTranspose3d(_ConvTransposeNd):
    """(N, in_channels, D, H, W) -> (N, out_channels, D', H', W')."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Sizes = 0,
        output_padding: Sizes = 0,
        groups: int = 1,
        bias: bool = True,
        dilation: Sizes = 1,
        padding_mode: str = "zeros",
        device: DeviceLike | None = None,
        dtype: DType | None = None,
    ) -> None:
        super().__init__(
            in_channels,
            out_channels,
            _triple(kernel_size),
            _triple(stride),
            _triple(padding),
            _triple(dilation),
            transposed=True,
            output_padding=_triple(output_padding),
            groups=groups,
            bias=bias,
            padding_mode=padding_mode,
            device=device,
            dtype=dtype,
        )

    def forward(self, input: Tensor, output_size: Sequence[int] | None = None) -> Tensor:
        extra = self._output_padding(input, output_size)
        return F.conv_transpose3d(
            input, self.weight, self.bias, self.stride, self.padding, extra, self.groups, self.dilation
        )
