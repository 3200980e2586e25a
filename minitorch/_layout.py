"""The values of `memory_format=` and `layout=`. minitorch has only dense tensors in the usual order."""

from minitorch._unsupported import unsupported

__all__ = ["channels_last", "contiguous_format", "layout", "memory_format", "preserve_format", "strided"]


class _Named:
    def __init__(self, name: str) -> None:
        self._name = name

    def __repr__(self) -> str:
        return f"torch.{self._name}"

    def __reduce__(self) -> str:
        return self._name


class memory_format(_Named):
    """The order in which a tensor's elements lie in memory."""


class layout(_Named):
    """How a tensor's elements are stored."""


contiguous_format = memory_format("contiguous_format")
preserve_format = memory_format("preserve_format")
channels_last = memory_format("channels_last")
strided = layout("strided")


def wants_contiguous(requested: memory_format | None) -> bool:
    if requested not in (None, contiguous_format, preserve_format):
        raise unsupported(f"memory_format={requested}")
    return requested is contiguous_format
