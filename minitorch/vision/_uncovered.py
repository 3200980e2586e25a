"""Stand-ins for the rest of torchvision. Course files import much that they never use: only a use fails."""

import importlib
import re
from collections.abc import Callable, Sequence
from typing import Any

from minitorch._unsupported import Uncovered, namespace_hooks, public_name


def vision_hooks(
    namespace: dict[str, Any], uncovered: str, on_demand: Sequence[str] = ()
) -> tuple[Callable[[str], object], Callable[[], list[str]]]:
    """A module's `__getattr__` and `__dir__`.

    `uncovered` holds patterns, between spaces, for the names that only torchvision has.
    `on_demand` names the submodules that are imported when first used.
    """
    refuse, __dir__ = namespace_hooks(namespace)

    def __getattr__(name: str) -> object:
        if name in on_demand:
            return importlib.import_module(f"{namespace['__name__']}.{name}")
        if re.fullmatch("|".join(uncovered.split()), name):
            return Uncovered(f"{public_name(namespace['__name__'])}.{name}")
        return refuse(name)

    return __getattr__, __dir__
