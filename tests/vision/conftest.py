"""These tests need the real torchvision. Without it they are left out, or fail if REQUIRE_TORCH is set."""

import importlib.util
import os

if importlib.util.find_spec("torchvision") is None:
    if os.environ.get("REQUIRE_TORCH"):
        raise RuntimeError("these tests need torchvision: run `make parity-vision`")
    collect_ignore_glob = ["*"]
