"""Noise with labels, to try a script without any files."""

import operator
from collections.abc import Sequence
from typing import Any

import minitorch
from minitorch.vision.datasets.vision import Step, VisionDataset
from minitorch.vision.transforms.functional import to_pil_image

__all__ = ["FakeData"]


class FakeData(VisionDataset):
    """Each sample is drawn with its index as the seed, so it is the same every time."""

    def __init__(
        self,
        size: int = 1000,
        image_size: Sequence[int] = (3, 224, 224),
        num_classes: int = 10,
        transform: Step | None = None,
        target_transform: Step | None = None,
        random_offset: int = 0,
    ) -> None:
        super().__init__(transform=transform, target_transform=target_transform)
        self.size = size
        self.image_size = image_size
        self.num_classes = num_classes
        self.random_offset = random_offset

    def __getitem__(self, index: int) -> tuple[Any, Any]:
        if index >= len(self):
            raise IndexError(f"there is no sample {index} in a {type(self).__name__} of {len(self)}")
        stream = minitorch.Generator().manual_seed(operator.index(index) + self.random_offset)
        noise = minitorch.randn(*self.image_size, generator=stream)
        label = minitorch.randint(0, self.num_classes, (), generator=stream)
        image, target = self._transformed(to_pil_image(noise), label)
        return image, target.item()

    def __len__(self) -> int:
        return self.size
