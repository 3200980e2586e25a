"""NVIDIA's library of layers. It is absent, so its flags change nothing, as in PyTorch without a GPU."""

from typing import TYPE_CHECKING

from minitorch._unsupported import namespace_hooks

__all__ = ["allow_tf32", "benchmark", "deterministic", "enabled", "is_available", "version"]

enabled = True
benchmark = False
deterministic = False
allow_tf32 = True


def is_available() -> bool:
    return False


def version() -> int | None:
    return None


if not TYPE_CHECKING:
    __getattr__, __dir__ = namespace_hooks(globals())
