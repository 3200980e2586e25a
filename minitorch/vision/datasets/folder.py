"""Your own images, in one folder for each class: root/cat/1.png, root/dog/1.png."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from minitorch.vision._pillow import Image
from minitorch.vision._uncovered import vision_hooks
from minitorch.vision.datasets.vision import Folder, Step, VisionDataset

__all__ = [
    "IMG_EXTENSIONS", "DatasetFolder", "ImageFolder", "default_loader", "find_classes",
    "has_file_allowed_extension", "is_image_file", "make_dataset", "pil_loader",
]  # fmt: skip

IMG_EXTENSIONS = (".jpg", ".jpeg", ".png", ".ppm", ".bmp", ".pgm", ".tif", ".tiff", ".webp")

Endings = str | tuple[str, ...]
FileTest = Callable[[str], bool]


class DatasetFolder(VisionDataset):
    """It lists the files at once, but `loader` reads one only when its sample is asked for."""

    def __init__(
        self,
        root: Folder,
        loader: Callable[[str], Any],
        extensions: Endings | None = None,
        transform: Step | None = None,
        target_transform: Step | None = None,
        is_valid_file: FileTest | None = None,
        allow_empty: bool = False,
    ) -> None:
        super().__init__(root, transform=transform, target_transform=target_transform)
        self.loader = loader
        self.extensions = extensions
        self.classes, self.class_to_idx = self.find_classes(self.root)
        self.samples = self.make_dataset(self.root, self.class_to_idx, extensions, is_valid_file, allow_empty)
        self.targets = [target for _, target in self.samples]

    def find_classes(self, directory: Folder) -> tuple[list[str], dict[str, int]]:
        return find_classes(directory)

    @staticmethod
    def make_dataset(
        directory: Folder,
        class_to_idx: dict[str, int],
        extensions: Endings | None = None,
        is_valid_file: FileTest | None = None,
        allow_empty: bool = False,
    ) -> list[tuple[str, int]]:
        return make_dataset(directory, class_to_idx, extensions, is_valid_file, allow_empty)

    def __getitem__(self, index: int) -> tuple[Any, Any]:
        path, target = self.samples[index]
        return self._transformed(self.loader(path), target)

    def __len__(self) -> int:
        return len(self.samples)


def pil_loader(path: Folder) -> Image.Image:
    with Image.open(path) as image:
        return image.convert("RGB")


default_loader = pil_loader


class ImageFolder(DatasetFolder):
    """A sample is (RGB image, number of its class). The classes are numbered in sorted order."""

    def __init__(
        self,
        root: Folder,
        transform: Step | None = None,
        target_transform: Step | None = None,
        loader: Callable[[str], Any] = default_loader,
        is_valid_file: FileTest | None = None,
        allow_empty: bool = False,
    ) -> None:
        extensions = None if is_valid_file else IMG_EXTENSIONS
        super().__init__(root, loader, extensions, transform, target_transform, is_valid_file, allow_empty)
        self.imgs = self.samples


def find_classes(directory: Folder) -> tuple[list[str], dict[str, int]]:
    names = sorted(name for name in os.listdir(directory) if os.path.isdir(os.path.join(directory, name)))
    if not names:
        raise FileNotFoundError(f"{directory} has no folders in it. Each class needs one, as in cat/1.png.")
    return names, {name: index for index, name in enumerate(names)}


def make_dataset(
    directory: Folder,
    class_to_idx: dict[str, int] | None = None,
    extensions: Endings | None = None,
    is_valid_file: FileTest | None = None,
    allow_empty: bool = False,
) -> list[tuple[str, int]]:
    """(path, class) for each accepted file, at any depth below its class's folder."""
    if (extensions is None) == (is_valid_file is None):
        raise ValueError("pass exactly one of extensions and is_valid_file")
    accepts = is_valid_file or (lambda path: has_file_allowed_extension(path, extensions or ()))
    directory = os.path.expanduser(directory)
    if class_to_idx is None:
        _, class_to_idx = find_classes(directory)
    if not class_to_idx:
        raise ValueError("class_to_idx names no class to look for")

    samples, empty = [], []
    for name, target in sorted(class_to_idx.items()):
        paths = [path for path in _files_below(os.path.join(directory, name)) if accepts(path)]
        samples += [(path, target) for path in paths]
        if not paths:
            empty.append(name)
    if empty and not allow_empty:
        wanted = f"ends in one of {extensions}" if extensions else "passes is_valid_file"
        raise FileNotFoundError(
            f"each folder in {directory} is a class, but no file in {', '.join(empty)} {wanted}"
        )
    return samples


def _files_below(top: str) -> Iterator[str]:
    """In sorted order, so that a sample has the same index on every machine."""
    for folder, _, files in sorted(os.walk(top, followlinks=True)):
        for file in sorted(files):
            yield os.path.join(folder, file)


def has_file_allowed_extension(filename: str, extensions: Endings) -> bool:
    return filename.lower().endswith(extensions if isinstance(extensions, str) else tuple(extensions))


def is_image_file(filename: str) -> bool:
    return has_file_allowed_extension(filename, IMG_EXTENSIONS)


if not TYPE_CHECKING:
    __getattr__, __dir__ = vision_hooks(globals(), "accimage_loader")
