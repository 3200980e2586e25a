"""Datasets and loaders (`data`), and the handles that remove hooks (`hooks`)."""

import importlib
from typing import TYPE_CHECKING

from minitorch._unsupported import namespace_hooks

__all__ = ["checkpoint", "data", "hooks", "model_zoo"]

if TYPE_CHECKING:
    from minitorch.utils import checkpoint, data, hooks, model_zoo
else:
    _refuse, __dir__ = namespace_hooks(globals())

    def __getattr__(name):
        """Each is imported when first used, which keeps `import minitorch.nn` quick."""
        return importlib.import_module(f"{__name__}.{name}") if name in __all__ else _refuse(name)
