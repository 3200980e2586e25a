"""VGG (Simonyan and Zisserman, 2014): nothing but 3x3 convolutions, and a pooling after each few."""

from collections.abc import Sequence
from typing import Any

from minitorch import nn
from minitorch._tensor import Tensor
from minitorch.vision.models._weights import (
    Choice,
    VGG11_BN_Weights,
    VGG11_Weights,
    VGG13_BN_Weights,
    VGG13_Weights,
    VGG16_BN_Weights,
    VGG16_Weights,
    VGG19_BN_Weights,
    VGG19_Weights,
    WeightsEnum,
    build,
)

__all__ = [
    "VGG", "VGG11_BN_Weights", "VGG11_Weights", "VGG13_BN_Weights", "VGG13_Weights", "VGG16_BN_Weights",
    "VGG16_Weights", "VGG19_BN_Weights", "VGG19_Weights", "vgg11", "vgg11_bn", "vgg13", "vgg13_bn", "vgg16",
    "vgg16_bn", "vgg19", "vgg19_bn",
]  # fmt: skip

# The paper's columns. A number is a convolution's channels, and "M" halves the height and the width.
cfgs: dict[str, list[int | str]] = {
    "A": [64, "M", 128, "M", 256, 256, "M", 512, 512, "M", 512, 512, "M"],
    "B": [64, 64, "M", 128, 128, "M", 256, 256, "M", 512, 512, "M", 512, 512, "M"],
    "D": [64, 64, "M", 128, 128, "M", 256, 256, 256, "M", 512, 512, 512, "M", 512, 512, 512, "M"],
    "E": [
        64,
        64,
        "M",
        128,
        128,
        "M",
        256,
        256,
        256,
        256,
        "M",
        512,
        512,
        512,
        512,
        "M",
        512,
        512,
        512,
        512,
        "M",
    ],
}


def make_layers(cfg: Sequence[int | str], batch_norm: bool = False) -> nn.Sequential:
    layers = nn.Sequential()
    channels = 3  # red, green and blue
    for entry in cfg:
        if entry == "M":
            layers.append(nn.MaxPool2d(2, stride=2))
            continue
        layers.append(nn.Conv2d(channels, int(entry), 3, padding=1))
        channels = int(entry)
        if batch_norm:
            layers.append(nn.BatchNorm2d(channels))
        layers.append(nn.ReLU(inplace=True))
    return layers


class VGG(nn.Module):
    """`features` turns [3, 224, 224] into [512, 7, 7]. Most of the weights are in the layer after that."""

    def __init__(
        self, features: nn.Module, num_classes: int = 1000, init_weights: bool = True, dropout: float = 0.5
    ) -> None:
        super().__init__()
        self.features = features
        self.avgpool = nn.AdaptiveAvgPool2d((7, 7))  # so that other sizes of image fit too
        hidden = 4096
        self.classifier = nn.Sequential(
            nn.Linear(512 * 7 * 7, hidden),
            nn.ReLU(inplace=True),
            nn.Dropout(dropout),
            nn.Linear(hidden, hidden),
            nn.ReLU(inplace=True),
            nn.Dropout(dropout),
            nn.Linear(hidden, num_classes),
        )
        if init_weights:
            self.apply(_initialize)

    def forward(self, x: Tensor) -> Tensor:
        x = self.features(x)  # [512, 7, 7]
        x = self.avgpool(x).flatten(1)
        scores: Tensor = self.classifier(x)
        return scores


def _initialize(layer: nn.Module) -> None:
    if isinstance(layer, nn.Conv2d):
        nn.init.kaiming_normal_(layer.weight, mode="fan_out", nonlinearity="relu")
    elif isinstance(layer, nn.Linear):
        nn.init.normal_(layer.weight, std=0.01)
    elif isinstance(layer, nn.BatchNorm2d) and layer.weight is not None:
        nn.init.ones_(layer.weight)
    else:
        return
    if layer.bias is not None:
        nn.init.zeros_(layer.bias)


def _vgg(
    column: str, batch_norm: bool, family: type[WeightsEnum], weights: Choice, progress: bool, options: Any
) -> VGG:
    if weights or options.get("pretrained"):
        options["init_weights"] = False  # they are about to be replaced
    features = make_layers(cfgs[column], batch_norm)
    return build(VGG, family, weights, progress, {"features": features, **options})


def vgg11(weights: Choice = None, progress: bool = True, **options: Any) -> VGG:
    return _vgg("A", False, VGG11_Weights, weights, progress, options)


def vgg11_bn(weights: Choice = None, progress: bool = True, **options: Any) -> VGG:
    return _vgg("A", True, VGG11_BN_Weights, weights, progress, options)


def vgg13(weights: Choice = None, progress: bool = True, **options: Any) -> VGG:
    return _vgg("B", False, VGG13_Weights, weights, progress, options)


def vgg13_bn(weights: Choice = None, progress: bool = True, **options: Any) -> VGG:
    return _vgg("B", True, VGG13_BN_Weights, weights, progress, options)


def vgg16(weights: Choice = None, progress: bool = True, **options: Any) -> VGG:
    return _vgg("D", False, VGG16_Weights, weights, progress, options)


def vgg16_bn(weights: Choice = None, progress: bool = True, **options: Any) -> VGG:
    return _vgg("D", True, VGG16_BN_Weights, weights, progress, options)


def vgg19(weights: Choice = None, progress: bool = True, **options: Any) -> VGG:
    return _vgg("E", False, VGG19_Weights, weights, progress, options)


def vgg19_bn(weights: Choice = None, progress: bool = True, **options: Any) -> VGG:
    return _vgg("E", True, VGG19_BN_Weights, weights, progress, options)
