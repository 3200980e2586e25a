"""Steps that prepare one image for a model. `functional` does the work, and `v2` is the newer spelling."""
# ruff: noqa: F403

from typing import TYPE_CHECKING

from minitorch.vision._uncovered import vision_hooks
from minitorch.vision.transforms import functional as functional
from minitorch.vision.transforms import transforms
from minitorch.vision.transforms.transforms import *

__all__ = transforms.__all__

if not TYPE_CHECKING:
    __getattr__, __dir__ = vision_hooks(globals(), f"{transforms._UNCOVERED} autoaugment", on_demand=["v2"])
