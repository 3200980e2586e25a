"""Which libraries need the real PyTorch. The alias refuses them, before they fail in some obscure way."""

from __future__ import annotations

import functools
import os
import re
from importlib.machinery import ModuleSpec

# These are recognised even where they are not installed, or do not declare that they need PyTorch.
_WELL_KNOWN = frozenset(
    {
        "accelerate",
        "diffusers",
        "fastai",
        "functorch",
        "ignite",
        "kornia",
        "lightning",
        "pytorch_lightning",
        "timm",
        "torch_geometric",
        "torchaudio",
        "torchdata",
        "torchmetrics",
        "torchtext",
        "transformers",
    }
)
_REQUIRES_PYTORCH = r"(?im)^Requires-Dist: *torch(?:vision|audio)?(?![\w.-])(?!.*\bextra *==)"


def is_built_on_pytorch(name: str, spec: ModuleSpec | None) -> bool:
    """Whether the top-level module `name`, found as `spec` or not at all, is such a library.

    A file of the user's own never is, whatever it is called.
    """
    if spec is None:
        return name in _WELL_KNOWN
    if not spec.has_location or spec.origin is None:
        return False
    folder = os.path.dirname(spec.origin)
    if spec.submodule_search_locations is not None:
        folder = os.path.dirname(folder)
    if name in _WELL_KNOWN and os.path.basename(folder) in ("site-packages", "dist-packages"):
        return True
    return name in _installed_on_pytorch(folder)


@functools.cache
def _installed_on_pytorch(folder: str) -> set[str]:
    """The top-level names of the distributions in `folder` that cannot be installed without PyTorch."""
    try:
        records = [
            os.path.join(folder, entry) for entry in os.listdir(folder) if entry.endswith(".dist-info")
        ]
    except OSError:
        return set()
    names: set[str] = set()
    for record in records:
        headers = _read(os.path.join(record, "METADATA")).partition("\n\n")[0]
        if "torch" in headers and re.search(_REQUIRES_PYTORCH, headers):
            names.update(re.findall(r"(?m)^(\w+)(?:/|\.py,)", _read(os.path.join(record, "RECORD"))))
    return names


def _read(path: str) -> str:
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read()
    except OSError:
        return ""
