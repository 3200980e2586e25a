"""Three classic classifiers, with torchvision's names for their parts, so that its weight files load."""
# ruff: noqa: F403

from typing import TYPE_CHECKING

from minitorch.vision._uncovered import vision_hooks
from minitorch.vision.models._weights import WeightsEnum as WeightsEnum
from minitorch.vision.models.alexnet import *
from minitorch.vision.models.resnet import *
from minitorch.vision.models.vgg import *

if not TYPE_CHECKING:
    __all__ = [name for name in globals() if name.lower().startswith(("alexnet", "resnet", "vgg"))]
    __getattr__, __dir__ = vision_hooks(
        globals(),
        r"""(?i:convnext|densenet|efficientnet|googlenet|inception|maxvit|mnasnet|mobilenet|regnet|resnext)\w*
        (?i:shufflenet|squeezenet|swin|vit_|vision_?transformer|wide_resnet)\w* detection feature_extraction
        optical_flow quantization segmentation video get_model(_builder|_weights)? get_weight list_models
        _utils""",
    )
    del vision_hooks  # scripts take each lower-case function in `models.__dict__` for a model
