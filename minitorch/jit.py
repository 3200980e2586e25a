"""TorchScript is not covered. Model code often asks whether it is being compiled, and is told no."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NoReturn, TypeVar

from minitorch._unsupported import namespace_hooks, unsupported

__all__ = [
    "annotate",
    "export",
    "ignore",
    "is_scripting",
    "is_tracing",
    "load",
    "save",
    "script",
    "trace",
    "unused",
]

_Value = TypeVar("_Value")
_Function = TypeVar("_Function", bound=Callable[..., object])


def is_scripting() -> bool:
    return False


def is_tracing() -> bool:
    return False


def annotate(the_type: object, the_value: _Value) -> _Value:
    """A hint for the compiler. In ordinary Python it returns the value, in PyTorch too."""
    return the_value


def unused(fn: _Function) -> _Function:
    """A mark for the compiler. In ordinary Python the function runs as written, in PyTorch too."""
    return fn


export = unused


def ignore(drop: object = False) -> object:
    """The same, written as `@ignore` or as `@ignore()`."""
    return drop if callable(drop) else unused


def script(*args: object, **kwargs: object) -> NoReturn:
    raise unsupported("TorchScript (jit.script)")


def trace(*args: object, **kwargs: object) -> NoReturn:
    raise unsupported("TorchScript (jit.trace)")


def save(*args: object, **kwargs: object) -> NoReturn:
    raise unsupported("TorchScript (jit.save)")


def load(*args: object, **kwargs: object) -> NoReturn:
    raise unsupported("TorchScript (jit.load)")


if not TYPE_CHECKING:
    __getattr__, __dir__ = namespace_hooks(globals())
