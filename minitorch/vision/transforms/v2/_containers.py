"""Transforms that hold others. Unlike the older ones, all draw from the stream that `manual_seed` sets."""

from collections.abc import Sequence
from typing import Any

import minitorch
from minitorch.nn import ModuleList
from minitorch.vision.transforms._containers import Step, check_steps
from minitorch.vision.transforms._options import check_probability, happens
from minitorch.vision.transforms.v2._transform import Transform, in_turn


class _Container(Transform):
    def __init__(self, transforms: Sequence[Step]) -> None:
        super().__init__()
        if not isinstance(transforms, ModuleList):
            check_steps(transforms)
        if not transforms:
            raise ValueError(f"{type(self).__name__} needs at least one transform")
        self.transforms = transforms


class Compose(_Container):
    """Each transform in turn."""

    def forward(self, *inputs: Any) -> Any:
        return in_turn(list(self.transforms), inputs)

    def extra_repr(self) -> str:
        return "\n".join(f"    {transform}" for transform in self.transforms)


class RandomApply(_Container):
    """With probability `p` all the transforms, and otherwise none."""

    def __init__(self, transforms: Sequence[Step], p: float = 0.5) -> None:
        super().__init__(transforms)
        check_probability(p)
        self.p = p

    def forward(self, *inputs: Any) -> Any:
        return in_turn(list(self.transforms) if happens(self.p) else [], inputs)

    def extra_repr(self) -> str:
        return "\n".join(f"    {transform}" for transform in self.transforms)


class RandomChoice(_Container):
    """One of the transforms, picked with the weights `p`."""

    def __init__(self, transforms: Sequence[Step], p: Sequence[float] | None = None) -> None:
        super().__init__(transforms)
        weights = [1.0] * len(transforms) if p is None else p
        if len(weights) != len(transforms):
            raise ValueError(f"p has {len(weights)} weights for {len(transforms)} transforms")
        self.p = [weight / sum(weights) for weight in weights]

    def forward(self, *inputs: Any) -> Any:
        return self.transforms[int(minitorch.multinomial(minitorch.tensor(self.p), 1))](*inputs)


class RandomOrder(_Container):
    """All the transforms, shuffled."""

    def forward(self, *inputs: Any) -> Any:
        order = minitorch.randperm(len(self.transforms))
        return in_turn([self.transforms[index] for index in order.tolist()], inputs)
