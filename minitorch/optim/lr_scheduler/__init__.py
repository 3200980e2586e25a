"""Schedulers: they rewrite `group["lr"]` in an optimizer's parameter groups as training goes on."""

from typing import TYPE_CHECKING

from minitorch._lazy import lazy_hooks
from minitorch.optim.lr_scheduler._base import LRScheduler, _LRScheduler
from minitorch.optim.lr_scheduler._combined import ChainedScheduler, SequentialLR
from minitorch.optim.lr_scheduler._cycles import CosineAnnealingLR, CosineAnnealingWarmRestarts, OneCycleLR
from minitorch.optim.lr_scheduler._factors import (
    ConstantLR,
    ExponentialLR,
    LambdaLR,
    LinearLR,
    MultiplicativeLR,
    MultiStepLR,
    PolynomialLR,
    StepLR,
)
from minitorch.optim.lr_scheduler._plateau import ReduceLROnPlateau

__all__ = [
    "ChainedScheduler",
    "ConstantLR",
    "CosineAnnealingLR",
    "CosineAnnealingWarmRestarts",
    "ExponentialLR",
    "LRScheduler",
    "LambdaLR",
    "LinearLR",
    "MultiStepLR",
    "MultiplicativeLR",
    "OneCycleLR",
    "PolynomialLR",
    "ReduceLROnPlateau",
    "SequentialLR",
    "StepLR",
    "_LRScheduler",
]

if TYPE_CHECKING:
    from minitorch.optim.lr_scheduler._cyclic import CyclicLR as CyclicLR
else:
    __getattr__, __dir__ = lazy_hooks(globals(), {"minitorch.optim.lr_scheduler._cyclic": ["CyclicLR"]})
