"""Pooling by a norm, and pooling by a fraction."""

from collections.abc import Sequence

from minitorch._ops.window import Sizes
from minitorch._tensor import Tensor
from minitorch.nn import functional as F
from minitorch.nn.functional.pooling import Maxima
from minitorch.nn.modules.module import Module
from minitorch.nn.modules.utils import _repeated

__all__ = ["FractionalMaxPool2d", "FractionalMaxPool3d", "LPPool1d", "LPPool2d", "LPPool3d"]


class _LPPoolNd(Module):
    """sum(x ** p) ** (1 / p) for each window: the sum for p = 1, and ever nearer the maximum as p grows."""

    def __init__(
        self, norm_type: float, kernel_size: Sizes, stride: Sizes | None = None, ceil_mode: bool = False
    ) -> None:
        super().__init__()
        self.norm_type = norm_type
        self.kernel_size = kernel_size
        self.stride = stride
        self.ceil_mode = ceil_mode

    def extra_repr(self) -> str:
        return (
            f"norm_type={self.norm_type}, kernel_size={self.kernel_size}, stride={self.stride}, "
            f"ceil_mode={self.ceil_mode}"
        )


class LPPool1d(_LPPoolNd):
    """The p-norm of each window of (N, C, L)."""

    def forward(self, input: Tensor) -> Tensor:
        return F.lp_pool1d(input, float(self.norm_type), self.kernel_size, self.stride, self.ceil_mode)


class LPPool2d(_LPPoolNd):
    """The p-norm of each window of (N, C, H, W)."""

    def forward(self, input: Tensor) -> Tensor:
        return F.lp_pool2d(input, float(self.norm_type), self.kernel_size, self.stride, self.ceil_mode)


class LPPool3d(_LPPoolNd):
    """The p-norm of each window of (N, C, D, H, W)."""

    def forward(self, input: Tensor) -> Tensor:
        return F.lp_pool3d(input, float(self.norm_type), self.kernel_size, self.stride, self.ceil_mode)


class FractionalMaxPool2d(Module):
    """Max pooling of (N, C, H, W) to `output_size` or by `output_ratio`. It is random in `eval()` too."""

    _random_samples: Tensor | None

    def __init__(
        self,
        kernel_size: Sizes,
        output_size: Sizes | None = None,
        output_ratio: float | Sequence[float] | None = None,
        return_indices: bool = False,
        _random_samples: Tensor | None = None,
    ) -> None:
        super().__init__()
        self.kernel_size = _repeated(kernel_size, 2)
        self.return_indices = return_indices
        self.register_buffer("_random_samples", _random_samples)
        self.output_size = None if output_size is None else _repeated(output_size, 2)
        self.output_ratio = None if output_ratio is None else _repeated(output_ratio, 2)
        _check_fraction(self.output_size, self.output_ratio)

    def forward(self, input: Tensor) -> Maxima:
        sizes = self.kernel_size, self.output_size, self.output_ratio
        return F.fractional_max_pool2d(input, *sizes, self.return_indices, self._random_samples)


class FractionalMaxPool3d(Module):
    """Max pooling of (N, C, D, H, W) to `output_size` or by `output_ratio`. It is random in `eval()` too."""

    _random_samples: Tensor | None

    def __init__(
        self,
        kernel_size: Sizes,
        output_size: Sizes | None = None,
        output_ratio: float | Sequence[float] | None = None,
        return_indices: bool = False,
        _random_samples: Tensor | None = None,
    ) -> None:
        super().__init__()
        self.kernel_size = _repeated(kernel_size, 3)
        if min(self.kernel_size) <= 0:
            raise ValueError(f"kernel_size={kernel_size} leaves the windows empty")
        self.return_indices = return_indices
        self.register_buffer("_random_samples", _random_samples)
        self.output_size = None if output_size is None else _repeated(output_size, 3)
        self.output_ratio = None if output_ratio is None else _repeated(output_ratio, 3)
        _check_fraction(self.output_size, self.output_ratio)

    def forward(self, input: Tensor) -> Maxima:
        sizes = self.kernel_size, self.output_size, self.output_ratio
        return F.fractional_max_pool3d(input, *sizes, self.return_indices, self._random_samples)


def _check_fraction(size: Sequence[int] | None, ratios: Sequence[float] | None) -> None:
    if (size is None) == (ratios is None):
        raise ValueError("fractional pooling needs exactly one of output_size and output_ratio")
    if ratios is not None and not all(0 < ratio < 1 for ratio in ratios):
        raise ValueError(f"pooling shrinks, so output_ratio lies between 0 and 1, unlike {ratios}")
