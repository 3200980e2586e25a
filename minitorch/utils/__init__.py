"""Datasets and loaders (`data`), and the handles that remove hooks (`hooks`)."""

from typing import TYPE_CHECKING

from minitorch._unsupported import namespace_hooks
from minitorch.utils import checkpoint, data, hooks, model_zoo

__all__ = ["checkpoint", "data", "hooks", "model_zoo"]

if not TYPE_CHECKING:
    __getattr__, __dir__ = namespace_hooks(globals())
