"""ResNet (He, Zhang, Ren and Sun, 2015): each block adds a correction to its input.

The sum gives the gradient a straight way back to the first layers, so that very deep networks can learn.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from minitorch import nn
from minitorch._tensor import Tensor
from minitorch.vision._uncovered import vision_hooks
from minitorch.vision.models._weights import (
    Choice,
    ResNet18_Weights,
    ResNet34_Weights,
    ResNet50_Weights,
    ResNet101_Weights,
    ResNet152_Weights,
    build,
)

__all__ = [
    "ResNet", "ResNet18_Weights", "ResNet34_Weights", "ResNet50_Weights", "ResNet101_Weights",
    "ResNet152_Weights", "resnet18", "resnet34", "resnet50", "resnet101", "resnet152",
]  # fmt: skip

MakeNorm = Callable[[int], nn.Module]


def conv3x3(
    in_planes: int, out_planes: int, stride: int = 1, groups: int = 1, dilation: int = 1
) -> nn.Conv2d:
    """It has no bias: the normalisation that follows would subtract it again."""
    return nn.Conv2d(
        in_planes, out_planes, 3, stride, padding=dilation, dilation=dilation, groups=groups, bias=False
    )


def conv1x1(in_planes: int, out_planes: int, stride: int = 1) -> nn.Conv2d:
    return nn.Conv2d(in_planes, out_planes, 1, stride, bias=False)


class BasicBlock(nn.Module):
    """relu(x + two convolutions of x). Where they change the shape, `downsample` makes x match."""

    expansion = 1  # the output has this many times `planes` channels

    def __init__(
        self,
        inplanes: int,
        planes: int,
        stride: int = 1,
        downsample: nn.Module | None = None,
        groups: int = 1,
        base_width: int = 64,
        dilation: int = 1,
        norm_layer: MakeNorm | None = None,
    ) -> None:
        super().__init__()
        if (groups, base_width) != (1, 64):
            raise ValueError("groups and base_width are for Bottleneck: a BasicBlock has 1 and 64")
        if dilation > 1:
            raise NotImplementedError("dilation is for Bottleneck: a BasicBlock has none")
        norm = norm_layer or nn.BatchNorm2d
        self.conv1 = conv3x3(inplanes, planes, stride)
        self.bn1 = norm(planes)
        self.relu = nn.ReLU(inplace=True)  # it has no state, so one serves twice
        self.conv2 = conv3x3(planes, planes)
        self.bn2 = norm(planes)
        self.downsample = downsample
        self.stride = stride

    def forward(self, x: Tensor) -> Tensor:
        out = self.relu(self.bn1(self.conv1(x)))
        out = self.bn2(self.conv2(out))
        shortcut = x if self.downsample is None else self.downsample(x)
        out += shortcut
        result: Tensor = self.relu(out)
        return result


class Bottleneck(nn.Module):
    """The deeper networks' block: squeeze the channels, do the costly 3x3 on those few, and widen again."""

    expansion = 4

    def __init__(
        self,
        inplanes: int,
        planes: int,
        stride: int = 1,
        downsample: nn.Module | None = None,
        groups: int = 1,
        base_width: int = 64,
        dilation: int = 1,
        norm_layer: MakeNorm | None = None,
    ) -> None:
        super().__init__()
        norm = norm_layer or nn.BatchNorm2d
        narrow = planes * base_width // 64 * groups  # just `planes`, in the models of this file
        wide = planes * self.expansion
        self.conv1 = conv1x1(inplanes, narrow)
        self.bn1 = norm(narrow)
        self.conv2 = conv3x3(narrow, narrow, stride, groups, dilation)
        self.bn2 = norm(narrow)
        self.conv3 = conv1x1(narrow, wide)
        self.bn3 = norm(wide)
        self.relu = nn.ReLU(inplace=True)
        self.downsample = downsample
        self.stride = stride

    def forward(self, x: Tensor) -> Tensor:
        out = self.relu(self.bn1(self.conv1(x)))
        out = self.relu(self.bn2(self.conv2(out)))
        out = self.bn3(self.conv3(out))
        shortcut = x if self.downsample is None else self.downsample(x)
        out += shortcut
        result: Tensor = self.relu(out)
        return result


Block = type[BasicBlock] | type[Bottleneck]


