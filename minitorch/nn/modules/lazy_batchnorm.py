"""Batch normalisation that waits for its first input to learn how many channels it has."""

from minitorch._creation import tensor
from minitorch._device import DeviceLike
from minitorch._dtype import dtype as DType
from minitorch._tensor import Tensor
from minitorch.nn.modules.batchnorm import BatchNorm1d, BatchNorm2d, BatchNorm3d, _BatchNorm, _NormBase
from minitorch.nn.modules.lazy import LazyModuleMixin
from minitorch.nn.modules.utils import _check_dims
from minitorch.nn.parameter import UninitializedBuffer, UninitializedParameter, UninitializedTensorMixin

__all__ = ["LazyBatchNorm1d", "LazyBatchNorm2d", "LazyBatchNorm3d"]


class _LazyNormBase(LazyModuleMixin, _NormBase):
    def __init__(
        self,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        device: DeviceLike | None = None,
        dtype: DType | None = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__(0, eps, momentum, False, False, device, dtype)
        self.affine = affine
        self.track_running_stats = track_running_stats
        if affine:
            self.weight = UninitializedParameter(device=device, dtype=dtype)
        if affine and bias:
            self.bias = UninitializedParameter(device=device, dtype=dtype)
        if track_running_stats:
            self.running_mean = UninitializedBuffer(device=device, dtype=dtype)
            self.running_var = UninitializedBuffer(device=device, dtype=dtype)
            self.num_batches_tracked = tensor(0, device=device)

    def reset_parameters(self) -> None:
        if self.num_features and not self.has_uninitialized_params():
            super().reset_parameters()

    def initialize_parameters(self, input: Tensor) -> None:
        if not self.has_uninitialized_params():
            return
        self.num_features = input.shape[1]
        for state in (self.weight, self.bias, self.running_mean, self.running_var):
            if isinstance(state, UninitializedTensorMixin):
                state.materialize((self.num_features,))
        self.reset_parameters()


class LazyBatchNorm1d(_LazyNormBase, _BatchNorm):
    """It learns `num_features` from its first input, and then becomes a plain BatchNorm1d."""

    cls_to_become = BatchNorm1d

    def _check_input_dim(self, input: Tensor) -> None:
        _check_dims(self, input, 2, 3)


class LazyBatchNorm2d(_LazyNormBase, _BatchNorm):
    """It learns `num_features` from its first input, and then becomes a plain BatchNorm2d."""

    cls_to_become = BatchNorm2d

    def _check_input_dim(self, input: Tensor) -> None:
        _check_dims(self, input, 4)


class LazyBatchNorm3d(_LazyNormBase, _BatchNorm):
    """It learns `num_features` from its first input, and then becomes a plain BatchNorm3d."""

    cls_to_become = BatchNorm3d

    def _check_input_dim(self, input: Tensor) -> None:
        _check_dims(self, input, 5)
