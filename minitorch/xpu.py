"""Intel's GPU, which minitorch never uses. Programs ask for it while they choose a device."""

from typing import TYPE_CHECKING

from minitorch._unsupported import missing_name

__all__ = ["device_count", "is_available"]


def is_available() -> bool:
    return False


def device_count() -> int:
    return 0


if not TYPE_CHECKING:

    def __getattr__(name):
        raise missing_name("xpu", name)
