"""Training in several processes is not covered. Scripts offer it as an option, so only a use is refused."""

from typing import TYPE_CHECKING

from minitorch._unsupported import Uncovered, namespace_hooks

__all__ = ["is_available", "is_initialized"]


def is_available() -> bool:
    return False


def is_initialized() -> bool:
    return False


if not TYPE_CHECKING:
    _, __dir__ = namespace_hooks(globals())
    __getattr__ = Uncovered("torch.distributed").__getattr__
