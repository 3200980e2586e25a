"""MNIST and FashionMNIST: 60,000 + 10,000 grey images of 28 by 28 pixels, in ten classes."""

import math
import os
from typing import TYPE_CHECKING, Any

import numpy as np

import minitorch
from minitorch._tensor import Tensor
from minitorch.vision._pillow import Image
from minitorch.vision._uncovered import vision_hooks
from minitorch.vision.datasets.utils import fetch_and_unpack, not_found
from minitorch.vision.datasets.vision import Folder, Step, VisionDataset

__all__ = ["MNIST", "FashionMNIST", "read_image_file", "read_label_file"]


class MNIST(VisionDataset):
    """Handwritten digits. All are held in `data` and `targets`; a sample is (PIL image, int)."""

    mirrors = ["https://ossci-datasets.s3.amazonaws.com/mnist/", "http://yann.lecun.com/exdb/mnist/"]
    resources = [
        ("train-images-idx3-ubyte.gz", "f68b3c2dcbeaaa9fbdd348bbdeb94873"),
        ("train-labels-idx1-ubyte.gz", "d53e105ee54ea40749a09fcbcd1e9432"),
        ("t10k-images-idx3-ubyte.gz", "9fb629c4189551a2d022fa330f9573f3"),
        ("t10k-labels-idx1-ubyte.gz", "ec29112dd5afa0611ce80d1b7f02629c"),
    ]
    classes = [
        "0 - zero", "1 - one", "2 - two", "3 - three", "4 - four", "5 - five", "6 - six", "7 - seven",
        "8 - eight", "9 - nine",
    ]  # fmt: skip
    training_file, test_file = "training.pt", "test.pt"  # what torchvision once made of the raw files

    def __init__(
        self,
        root: Folder,
        train: bool = True,
        transform: Step | None = None,
        target_transform: Step | None = None,
        download: bool = False,
    ) -> None:
        super().__init__(root, transform=transform, target_transform=target_transform)
        self.train = train

        old_train = os.path.join(self.processed_folder, self.training_file)
        old_test = os.path.join(self.processed_folder, self.test_file)
        if os.path.isfile(old_train) and os.path.isfile(old_test):
            self.data, self.targets = minitorch.load(old_train if train else old_test, weights_only=True)
            return

        if download:
            self.download()
        if missing := self._missing():
            raise not_found(self, self.raw_folder, [name.removesuffix(".gz") for name, _ in missing])
        start = os.path.join(self.raw_folder, "train" if train else "t10k")
        self.data = read_image_file(f"{start}-images-idx3-ubyte")
        self.targets = read_label_file(f"{start}-labels-idx1-ubyte")

    def __getitem__(self, index: int) -> tuple[Any, Any]:
        pixels, label = self.data[index].numpy(), int(self.targets[index])
        if pixels.dtype != np.uint8:  # torchvision would read them as bytes all the same, and give noise
            raise TypeError(
                f"{type(self).__name__}.data must hold bytes, but was changed to {pixels.dtype}. "
                "Leave it as it is, and scale each sample with transform=ToTensor()."
            )
        return self._transformed(Image.fromarray(pixels), label)

    def __len__(self) -> int:
        return len(self.data)

    def download(self) -> None:
        fetch_and_unpack(self._missing(), self.mirrors, self.raw_folder)

    def _missing(self) -> list[tuple[str, str]]:
        """The resources whose unpacked file is not there."""
        missing = []
        for archive, md5 in self.resources:
            unpacked = os.path.join(self.raw_folder, archive.removesuffix(".gz"))
            if not os.path.isfile(unpacked):
                missing.append((archive, md5))
        return missing

    @property
    def raw_folder(self) -> str:
        return os.path.join(self.root, type(self).__name__, "raw")

    @property
    def processed_folder(self) -> str:
        return os.path.join(self.root, type(self).__name__, "processed")

    @property
    def class_to_idx(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.classes)}

    # Older names, which many tutorials use.
    train_data = test_data = property(lambda self: self.data)
    train_labels = test_labels = property(lambda self: self.targets)

    def extra_repr(self) -> str:
        return f"Split: {'Train' if self.train else 'Test'}"


class FashionMNIST(MNIST):
    """Zalando's pictures of clothes, in MNIST's format."""

    mirrors = ["http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/"]
    resources = [
        ("train-images-idx3-ubyte.gz", "8d4fb7e6c68d591d4c3dfef9ec88bf0d"),
        ("train-labels-idx1-ubyte.gz", "25c81989df183df01b3e8a0aad5dffbe"),
        ("t10k-images-idx3-ubyte.gz", "bef4ecab320f06d8554ea6380940ec79"),
        ("t10k-labels-idx1-ubyte.gz", "bb300cfdad3c16e7a12a480ee83cd310"),
    ]
    classes = [
        "T-shirt/top", "Trouser", "Pullover", "Dress", "Coat", "Sandal", "Shirt", "Sneaker", "Bag",
        "Ankle boot",
    ]  # fmt: skip


def read_image_file(path: str) -> Tensor:
    return _read_idx(path, dims=3)


def read_label_file(path: str) -> Tensor:
    return _read_idx(path, dims=1).long()


def _read_idx(path: str, dims: int) -> Tensor:
    """The IDX format: 0, 0, 8 for "bytes", the number of dimensions, their lengths, and the bytes."""
    with open(path, "rb") as file:
        magic = file.read(4)
        shape = [int.from_bytes(file.read(4), "big") for _ in range(dims)]
        values = np.fromfile(file, np.uint8)
    if magic != bytes([0, 0, 8, dims]) or values.size != math.prod(shape):
        raise RuntimeError(f"{path} is cut short, or no IDX file. Delete it, and pass download=True.")
    return minitorch.from_numpy(values.reshape(shape))


if not TYPE_CHECKING:
    __getattr__, __dir__ = vision_hooks(globals(), "EMNIST KMNIST QMNIST read_sn3_pascalvincent_tensor")
