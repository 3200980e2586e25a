"""What the datasets share: a folder, two transforms, and a way to print."""

import os
from collections.abc import Callable
from typing import Any, TypeAlias

from minitorch.utils.data import Dataset

Folder: TypeAlias = str | os.PathLike[str]
Step: TypeAlias = Callable[..., Any]


class VisionDataset(Dataset[Any]):
    """`transform` is for the image and `target_transform` for the label. `transforms` takes both at once."""

    def __init__(
        self,
        root: Folder | None = None,
        transforms: Step | None = None,
        transform: Step | None = None,
        target_transform: Step | None = None,
    ) -> None:
        is_separate = transform is not None or target_transform is not None
        if is_separate and transforms is not None:
            raise ValueError("pass either transforms, or transform and target_transform, but not both kinds")
        self.root: Any = os.path.expanduser(root) if isinstance(root, str) else root
        self.transform = transform
        self.target_transform = target_transform
        self.transforms = StandardTransform(transform, target_transform) if is_separate else transforms

    def __len__(self) -> int:
        raise NotImplementedError(f"{type(self).__name__} needs a __len__ method")

    def _transformed(self, image: Any, target: Any) -> tuple[Any, Any]:
        """It runs each time that a sample is fetched, so augmentation differs from epoch to epoch."""
        if self.transform is not None:
            image = self.transform(image)
        if self.target_transform is not None:
            target = self.target_transform(target)
        return image, target

    def extra_repr(self) -> str:
        return ""

    def __repr__(self) -> str:
        facts = [f"Number of datapoints: {len(self)}"]
        if self.root is not None:
            facts.append(f"Root location: {self.root}")
        facts += self.extra_repr().splitlines()
        if self.transforms is not None:
            facts.append(repr(self.transforms))
        return "\n    ".join([f"Dataset {type(self).__name__}", *facts])


class StandardTransform:
    """The two separate transforms, as one that takes an image and its label."""

    def __init__(self, transform: Step | None = None, target_transform: Step | None = None) -> None:
        self.transform = transform
        self.target_transform = target_transform

    def __call__(self, input: Any, target: Any) -> tuple[Any, Any]:
        return (
            input if self.transform is None else self.transform(input),
            target if self.target_transform is None else self.target_transform(target),
        )

    def __repr__(self) -> str:
        lines = [type(self).__name__]
        for title, step in (("Transform: ", self.transform), ("Target transform: ", self.target_transform)):
            if step is not None:
                lines.append(title + repr(step).replace("\n", "\n" + " " * len(title)))
        return "\n".join(lines)
