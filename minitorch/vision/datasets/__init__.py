"""Datasets of (image, label). They use torchvision's folders and files, so each finds the other's data."""

from typing import TYPE_CHECKING

from minitorch.vision._uncovered import vision_hooks
from minitorch.vision.datasets.cifar import CIFAR10, CIFAR100
from minitorch.vision.datasets.fakedata import FakeData
from minitorch.vision.datasets.folder import DatasetFolder, ImageFolder
from minitorch.vision.datasets.mnist import MNIST, FashionMNIST
from minitorch.vision.datasets.vision import VisionDataset

__all__ = [
    "CIFAR10", "CIFAR100", "MNIST", "DatasetFolder", "FakeData", "FashionMNIST", "ImageFolder",
    "VisionDataset",
]  # fmt: skip

if not TYPE_CHECKING:
    __getattr__, __dir__ = vision_hooks(
        globals(),
        r"""(E|K|Q|Moving)MNIST Caltech(101|256) CelebA Cityscapes CLEVRClassification
        Country211 DTD EuroSAT FER2013 FGVCAircraft Flickr(8|30)k Flowers102 Flying(Chairs|Things3D) Food101
        GTSRB HD1K HMDB51 ImageNet Imagenette INaturalist Kinetics Kitti(Flow)? LFW(Pairs|People) LSUN(Class)?
        Omniglot OxfordIIITPet PCAM PhotoTour Places365 RenderedSST2 SBDataset SBU SEMEION Sintel StanfordCars
        STL10 SUN397 SVHN UCF101 USPS VOC(Detection|Segmentation) WIDERFace [A-Z]\w*Stereo(2k)?
        wrap_dataset_for_transforms_v2 caltech celeba cityscapes coco imagenet lsun omniglot stl10 svhn usps
        voc Coco(Captions|Detection)""",
    )
