"""Convolutions. Each function checks its arguments, and runs one op."""

import math

from minitorch._operands import array_of
from minitorch._ops.convolution import Convolution
from minitorch._ops.tuned_convolution import TransposedConvolution, TunedConvolution
from minitorch._ops.window import Sizes, Window, same_padding, spell_out
from minitorch._tensor import Tensor, apply

__all__ = ["conv1d", "conv2d", "conv3d", "conv_transpose1d", "conv_transpose2d", "conv_transpose3d"]

MOST_COPIES = 500_000  # of single numbers, by im2col. LeNet stays below it up to a batch of 6


def conv2d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Sizes = 1,
    padding: Sizes | str = 0,
    dilation: Sizes = 1,
    groups: int = 1,
) -> Tensor:
    """Slide kernels (out_channels, C / groups, *kernel_size) over (N, C, H, W). N may be left out."""
    window = _checked_window(2, input, weight, bias, stride, padding, dilation, groups)
    return _convolve(input, weight, bias, window, groups)


def _convolve(input: Tensor, weight: Tensor, bias: Tensor | None, window: Window, groups: int) -> Tensor:
    shape = input._array.shape
    places = window.output_size(shape)
    if len(shape) < weight._array.ndim:  # one image, without N
        return _convolve(input.unsqueeze(0), weight, bias, window, groups).squeeze(0)

    copies = input._array.size * math.prod(window.kernel) // math.prod(window.stride)
    if copies <= MOST_COPIES and groups == 1:
        return apply(Convolution(window, places), input, weight, bias)  # the textbook's way
    return apply(TunedConvolution(window, groups, places), input, weight, bias)  # the same, copying less


def conv1d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Sizes = 1,
    padding: Sizes | str = 0,
    dilation: Sizes = 1,
    groups: int = 1,
) -> Tensor:
    """Slide kernels (out_channels, C / groups, *kernel_size) over (N, C, L). N may be left out."""
    window = _checked_window(1, input, weight, bias, stride, padding, dilation, groups)
    return _convolve(input, weight, bias, window, groups)


def conv3d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Sizes = 1,
    padding: Sizes | str = 0,
    dilation: Sizes = 1,
    groups: int = 1,
) -> Tensor:
    """Slide kernels (out_channels, C / groups, *kernel_size) over (N, C, D, H, W). N may be left out."""
    window = _checked_window(3, input, weight, bias, stride, padding, dilation, groups)
    return _convolve(input, weight, bias, window, groups)


def conv_transpose1d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Sizes = 1,
    padding: Sizes = 0,
    output_padding: Sizes = 0,
    groups: int = 1,
    dilation: Sizes = 1,
) -> Tensor:
    """Each element of (N, C, L) stamps kernels (C, out_channels / groups, *kernel_size)."""
    return _convolve_transposed(1, input, weight, bias, stride, padding, output_padding, groups, dilation)


def conv_transpose2d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Sizes = 1,
    padding: Sizes = 0,
    output_padding: Sizes = 0,
    groups: int = 1,
    dilation: Sizes = 1,
) -> Tensor:
    """Each element of (N, C, H, W) stamps kernels (C, out_channels / groups, *kernel_size)."""
    return _convolve_transposed(2, input, weight, bias, stride, padding, output_padding, groups, dilation)


def conv_transpose3d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Sizes = 1,
    padding: Sizes = 0,
    output_padding: Sizes = 0,
    groups: int = 1,
    dilation: Sizes = 1,
) -> Tensor:
    """Each element of (N, C, D, H, W) stamps kernels (C, out_channels / groups, *kernel_size)."""
    return _convolve_transposed(3, input, weight, bias, stride, padding, output_padding, groups, dilation)


def _checked_window(
    dims: int,
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: Sizes,
    padding: Sizes | str,
    dilation: Sizes,
    groups: int,
) -> Window:
    _check_tensors(dims, input, weight, bias, groups, transposed=False)
    window = Window.checked(
        dims, weight._array.shape[2:], stride, 0 if isinstance(padding, str) else padding, dilation
    )
    if padding == "same":
        if max(window.stride) > 1:
            raise RuntimeError(f"padding='same' keeps the input's size, which stride={stride} would shrink")
        window = window._replace(padding=same_padding(window.kernel, window.dilation))
    elif isinstance(padding, str) and padding != "valid":
        raise RuntimeError(f"padding is a size, 'same' or 'valid', not {padding!r}")
    return window


def _convolve_transposed(
    dims: int,
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: Sizes,
    padding: Sizes,
    output_padding: Sizes,
    groups: int,
    dilation: Sizes,
) -> Tensor:
    _check_tensors(dims, input, weight, bias, groups, transposed=True)
    window = Window.checked(dims, weight.shape[2:], stride, padding, dilation)
    size = []
    for dim, extra in enumerate(spell_out("output_padding", output_padding, dims, 0), -dims):
        if extra >= max(window.stride[dim], window.dilation[dim]):
            raise RuntimeError(
                f"output_padding={output_padding} has to stay below stride={stride} or dilation={dilation}"
            )
        covered = (input.shape[dim] - 1) * window.stride[dim] + window.span[dim]
        size.append(covered - sum(window.padding[dim]) + extra)
    if min(size) < 1:
        raise RuntimeError(
            f"padding={padding} crops everything away: the shape {list(input.shape)} would get size {size}"
        )
    op = TransposedConvolution(window, groups, tuple(size))
    if input.ndim < weight.ndim:
        return apply(op, input.unsqueeze(0), weight, bias).squeeze(0)
    return apply(op, input, weight, bias)


def _check_tensors(
    dims: int, input: Tensor, weight: Tensor, bias: Tensor | None, groups: int, transposed: bool
) -> None:
    shape, weight_shape = list(array_of(input).shape), list(array_of(weight, "weight").shape)
    name = f"conv_transpose{dims}d" if transposed else f"conv{dims}d"
    if len(shape) not in (dims + 1, dims + 2):
        layout = ("L", "H, W", "D, H, W")[dims - 1]
        raise RuntimeError(
            f"{name} takes an input of shape (N, C, {layout}) or (C, {layout}), but got {shape}"
        )
    if len(weight_shape) != dims + 2:
        raise RuntimeError(f"{name} takes a weight with {dims + 2} dimensions, but got shape {weight_shape}")
    if groups < 1 or weight_shape[0] < groups or weight_shape[0] % groups:
        raise RuntimeError(f"a weight of shape {weight_shape} cannot be split evenly into {groups} groups")

    in_channels, out_channels = weight_shape[1] * groups, weight_shape[0]
    if transposed:
        in_channels, out_channels = out_channels, in_channels
    if shape[-dims - 1] != in_channels:
        raise RuntimeError(
            f"{name} got an input of shape {shape}, whose dimension {len(shape) - dims - 1} holds "
            f"{shape[-dims - 1]} channels, but a weight of shape {weight_shape} with groups={groups} "
            f"takes {in_channels}"
        )
    if 0 in shape[-dims - 1 :] and 0 not in shape[: -dims - 1]:
        raise RuntimeError(f"{name} can take an empty batch, but not the empty samples of shape {shape}")
    if bias is not None and array_of(bias, "bias").shape != (out_channels,):
        raise RuntimeError(f"{out_channels} output channels need a bias of that size, not {list(bias.shape)}")
