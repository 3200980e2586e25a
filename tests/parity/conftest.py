"""These tests need the real PyTorch. Without it they are left out, or fail if REQUIRE_TORCH is set."""

import importlib.util
import os

if importlib.util.find_spec("torch") is None:
    if os.environ.get("REQUIRE_TORCH"):
        raise RuntimeError("the parity tests need PyTorch: pip install torch==2.13.0")
    collect_ignore_glob = ["*"]
