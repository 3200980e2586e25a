"""AlexNet (Krizhevsky, Sutskever and Hinton, 2012), in the one-GPU form of 2014."""

from typing import Any

from minitorch import nn
from minitorch._tensor import Tensor
from minitorch.vision.models._weights import AlexNet_Weights, Choice, build

__all__ = ["AlexNet", "AlexNet_Weights", "alexnet"]


class AlexNet(nn.Module):
    """Five convolutions find features, and three dense layers classify. The shapes are for 224x224 images."""

    def __init__(self, num_classes: int = 1000, dropout: float = 0.5) -> None:
        super().__init__()
        self.features = nn.Sequential(
            nn.Conv2d(3, 64, 11, stride=4, padding=2),  # [64, 55, 55]
            nn.ReLU(inplace=True),
            nn.MaxPool2d(3, stride=2),  # [64, 27, 27]
            nn.Conv2d(64, 192, 5, padding=2),
            nn.ReLU(inplace=True),
            nn.MaxPool2d(3, stride=2),  # [192, 13, 13]
            nn.Conv2d(192, 384, 3, padding=1),
            nn.ReLU(inplace=True),
            nn.Conv2d(384, 256, 3, padding=1),
            nn.ReLU(inplace=True),
            nn.Conv2d(256, 256, 3, padding=1),
            nn.ReLU(inplace=True),
            nn.MaxPool2d(3, stride=2),  # [256, 6, 6]
        )
        self.avgpool = nn.AdaptiveAvgPool2d((6, 6))  # so that other sizes of image fit too
        features, hidden = 256 * 6 * 6, 4096
        self.classifier = nn.Sequential(
            nn.Dropout(dropout),
            nn.Linear(features, hidden),
            nn.ReLU(inplace=True),
            nn.Dropout(dropout),
            nn.Linear(hidden, hidden),
            nn.ReLU(inplace=True),
            nn.Linear(hidden, num_classes),
        )

    def forward(self, x: Tensor) -> Tensor:
        x = self.features(x)  # [256, 6, 6]
        x = self.avgpool(x).flatten(1)
        scores: Tensor = self.classifier(x)
        return scores


def alexnet(weights: Choice = None, progress: bool = True, **options: Any) -> AlexNet:
    return build(AlexNet, AlexNet_Weights, weights, progress, options)
