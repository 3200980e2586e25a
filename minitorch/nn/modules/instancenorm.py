"""Instance normalisation: BatchNorm's formula, with the statistics of each sample on its own."""

import warnings
from typing import TYPE_CHECKING, Any

from minitorch._device import DeviceLike
from minitorch._dtype import dtype as DType
from minitorch._lazy import also_from
from minitorch._tensor import Tensor
from minitorch.nn import functional as F
from minitorch.nn.modules.batchnorm import _NormBase
from minitorch.nn.modules.utils import _check_dims

__all__ = ["InstanceNorm1d", "InstanceNorm2d", "InstanceNorm3d"]


class _InstanceNorm(_NormBase):
    """By default it has neither parameters nor running statistics."""

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = False,
        track_running_stats: bool = False,
        device: DeviceLike | None = None,
        dtype: DType | None = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__(num_features, eps, momentum, affine, track_running_stats, device, dtype, bias=bias)

    def _get_no_batch_dim(self) -> int:
        """How many dimensions one sample has."""
        raise NotImplementedError(f"{type(self).__name__} must say how many dimensions one sample has")

    def _check_input_dim(self, input: Tensor) -> None:
        _check_dims(self, input, self._get_no_batch_dim(), self._get_no_batch_dim() + 1)

    def forward(self, input: Tensor) -> Tensor:
        self._check_input_dim(input)
        sample_dims = self._get_no_batch_dim()
        if input.shape[-sample_dims] != self.num_features:
            problem = (
                f"{type(self).__name__} was built for {self.num_features} channels, "
                f"but an input of shape {list(input.shape)} has {input.shape[-sample_dims]}"
            )
            if self.affine:
                raise ValueError(problem)
            warnings.warn(problem, stacklevel=2)
        if len(input.shape) == sample_dims:
            return self._apply_instance_norm(input.unsqueeze(0)).squeeze(0)
        return self._apply_instance_norm(input)

    def _apply_instance_norm(self, input: Tensor) -> Tensor:
        use_input_stats = self.training or not self.track_running_stats
        state = self.running_mean, self.running_var, self.weight, self.bias
        return F.instance_norm(input, *state, use_input_stats, self.momentum or 0.0, self.eps)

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
        # Very old checkpoints, which have no version, always held running statistics.
        if not self.track_running_stats and local_metadata.get("version") is None:
            for key in (prefix + "running_mean", prefix + "running_var"):
                if state_dict.pop(key, None) is not None:
                    error_msgs.append(
                        f"the checkpoint has {key!r}, but this {type(self).__name__} keeps no running "
                        "statistics: drop the key, or build the layer with track_running_stats=True"
                    )
        super()._load_from_state_dict(
            state_dict, prefix, local_metadata, strict, missing_keys, unexpected_keys, error_msgs
        )


class InstanceNorm1d(_InstanceNorm):
    """Normalise each channel of each sample of (N, C, L)."""

    def _get_no_batch_dim(self) -> int:
        return 2


class InstanceNorm2d(_InstanceNorm):
    """Normalise each channel of each sample of (N, C, H, W)."""

    def _get_no_batch_dim(self) -> int:
        return 3


class InstanceNorm3d(_InstanceNorm):
    """Normalise each channel of each sample of (N, C, D, H, W)."""

    def _get_no_batch_dim(self) -> int:
        return 4


if TYPE_CHECKING:
    from minitorch.nn.modules.rare.instancenorm import *  # noqa: F403
else:
    __getattr__ = also_from(__name__, ".rare.instancenorm")
