"""Apple's GPU, which minitorch never uses."""

from typing import TYPE_CHECKING

from minitorch._unsupported import namespace_hooks

__all__ = ["is_available", "is_built"]


def is_available() -> bool:
    return False


def is_built() -> bool:
    return False


if not TYPE_CHECKING:
    __getattr__, __dir__ = namespace_hooks(globals())
