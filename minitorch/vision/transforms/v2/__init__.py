"""The newer transforms. Each is a Module, and takes an image or a whole sample such as (image, label)."""

from typing import TYPE_CHECKING

from minitorch.vision._uncovered import vision_hooks
from minitorch.vision.transforms.functional import InterpolationMode
from minitorch.vision.transforms.transforms import _UNCOVERED
from minitorch.vision.transforms.v2 import functional as functional
from minitorch.vision.transforms.v2._containers import Compose, RandomApply, RandomChoice, RandomOrder
from minitorch.vision.transforms.v2._conversion import (
    ConvertImageDtype,
    Identity,
    Lambda,
    PILToTensor,
    ToDtype,
    ToImage,
    ToPILImage,
    ToPureTensor,
    ToTensor,
)
from minitorch.vision.transforms.v2._transform import Transform
from minitorch.vision.transforms.v2._twins import (
    CenterCrop,
    ColorJitter,
    Grayscale,
    Normalize,
    Pad,
    RandomAffine,
    RandomCrop,
    RandomErasing,
    RandomGrayscale,
    RandomHorizontalFlip,
    RandomResizedCrop,
    RandomRotation,
    RandomVerticalFlip,
    Resize,
)

__all__ = [
    "CenterCrop", "ColorJitter", "Compose", "ConvertImageDtype", "Grayscale", "Identity", "InterpolationMode",
    "Lambda", "Normalize", "PILToTensor", "Pad", "RandomAffine", "RandomApply", "RandomChoice", "RandomCrop",
    "RandomErasing", "RandomGrayscale", "RandomHorizontalFlip", "RandomOrder", "RandomResizedCrop",
    "RandomRotation", "RandomVerticalFlip", "Resize", "ToDtype", "ToImage", "ToPILImage", "ToPureTensor",
    "ToTensor", "Transform",
]  # fmt: skip

if not TYPE_CHECKING:
    __getattr__, __dir__ = vision_hooks(
        globals(),
        f"""{_UNCOVERED} (Clamp|Sanitize)(BoundingBoxes|KeyPoints) ConvertBoundingBoxFormat CutMix MixUp RGB
        GaussianNoise JPEG Random(ChannelPermutation|IoUCrop|PhotometricDistort|Resize|ShortestSize|ZoomOut)
        ScaleJitter SetClampingMode UniformTemporalSubsample check_type has_all has_any query_(chw|size)""",
    )
