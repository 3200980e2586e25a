"""The alias for child processes. multiprocessing hands `sys.path` to those that it spawns."""

import os
import sys


def offer() -> None:
    """Put this folder, and so its torch.py and torchvision.py, on the path: after the script's own."""
    sys.path.insert(0 if sys.flags.safe_path else 1, os.path.dirname(__file__))
