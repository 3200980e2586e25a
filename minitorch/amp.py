"""Mixed precision is not covered. Scripts often set it up switched off, or for a GPU that is not there.

It does nothing then, in PyTorch too, and that much works here. Wherever it would act, it is refused.
"""

from __future__ import annotations

import warnings
from contextlib import ContextDecorator
from typing import TYPE_CHECKING, Any, Self, TypeVar

from minitorch import _device
from minitorch._dtype import DType
from minitorch._unsupported import namespace_hooks, unsupported

if TYPE_CHECKING:
    from minitorch.optim import Optimizer

__all__ = ["GradScaler", "autocast"]

_Outputs = TypeVar("_Outputs")


def _require_off(name: str, device_type: str, enabled: bool) -> None:
    if not enabled:
        return
    if device_type != "cuda" or _device.device_count():
        raise unsupported(f"mixed precision ({name} on {device_type!r} with enabled=True)")
    warnings.warn(f"{name} stays off, since there is no cuda device", stacklevel=3)


class autocast(ContextDecorator):
    """A block, or a decorated function, that computes in its tensors' own dtypes."""

    def __init__(
        self,
        device_type: str,
        dtype: DType | None = None,
        enabled: bool = True,
        cache_enabled: bool | None = None,
    ) -> None:
        _require_off("autocast", device_type, enabled)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        pass


class GradScaler:
    """A scaler that is off: the loss stays as it is, and `step` is the optimizer's."""

    def __init__(
        self,
        device: str = "cuda",
        init_scale: float = 65536.0,
        growth_factor: float = 2.0,
        backoff_factor: float = 0.5,
        growth_interval: int = 2000,
        enabled: bool = True,
    ) -> None:
        _require_off("GradScaler", device, enabled)

    def scale(self, outputs: _Outputs) -> _Outputs:
        return outputs

    def unscale_(self, optimizer: Optimizer) -> None:
        """The gradients were never scaled."""

    def step(self, optimizer: Optimizer, *args: Any, **kwargs: Any) -> Any:
        return optimizer.step(*args, **kwargs)

    def update(self, new_scale: object = None) -> None:
        """The scale stays 1."""

    def get_scale(self) -> float:
        return 1.0

    def is_enabled(self) -> bool:
        return False

    def state_dict(self) -> dict[str, Any]:
        return {}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """There is no state to restore."""


if not TYPE_CHECKING:
    __getattr__, __dir__ = namespace_hooks(globals())
