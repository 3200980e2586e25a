"""Padding layers: `F.pad` with its options stored. A negative size crops."""

from minitorch._ops.window import Sizes
from minitorch._tensor import Tensor
from minitorch.nn import functional as F
from minitorch.nn.modules.module import Module
from minitorch.nn.modules.utils import _check_dims, _repeated

__all__ = [
    "CircularPad1d",
    "CircularPad2d",
    "CircularPad3d",
    "ConstantPad1d",
    "ConstantPad2d",
    "ConstantPad3d",
    "ReflectionPad1d",
    "ReflectionPad2d",
    "ReflectionPad3d",
    "ReplicationPad1d",
    "ReplicationPad2d",
    "ReplicationPad3d",
    "ZeroPad1d",
    "ZeroPad2d",
    "ZeroPad3d",
]


class _ConstantPadNd(Module):
    """Pad with one value: v v | a b c | v v."""

    padding: tuple[int, ...]

    def __init__(self, value: float) -> None:
        super().__init__()
        self.value = value

    def forward(self, input: Tensor) -> Tensor:
        return F.pad(input, self.padding, "constant", self.value)

    def extra_repr(self) -> str:
        return f"padding={self.padding}, value={self.value}"


class ConstantPad1d(_ConstantPadNd):
    """`padding` is one size, or (left, right)."""

    def __init__(self, padding: Sizes, value: float) -> None:
        super().__init__(value)
        self.padding = _repeated(padding, 2)


class ConstantPad2d(_ConstantPadNd):
    """`padding` is one size, or (left, right, top, bottom)."""

    def __init__(self, padding: Sizes, value: float) -> None:
        super().__init__(value)
        self.padding = _repeated(padding, 4)


class ConstantPad3d(_ConstantPadNd):
    """`padding` is one size, or (left, right, top, bottom, front, back)."""

    def __init__(self, padding: Sizes, value: float) -> None:
        super().__init__(value)
        self.padding = _repeated(padding, 6)


class ZeroPad1d(ConstantPad1d):
    """ConstantPad1d with the value 0."""

    def __init__(self, padding: Sizes) -> None:
        super().__init__(padding, 0.0)

    def extra_repr(self) -> str:
        return str(self.padding)


class ZeroPad2d(ConstantPad2d):
    """ConstantPad2d with the value 0."""

    def __init__(self, padding: Sizes) -> None:
        super().__init__(padding, 0.0)

    def extra_repr(self) -> str:
        return str(self.padding)


class ZeroPad3d(ConstantPad3d):
    """ConstantPad3d with the value 0."""

    def __init__(self, padding: Sizes) -> None:
        super().__init__(padding, 0.0)

    def extra_repr(self) -> str:
        return str(self.padding)


class _ReflectionPadNd(Module):
    """Pad with a mirror image: c b | a b c | b a."""

    padding: tuple[int, ...]

    def forward(self, input: Tensor) -> Tensor:
        return F.pad(input, self.padding, "reflect")

    def extra_repr(self) -> str:
        return str(self.padding)


class ReflectionPad1d(_ReflectionPadNd):
    """`padding` is one size, or (left, right)."""

    def __init__(self, padding: Sizes) -> None:
        super().__init__()
        self.padding = _repeated(padding, 2)


class ReflectionPad2d(_ReflectionPadNd):
    """`padding` is one size, or (left, right, top, bottom)."""

    def __init__(self, padding: Sizes) -> None:
        super().__init__()
        self.padding = _repeated(padding, 4)


class ReflectionPad3d(_ReflectionPadNd):
    """`padding` is one size, or (left, right, top, bottom, front, back)."""

    def __init__(self, padding: Sizes) -> None:
        super().__init__()
        self.padding = _repeated(padding, 6)


class _ReplicationPadNd(Module):
    """Pad with the edge: a a | a b c | c c."""

    padding: tuple[int, ...]

    def forward(self, input: Tensor) -> Tensor:
        return F.pad(input, self.padding, "replicate")

    def extra_repr(self) -> str:
        return str(self.padding)


class ReplicationPad1d(_ReplicationPadNd):
    """`padding` is one size, or (left, right)."""

    def __init__(self, padding: Sizes) -> None:
        super().__init__()
        self.padding = _repeated(padding, 2)


class ReplicationPad2d(_ReplicationPadNd):
    """`padding` is one size, or (left, right, top, bottom)."""

    def __init__(self, padding: Sizes) -> None:
        super().__init__()
        self.padding = _repeated(padding, 4)


class ReplicationPad3d(_ReplicationPadNd):
    """`padding` is one size, or (left, right, top, bottom, front, back)."""

    def __init__(self, padding: Sizes) -> None:
        super().__init__()
        self.padding = _repeated(padding, 6)


class _CircularPadNd(Module):
    """Pad by wrapping round: b c | a b c | a b."""

    padding: tuple[int, ...]

    def forward(self, input: Tensor) -> Tensor:
        _check_dims(self, input, len(self.padding) // 2 + 1, len(self.padding) // 2 + 2)
        return F.pad(input, self.padding, "circular")

    def extra_repr(self) -> str:
        return str(self.padding)


class CircularPad1d(_CircularPadNd):
    """`padding` is one size, or (left, right)."""

    def __init__(self, padding: Sizes) -> None:
        super().__init__()
        self.padding = _repeated(padding, 2)


class CircularPad2d(_CircularPadNd):
    """`padding` is one size, or (left, right, top, bottom)."""

    def __init__(self, padding: Sizes) -> None:
        super().__init__()
        self.padding = _repeated(padding, 4)


class CircularPad3d(_CircularPadNd):
    """`padding` is one size, or (left, right, top, bottom, front, back)."""

    def __init__(self, padding: Sizes) -> None:
        super().__init__()
        self.padding = _repeated(padding, 6)
