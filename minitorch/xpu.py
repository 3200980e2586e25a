"""Intel's GPU, which minitorch never uses. Programs ask for it while they choose a device."""

from typing import TYPE_CHECKING

from minitorch._unsupported import namespace_hooks

__all__ = ["device_count", "is_available"]


def is_available() -> bool:
    return False


def device_count() -> int:
    return 0


if not TYPE_CHECKING:
    __getattr__, __dir__ = namespace_hooks(globals())
