"""CIFAR-10 and CIFAR-100: 50,000 + 10,000 colour images of 32 by 32 pixels."""

import os
from typing import Any

import numpy as np

from minitorch.vision._pillow import Image
from minitorch.vision.datasets._pickles import read_plain_pickle
from minitorch.vision.datasets.utils import check_integrity, fetch_and_unpack, not_found
from minitorch.vision.datasets.vision import Folder, Step, VisionDataset

__all__ = ["CIFAR10", "CIFAR100"]


class CIFAR10(VisionDataset):
    """`data` is an array [N, 32, 32, 3] and `targets` a list; a sample is (PIL image, int)."""

    url = "https://www.cs.toronto.edu/~kriz/cifar-10-python.tar.gz"
    filename, tgz_md5 = "cifar-10-python.tar.gz", "c58f30108f718f92721af3b95e74349a"
    base_folder = "cifar-10-batches-py"
    train_list = [
        ["data_batch_1", "c99cafc152244af753f735de768cd75f"],
        ["data_batch_2", "d4bba439e000b95fd0a9bffe97cbabec"],
        ["data_batch_3", "54ebc095f3ab1f0389bbae665268c751"],
        ["data_batch_4", "634d18415352ddfa80567beed471001a"],
        ["data_batch_5", "482c414d41f54cd18b22e5b47cb7c3cb"],
    ]
    test_list = [["test_batch", "40351d587109b95175f43aff81a1287e"]]
    meta = {"filename": "batches.meta", "key": "label_names", "md5": "5ff9c542aee3614f3951f8cda6e48888"}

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
        folder = os.path.join(self.root, self.base_folder)
        if download:
            self.download()
        if missing := self._missing():
            raise not_found(self, folder, missing)

        names = [name for name, _ in (self.train_list if train else self.test_list)]
        batches = [read_plain_pickle(os.path.join(folder, name)) for name in names]
        rows = np.concatenate([batch["data"] for batch in batches])  # each is all red, all green, all blue
        self.data = rows.reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1)
        key = "labels" if "labels" in batches[0] else "fine_labels"
        self.targets = [label for batch in batches for label in batch[key]]
        self.classes = read_plain_pickle(os.path.join(folder, self.meta["filename"]))[self.meta["key"]]
        self.class_to_idx = {name: index for index, name in enumerate(self.classes)}

    def __getitem__(self, index: int) -> tuple[Any, Any]:
        return self._transformed(Image.fromarray(self.data[index]), self.targets[index])

    def __len__(self) -> int:
        return len(self.data)

    def download(self) -> None:
        if self._missing():
            fetch_and_unpack([(self.filename, self.tgz_md5)], [self.url], self.root)

    def _missing(self) -> list[str]:
        files = [*self.train_list, *self.test_list, [self.meta["filename"], self.meta["md5"]]]
        folder = os.path.join(self.root, self.base_folder)
        return [name for name, md5 in files if not check_integrity(os.path.join(folder, name), md5)]

    def extra_repr(self) -> str:
        return f"Split: {'Train' if self.train else 'Test'}"


class CIFAR100(CIFAR10):
    """The same format, with a hundred classes."""

    url = "https://www.cs.toronto.edu/~kriz/cifar-100-python.tar.gz"
    filename, tgz_md5 = "cifar-100-python.tar.gz", "eb9058c3a382ffc7106e4002c42a8d85"
    base_folder = "cifar-100-python"
    train_list = [["train", "16019d7e3df5f24257cddd939b257f8d"]]
    test_list = [["test", "f0ef6b0ae62326f3e7ffdfab6717acfc"]]
    meta = {"filename": "meta", "key": "fine_label_names", "md5": "7973b15100ade9c7d40fb424638fde48"}