class ResNet(nn.Module):
    """A stem, four stages of `layers[i]` blocks each, and a classifier. The shapes are resnet18's."""

    def __init__(
        self,
        block: Block,
        layers: Sequence[int],
        num_classes: int = 1000,
        zero_init_residual: bool = False,
        groups: int = 1,
        width_per_group: int = 64,
        replace_stride_with_dilation: Sequence[bool] | None = None,
        norm_layer: MakeNorm | None = None,
    ) -> None:
        super().__init__()
        dilate = replace_stride_with_dilation or (False, False, False)
        if len(dilate) != 3:
            raise ValueError(f"replace_stride_with_dilation has a flag for each of 3 stages, unlike {dilate}")
        self._norm_layer = norm_layer or nn.BatchNorm2d
        self.inplanes, self.dilation = 64, 1  # of the next block: `_make_layer` keeps them up to date
        self.groups, self.base_width = groups, width_per_group

        self.conv1 = nn.Conv2d(3, 64, 7, stride=2, padding=3, bias=False)
        self.bn1 = self._norm_layer(64)
        self.relu = nn.ReLU(inplace=True)
        self.maxpool = nn.MaxPool2d(3, stride=2, padding=1)
        self.layer1 = self._make_layer(block, 64, layers[0])
        self.layer2 = self._make_layer(block, 128, layers[1], 2, dilate[0])
        self.layer3 = self._make_layer(block, 256, layers[2], 2, dilate[1])
        self.layer4 = self._make_layer(block, 512, layers[3], 2, dilate[2])
        self.avgpool = nn.AdaptiveAvgPool2d((1, 1))
        self.fc = nn.Linear(512 * block.expansion, num_classes)

        for module in self.modules():
            if isinstance(module, nn.Conv2d):
                nn.init.kaiming_normal_(module.weight, mode="fan_out", nonlinearity="relu")
            elif zero_init_residual and isinstance(module, BasicBlock | Bottleneck):
                last_norm = module.bn3 if isinstance(module, Bottleneck) else module.bn2
                if last_norm.weight is not None:
                    nn.init.zeros_(last_norm.weight)  # so that the block starts by adding nothing

    def _make_layer(
        self, block: Block, planes: int, blocks: int, stride: int = 1, dilate: bool = False
    ) -> nn.Sequential:
        """One stage. Only its first block changes the shape, so only that can need a `downsample`."""
        channels = planes * block.expansion
        first_dilation = self.dilation
        if dilate:  # keep the resolution, and spread the kernels out instead
            self.dilation *= stride
            stride = 1

        downsample = None
        if stride != 1 or self.inplanes != channels:
            downsample = nn.Sequential(conv1x1(self.inplanes, channels, stride), self._norm_layer(channels))

        groups, width, norm = self.groups, self.base_width, self._norm_layer
        stage = [block(self.inplanes, planes, stride, downsample, groups, width, first_dilation, norm)]
        for _ in range(blocks - 1):
            stage.append(block(channels, planes, 1, None, groups, width, self.dilation, norm))
        self.inplanes = channels
        return nn.Sequential(*stage)

    def forward(self, x: Tensor) -> Tensor:
        return self._forward_impl(x)  # subclasses written for torchvision override or call this

    def _forward_impl(self, x: Tensor) -> Tensor:
        x = self.maxpool(self.relu(self.bn1(self.conv1(x))))  # [3, 224, 224] -> [64, 56, 56]
        x = self.layer1(x)  # [64, 56, 56]
        x = self.layer2(x)  # [128, 28, 28]
        x = self.layer3(x)  # [256, 14, 14]
        x = self.layer4(x)  # [512, 7, 7]
        x = self.avgpool(x).flatten(1)  # [512]
        scores: Tensor = self.fc(x)
        return scores


def resnet18(weights: Choice = None, progress: bool = True, **options: Any) -> ResNet:
    return build(partial(ResNet, BasicBlock, [2, 2, 2, 2]), ResNet18_Weights, weights, progress, options)


def resnet34(weights: Choice = None, progress: bool = True, **options: Any) -> ResNet:
    return build(partial(ResNet, BasicBlock, [3, 4, 6, 3]), ResNet34_Weights, weights, progress, options)


def resnet50(weights: Choice = None, progress: bool = True, **options: Any) -> ResNet:
    return build(partial(ResNet, Bottleneck, [3, 4, 6, 3]), ResNet50_Weights, weights, progress, options)


def resnet101(weights: Choice = None, progress: bool = True, **options: Any) -> ResNet:
    return build(partial(ResNet, Bottleneck, [3, 4, 23, 3]), ResNet101_Weights, weights, progress, options)


def resnet152(weights: Choice = None, progress: bool = True, **options: Any) -> ResNet:
    return build(partial(ResNet, Bottleneck, [3, 8, 36, 3]), ResNet152_Weights, weights, progress, options)


if not TYPE_CHECKING:
    __getattr__, __dir__ = vision_hooks(globals(), r"(?i:resnext|wide_resnet)\w*")
