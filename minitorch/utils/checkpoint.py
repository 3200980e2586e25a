"""Recomputing to save memory is not covered. Models offer it as an option, so only a call is refused."""

from typing import TYPE_CHECKING, NoReturn

from minitorch._unsupported import namespace_hooks, unsupported

__all__ = ["checkpoint", "checkpoint_sequential"]


def checkpoint(*args: object, **kwargs: object) -> NoReturn:
    raise unsupported("recomputing activations (utils.checkpoint)")


checkpoint_sequential = checkpoint


if not TYPE_CHECKING:
    __getattr__, __dir__ = namespace_hooks(globals())
