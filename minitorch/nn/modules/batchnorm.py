"""Batch normalisation: the layer that has parameters, buffers, and two behaviours for train() and eval()."""

from typing import TYPE_CHECKING, Any

from minitorch._creation import empty, ones, tensor, zeros
from minitorch._device import DeviceLike
from minitorch._dtype import dtype as DType
from minitorch._lazy import also_from
from minitorch._tensor import Tensor
from minitorch.nn import functional as F
from minitorch.nn import init
from minitorch.nn.modules.module import Module
from minitorch.nn.modules.utils import _check_dims
from minitorch.nn.parameter import Parameter

__all__ = ["BatchNorm1d", "BatchNorm2d", "BatchNorm3d"]


class _NormBase(Module):
    """The state of BatchNorm and InstanceNorm, with one value for each channel.

    `weight` and `bias` are parameters: the optimizer changes them. The running statistics are buffers:
    they are saved and moved with the model, but it is `forward` that changes them.
    """

    _version = 2  # version 1 had no num_batches_tracked

    weight: Parameter | None
    bias: Parameter | None
    running_mean: Tensor | None
    running_var: Tensor | None
    num_batches_tracked: Tensor | None

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        device: DeviceLike | None = None,
        dtype: DType | None = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__()
        self.num_features = num_features
        self.eps = eps
        self.momentum = momentum
        self.affine = affine
        self.track_running_stats = track_running_stats

        if affine:
            self.weight = Parameter(empty(num_features, device=device, dtype=dtype))
        else:
            self.register_parameter("weight", None)
        if affine and bias:
            self.bias = Parameter(empty(num_features, device=device, dtype=dtype))
        else:
            self.register_parameter("bias", None)

        mean = variance = count = None
        if track_running_stats:
            mean = zeros(num_features, device=device, dtype=dtype)
            variance = ones(num_features, device=device, dtype=dtype)
            count = tensor(0, device=device)
        self.register_buffer("running_mean", mean)
        self.register_buffer("running_var", variance)
        self.register_buffer("num_batches_tracked", count)
        self.reset_parameters()

    def reset_running_stats(self) -> None:
        for buffer, start in ((self.running_mean, 0), (self.running_var, 1), (self.num_batches_tracked, 0)):
            if self.track_running_stats and buffer is not None:
                buffer.fill_(start)

    def reset_parameters(self) -> None:
        self.reset_running_stats()
        if self.weight is not None:
            init.ones_(self.weight)
        if self.bias is not None:
            init.zeros_(self.bias)

    def _check_input_dim(self, input: Tensor) -> None:
        raise NotImplementedError(f"{type(self).__name__} must say how many dimensions its input has")

    def extra_repr(self) -> str:
        return (
            f"{self.num_features}, eps={self.eps}, momentum={self.momentum}, affine={self.affine}, "
            f"bias={self.bias is not None}, track_running_stats={self.track_running_stats}"
        )

    def _load_from_state_dict(
        self,
        state_dict: dict[str, Any],
        prefix: str,
        local_metadata: dict[str, Any],
        strict: bool,
        missing_keys: list[str],
        unexpected_keys: list[str],
        error_msgs: list[str],
    ) -> None:
        # A checkpoint from before version 2, or one that lost its metadata, may lack the counter.
        if self.track_running_stats and (local_metadata.get("version") or 1) < 2:
            count = tensor(0) if self.num_batches_tracked is None else self.num_batches_tracked
            state_dict.setdefault(prefix + "num_batches_tracked", count)
        super()._load_from_state_dict(
            state_dict, prefix, local_metadata, strict, missing_keys, unexpected_keys, error_msgs
        )


class _BatchNorm(_NormBase):
    """y = (x - mean) / sqrt(variance + eps) * weight + bias, for each channel.

    In training, mean and variance are the batch's, and the running statistics move towards them.
    In evaluation, the running statistics are used instead.
    """

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        device: DeviceLike | None = None,
        dtype: DType | None = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__(num_features, eps, momentum, affine, track_running_stats, device, dtype, bias=bias)

    def forward(self, input: Tensor) -> Tensor:
        self._check_input_dim(input)
        mean, variance = self.running_mean, self.running_var
        use_batch_statistics = self.training or (mean is None and variance is None)

        momentum = self.momentum or 0.0
        if self.training and not self.track_running_stats:
            mean = variance = None  # F.batch_norm would update them
        elif self.training and self.num_batches_tracked is not None:
            self.num_batches_tracked.add_(1)
            if self.momentum is None:  # a plain average over all the batches so far
                momentum = 1 / float(self.num_batches_tracked)

        return F.batch_norm(
            input, mean, variance, self.weight, self.bias, use_batch_statistics, momentum, self.eps
        )


class BatchNorm1d(_BatchNorm):
    """Normalise each of the C channels of (N, C) or (N, C, L)."""

    def _check_input_dim(self, input: Tensor) -> None:
        _check_dims(self, input, 2, 3)


class BatchNorm2d(_BatchNorm):
    """Normalise each of the C channels of (N, C, H, W)."""

    def _check_input_dim(self, input: Tensor) -> None:
        _check_dims(self, input, 4)


class BatchNorm3d(_BatchNorm):
    """Normalise each of the C channels of (N, C, D, H, W)."""

    def _check_input_dim(self, input: Tensor) -> None:
        _check_dims(self, input, 5)


if TYPE_CHECKING:
    from minitorch.nn.modules.rare.batchnorm import *  # noqa: F403
else:
    __getattr__ = also_from(__name__, ".lazy_batchnorm", ".rare.batchnorm")
