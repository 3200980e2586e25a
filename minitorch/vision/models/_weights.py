"""The weights that torchvision trained on ImageNet: where they are, and how their images were prepared."""

from __future__ import annotations

import enum
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, NoReturn, Self, TypeAlias, TypeVar

from minitorch import hub, nn
from minitorch._tensor import Tensor
from minitorch._unsupported import unsupported
from minitorch.vision.transforms import functional as F
from minitorch.vision.transforms.functional._images import Picture

_Model = TypeVar("_Model", bound=nn.Module)
_HOME = "https://download.pytorch.org/models/"


class ImageClassification(nn.Module):
    """What `weights.transforms()` gives: resize, crop the middle, scale to [0, 1], and normalise."""

    def __init__(
        self,
        *,
        crop_size: int = 224,
        resize_size: int = 256,
        mean: tuple[float, ...] = (0.485, 0.456, 0.406),
        std: tuple[float, ...] = (0.229, 0.224, 0.225),
        interpolation: F.InterpolationMode = F.InterpolationMode.BILINEAR,
        antialias: bool | None = True,
    ) -> None:
        super().__init__()
        self.crop_size, self.resize_size = [crop_size], [resize_size]
        self.mean, self.std = list(mean), list(std)
        self.interpolation, self.antialias = interpolation, antialias

    def forward(self, img: Picture) -> Tensor:
        resized = F.resize(img, self.resize_size, self.interpolation, antialias=self.antialias)
        middle = F.center_crop(resized, self.crop_size)
        pixels = middle if isinstance(middle, Tensor) else F.pil_to_tensor(middle)
        return F.normalize(F.convert_image_dtype(pixels), self.mean, self.std)

    def __repr__(self) -> str:
        names = ("crop_size", "resize_size", "mean", "std", "interpolation")
        return "".join([f"{type(self).__name__}(\n", *(f"    {n}={getattr(self, n)}\n" for n in names), ")"])


class _File(NamedTuple):
    name: str  # it ends in the start of the file's SHA-256
    preparation: dict[str, Any] = {}


class WeightsEnum(enum.Enum):
    """The weight files that there are for one model."""

    @classmethod
    def verify(cls, obj: object) -> Self | None:
        if isinstance(obj, str):
            name = obj.removeprefix(f"{cls.__name__}.")
            if name not in cls.__members__:
                raise KeyError(f"{cls.__name__} has {', '.join(cls.__members__)}, but no {name}")
            return cls[name]
        if obj is None or isinstance(obj, cls):
            return obj
        raise TypeError(f"this model takes a member of {cls.__name__}, such as its DEFAULT, not {obj!r}")

    @property
    def url(self) -> str:
        return f"{_HOME}{self.value.name}"

    @property
    def transforms(self) -> Callable[..., ImageClassification]:
        return partial(ImageClassification, **self.value.preparation)

    @property
    def meta(self) -> NoReturn:
        raise unsupported(f"{self}.meta, which holds ImageNet's class names")

    def get_state_dict(self, *args: Any, **kwargs: Any) -> Any:
        return hub.load_state_dict_from_url(self.url, *args, **kwargs)

    def __repr__(self) -> str:
        return str(self)


Choice: TypeAlias = WeightsEnum | str | bool | None


def build(
    make: Callable[..., _Model], family: type[WeightsEnum], weights: Choice, progress: bool, options: Any
) -> _Model:
    """`make(**options)`, with the chosen weights in it. The older `pretrained=True` means the first ones."""
    pretrained = options.pop("pretrained", False)
    if weights is None or isinstance(weights, bool):
        weights = "IMAGENET1K_V1" if weights or pretrained else None
    chosen = family.verify(weights)
    if chosen is None:
        return make(**options)
    if options.get("num_classes", 1000) != 1000:
        raise ValueError(
            f"{chosen} is for 1000 classes, not {options['num_classes']}. "
            "Leave num_classes out, and replace the model's last layer afterwards."
        )
    state = chosen.get_state_dict(progress=progress, check_hash=True)
    model = make(**options)
    model.load_state_dict(state)
    return model


class AlexNet_Weights(WeightsEnum):
    IMAGENET1K_V1 = DEFAULT = _File("alexnet-owt-7be5be79.pth")


class VGG11_Weights(WeightsEnum):
    IMAGENET1K_V1 = DEFAULT = _File("vgg11-8a719046.pth")


class VGG11_BN_Weights(WeightsEnum):
    IMAGENET1K_V1 = DEFAULT = _File("vgg11_bn-6002323d.pth")


class VGG13_Weights(WeightsEnum):
    IMAGENET1K_V1 = DEFAULT = _File("vgg13-19584684.pth")


class VGG13_BN_Weights(WeightsEnum):
    IMAGENET1K_V1 = DEFAULT = _File("vgg13_bn-abd245e5.pth")


class VGG16_Weights(WeightsEnum):
    IMAGENET1K_V1 = DEFAULT = _File("vgg16-397923af.pth")
    IMAGENET1K_FEATURES = _File(
        "vgg16_features-amdegroot-88682ab5.pth", {"mean": (0.48235, 0.45882, 0.40784), "std": (1 / 255,) * 3}
    )


class VGG16_BN_Weights(WeightsEnum):
    IMAGENET1K_V1 = DEFAULT = _File("vgg16_bn-6c64b313.pth")


class VGG19_Weights(WeightsEnum):
    IMAGENET1K_V1 = DEFAULT = _File("vgg19-dcbb9e9d.pth")


class VGG19_BN_Weights(WeightsEnum):
    IMAGENET1K_V1 = DEFAULT = _File("vgg19_bn-c79401a0.pth")


class ResNet18_Weights(WeightsEnum):
    IMAGENET1K_V1 = DEFAULT = _File("resnet18-f37072fd.pth")


class ResNet34_Weights(WeightsEnum):
    IMAGENET1K_V1 = DEFAULT = _File("resnet34-b627a593.pth")


class ResNet50_Weights(WeightsEnum):
    IMAGENET1K_V1 = _File("resnet50-0676ba61.pth")
    IMAGENET1K_V2 = DEFAULT = _File("resnet50-11ad3fa6.pth", {"resize_size": 232})


class ResNet101_Weights(WeightsEnum):
    IMAGENET1K_V1 = _File("resnet101-63fe2227.pth")
    IMAGENET1K_V2 = DEFAULT = _File("resnet101-cd907fc2.pth", {"resize_size": 232})


class ResNet152_Weights(WeightsEnum):
    IMAGENET1K_V1 = _File("resnet152-394f9c45.pth")
    IMAGENET1K_V2 = DEFAULT = _File("resnet152-f82ba261.pth", {"resize_size": 232})
