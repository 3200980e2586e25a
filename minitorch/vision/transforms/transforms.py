"""All the transforms, under the name that torchvision gives their file."""

from typing import TYPE_CHECKING

from minitorch.vision._uncovered import vision_hooks
from minitorch.vision.transforms._containers import Compose, Lambda, RandomApply, RandomChoice, RandomOrder
from minitorch.vision.transforms._fixed import (
    CenterCrop,
    ConvertImageDtype,
    Grayscale,
    Normalize,
    Pad,
    PILToTensor,
    Resize,
    ToPILImage,
    ToTensor,
)
from minitorch.vision.transforms._random_geometry import (
    RandomAffine,
    RandomCrop,
    RandomHorizontalFlip,
    RandomResizedCrop,
    RandomRotation,
    RandomVerticalFlip,
)
from minitorch.vision.transforms._random_pixels import ColorJitter, RandomErasing, RandomGrayscale
from minitorch.vision.transforms.functional import InterpolationMode

__all__ = [
    "CenterCrop", "ColorJitter", "Compose", "ConvertImageDtype", "Grayscale", "InterpolationMode", "Lambda",
    "Normalize", "PILToTensor", "Pad", "RandomAffine", "RandomApply", "RandomChoice", "RandomCrop",
    "RandomErasing", "RandomGrayscale", "RandomHorizontalFlip", "RandomOrder", "RandomResizedCrop",
    "RandomRotation", "RandomVerticalFlip", "Resize", "ToPILImage", "ToTensor",
]  # fmt: skip

_UNCOVERED = """AugMix AutoAugment AutoAugmentPolicy ElasticTransform FiveCrop GaussianBlur
    LinearTransformation RandAugment RandomAdjustSharpness RandomAutocontrast RandomEqualize RandomInvert
    RandomPerspective RandomPosterize RandomSolarize TenCrop TrivialAugmentWide"""

if not TYPE_CHECKING:
    __getattr__, __dir__ = vision_hooks(globals(), _UNCOVERED)
