"""Reading a transform's options, showing them, and drawing numbers from their ranges."""

import math
from collections.abc import Sequence
from numbers import Real
from typing import Any, TypeAlias

from minitorch._dtype import get_default_dtype
from minitorch._random import default_generator
from minitorch.vision.transforms.functional import InterpolationMode

Range: TypeAlias = Sequence[float]  # (lowest, highest)


def listed(transform: object, names: str) -> str:
    """`size=(32, 32), padding=4` for "size padding"."""
    parts = []
    for name in names.split():
        value = getattr(transform, name)
        if isinstance(value, InterpolationMode):
            value = value.value
        parts.append(f"{name}={value}")
    return ", ".join(parts)


def angles(name: str, given: Any, lengths: Sequence[int] = (2,)) -> list[float]:
    """One number stands for that many degrees either way."""
    if isinstance(given, Real):
        if given < 0:
            raise ValueError(f"{name}={given} means that much either way, so it cannot be negative")
        return [float(-given), float(given)]
    check_length(name, given, lengths)
    return [float(angle) for angle in given]


def check_length(name: str, given: object, lengths: Sequence[int] = (2,)) -> None:
    if not isinstance(given, Sequence) or len(given) not in lengths:
        error = ValueError if isinstance(given, Sequence) else TypeError
        raise error(f"{name} takes {' or '.join(map(str, lengths))} numbers, not {given!r}")


def check_probability(p: float) -> None:
    if not 0 <= p <= 1:
        raise ValueError(f"p is a probability, from 0 to 1, not {p}")


# These draw what `torch.rand(1)` and its kin would, without the time that it takes to make a tensor.


def uniform(low: float = 0, high: float = 1) -> float:
    if low > high:
        raise RuntimeError(f"the range ({low}, {high}) runs backwards: the lower end comes first")
    return float(default_generator.uniform((1,), get_default_dtype()._numpy, low, high)[0])


def happens(p: float) -> bool:
    return uniform() < _as_in_a_tensor(p)


def up_to(highest: int) -> int:
    return int(default_generator.integers((1,), 0, highest + 1)[0])


def box_sides(area: int, scale: Range, ratio: Range) -> tuple[int, int]:
    """Two sides that enclose a random part of `area`. A ratio of 2 between them is as likely as 1/2."""
    part = area * uniform(*scale)
    low, high = (math.log(_as_in_a_tensor(end)) for end in ratio)
    aspect = _as_in_a_tensor(math.exp(uniform(low, high)))
    return round(math.sqrt(part * aspect)), round(math.sqrt(part / aspect))


def _as_in_a_tensor(number: float) -> float:
    """torchvision keeps these numbers in tensors. Rounding alike leads to the same choices."""
    return float(get_default_dtype()._numpy.type(number))
