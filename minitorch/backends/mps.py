"""Apple's GPU, which minitorch never uses."""

from typing import TYPE_CHECKING

from minitorch._unsupported import missing_name

__all__ = ["is_available", "is_built"]


def is_available() -> bool:
    return False


def is_built() -> bool:
    return False


if not TYPE_CHECKING:

    def __getattr__(name):
        raise missing_name("backends.mps", name)
