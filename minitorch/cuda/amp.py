"""The older spellings of `minitorch.amp`, in which the device goes without saying."""

from typing import TYPE_CHECKING, Any

from minitorch import amp
from minitorch._dtype import DType
from minitorch._unsupported import namespace_hooks

__all__ = ["GradScaler", "autocast"]


class autocast(amp.autocast):
    def __init__(self, enabled: bool = True, dtype: DType | None = None, cache_enabled: bool = True) -> None:
        super().__init__("cuda", dtype, enabled, cache_enabled)


class GradScaler(amp.GradScaler):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__("cuda", *args, **kwargs)


if not TYPE_CHECKING:
    __getattr__, __dir__ = namespace_hooks(globals())
