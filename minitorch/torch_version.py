"""The class of `__version__`. A checkpoint that holds the version names this file, as PyTorch's do."""

import itertools

__all__ = ["TorchVersion"]


class TorchVersion(str):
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
