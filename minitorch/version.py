"""The release of PyTorch that minitorch follows. Programs compare it to decide which features to use."""

import itertools
from typing import TYPE_CHECKING

from minitorch._unsupported import namespace_hooks

__all__ = ["__version__", "cuda", "hip"]


class _Version(str):
    """A string that is ordered by its numbers, so that it comes after "2.9" and after (2, 9)."""

    def __lt__(self, other: object) -> bool:
        return _release(self) < _release(other)

    def __le__(self, other: object) -> bool:
        return _release(self) <= _release(other)

    def __gt__(self, other: object) -> bool:
        return _release(self) > _release(other)

    def __ge__(self, other: object) -> bool:
        return _release(self) >= _release(other)


def _release(version: object) -> tuple[int, ...]:
    """(2, 1, 0) for "2.1", "2.1.0+cpu", "2.1.0rc1" or (2, 1)."""
    parts = version if isinstance(version, tuple | list) else str(version).split(".")
    digits = ["".join(itertools.takewhile(str.isdecimal, str(part))) for part in [*parts, 0, 0][:3]]
    if not digits[0]:
        raise TypeError(f"{version!r} is not a version number")
    return tuple(int(number or 0) for number in digits)


__version__ = _Version("2.13.0+minitorch")
cuda: str | None = None
hip: str | None = None


if not TYPE_CHECKING:
    __getattr__, __dir__ = namespace_hooks(globals())
