"""Classes that are no nn.Module, and that the program asks to have followed as one."""

import weakref
from types import CodeType
from typing import TypeVar

from tracer.capture.inspection import class_dict, is_subclass, mro, wraps_code
from tracer.errors import TracerError

Class = TypeVar("Class", bound=type)

# Empty in nearly every program, so that asking costs it nothing.
MARKED: list[weakref.ref[type]] = []


def as_module(cls: Class) -> Class:
    """A class decorator: trace this class of your own, and its subclasses, as if it were nn.Module.

    The class is not changed. The tracer reads its `_parameters`, `_buffers`, `_modules`, `training`,
    `_forward_pre_hooks` and `_forward_hooks`, and knows its methods by the names that nn.Module gives them.
    """
    if not isinstance(cls, type):
        raise TracerError(f"as_module goes above a class, as @tracer.as_module, and was given {cls!r}.")
    if not (cls.__dictoffset__ and cls.__weakrefoffset__):
        raise TracerError(f"{cls.__name__} cannot be followed as a Module: take out its __slots__.")
    if any(base.__module__.endswith("torch.nn.modules.module") for base in mro(cls)):
        return cls  # an nn.Module is followed anyway
    MARKED[:] = [*(each for each in MARKED if each() is not None), weakref.ref(cls)]
    return cls


def is_marked(cls: type) -> bool:
    """Itself, or by a base."""
    return any(is_subclass(marked, cls) for marked in _living())


def name_in_marked_class(code: CodeType) -> str | None:
    """If this is a method of a marked class or of its bases. `__call__ = run` makes `run` a `__call__`."""
    names = [
        name
        for marked in _living()
        for base in mro(marked)
        for name, method in class_dict(base).items()
        if wraps_code(method, code)
    ]
    return "__call__" if "__call__" in names else next(iter(names), None)


def _living() -> list[type]:
    return [cls for reference in MARKED if (cls := reference()) is not None]
