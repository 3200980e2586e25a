"""ONNX is not covered. Scripts offer the export as an option, so only a call is refused."""

from typing import TYPE_CHECKING, NoReturn

from minitorch._unsupported import namespace_hooks, unsupported

__all__ = ["export", "is_in_onnx_export"]


def is_in_onnx_export() -> bool:
    return False


def export(*args: object, **kwargs: object) -> NoReturn:
    raise unsupported("onnx.export")


if not TYPE_CHECKING:
    __getattr__, __dir__ = namespace_hooks(globals())
