"""Transforms that hold others. A transform is anything that can be called with an image."""

import random
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

from minitorch.nn import Module
from minitorch.vision.transforms._options import happens

Step: TypeAlias = Callable[..., Any]


class Compose:
    """Each transform in turn. This is no Module: it has nothing to register, and a list will do."""

    def __init__(self, transforms: Sequence[Step]) -> None:
        self.transforms = transforms

    def __call__(self, img: Any) -> Any:
        for transform in self.transforms:
            img = transform(img)
        return img

    def __repr__(self) -> str:
        return _one_per_line(self, self.transforms)


class Lambda:
    """A function of your own, as a transform."""

    def __init__(self, lambd: Step) -> None:
        if not callable(lambd):
            raise TypeError(f"Lambda takes a function, not a {type(lambd).__name__}")
        self.lambd = lambd

    def __call__(self, img: Any) -> Any:
        return self.lambd(img)

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


class RandomApply(Module):
    """With probability `p` all the transforms, and otherwise none."""

    def __init__(self, transforms: Iterable[Step], p: float = 0.5) -> None:
        super().__init__()
        self.transforms = transforms
        self.p = p

    def forward(self, img: Any) -> Any:
        if happens(self.p):
            for transform in self.transforms:
                img = transform(img)
        return img

    def __repr__(self) -> str:
        return _one_per_line(self, [f"p={self.p}", *self.transforms])


class RandomChoice:
    """One of the transforms. Python's `random` picks it, so `torch.manual_seed` has no say."""

    def __init__(self, transforms: Sequence[Step], p: Sequence[float] | None = None) -> None:
        check_steps(transforms)
        if not isinstance(p, Sequence | None):
            raise TypeError(f"p is a list with one weight for each transform, not {p!r}")
        self.transforms = transforms
        self.p = p

    def __call__(self, *args: Any) -> Any:
        (chosen,) = random.choices(self.transforms, self.p)
        return chosen(*args)

    def __repr__(self) -> str:
        return f"{_one_per_line(self, self.transforms)}(p={self.p})"


class RandomOrder:
    """All the transforms, shuffled by Python's `random`."""

    def __init__(self, transforms: Sequence[Step]) -> None:
        check_steps(transforms)
        self.transforms = transforms

    def __call__(self, img: Any) -> Any:
        shuffled = list(self.transforms)
        random.shuffle(shuffled)
        return Compose(shuffled)(img)

    def __repr__(self) -> str:
        return _one_per_line(self, self.transforms)


def check_steps(transforms: object) -> None:
    if not isinstance(transforms, Sequence):
        raise TypeError(f"expected a list of transforms, not a {type(transforms).__name__}")


def _one_per_line(container: object, items: Iterable[object]) -> str:
    return "".join([f"{type(container).__name__}(\n", *(f"    {item}\n" for item in items), ")"])
