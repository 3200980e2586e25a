"""Instance normalisation that waits for its first input. These have parameters and statistics by default."""

from minitorch.nn.modules.instancenorm import InstanceNorm1d, InstanceNorm2d, InstanceNorm3d, _InstanceNorm
from minitorch.nn.modules.lazy_batchnorm import _LazyNormBase

__all__ = ["LazyInstanceNorm1d", "LazyInstanceNorm2d", "LazyInstanceNorm3d"]


class LazyInstanceNorm1d(_LazyNormBase, _InstanceNorm):
    """It learns `num_features` from its first input, and then becomes a plain InstanceNorm1d."""

    cls_to_become = InstanceNorm1d

    def _get_no_batch_dim(self) -> int:
        return 2


class LazyInstanceNorm2d(_LazyNormBase, _InstanceNorm):
    """It learns `num_features` from its first input, and then becomes a plain InstanceNorm2d."""

    cls_to_become = InstanceNorm2d

    def _get_no_batch_dim(self) -> int:
        return 3


class LazyInstanceNorm3d(_LazyNormBase, _InstanceNorm):
    """It learns `num_features` from its first input, and then becomes a plain InstanceNorm3d."""

    cls_to_become = InstanceNorm3d

    def _get_no_batch_dim(self) -> int:
        return 4
