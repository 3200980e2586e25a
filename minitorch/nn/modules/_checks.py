"""The mistakes that Module refuses, and what it says about each."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypeVar

from minitorch._tensor import Tensor
from minitorch._unsupported import missing_name
from minitorch.nn.parameter import Parameter

if TYPE_CHECKING:
    from minitorch.nn.modules.module import Module

T = TypeVar("T")


def require_initialized(module: Module, name: str) -> None:
    if "_modules" not in module.__dict__:
        raise AttributeError(
            f"{type(module).__name__} has no registry to file {name!r} in yet: "
            "call super().__init__() at the top of its __init__"
        )


def require_free_name(module: Module, name: object, registry: str) -> None:
    """The name must be usable in a dotted path, and be new or already in this registry."""
    require_initialized(module, str(name))
    if not isinstance(name, str):
        raise TypeError(f"a name in {registry} is a string, not the {type(name).__name__} {name!r}")
    if not name or "." in name:
        raise KeyError(f"{name!r} cannot be a name in {registry}: paths need non-empty names with no dot")
    if name not in module.__dict__[registry] and hasattr(module, name):
        raise KeyError(f"{type(module).__name__} already uses {name!r} for something outside {registry}")


def require_type(name: str, value: object, kind: type, role: str) -> None:
    if value is not None and not isinstance(value, kind):
        hint = ""
        if isinstance(value, list | tuple) and role == "child":
            hint = ". To pass the layers in a list one by one, write *layers"
        elif isinstance(value, type) and issubclass(value, kind):
            hint = f". This is the class itself: make an instance with {value.__name__}(...)"
        raise TypeError(
            f"the {role} {name!r} must be a {kind.__name__} or None, not {type(value).__name__}{hint}"
        )


def require_leaf_parameter(name: str, value: Parameter) -> None:
    require_type(name, value, Parameter, role="parameter")
    if value.grad_fn is not None:
        raise ValueError(f"{name!r} was computed from other tensors, so it cannot be a parameter of its own")


def require_none(module: Module, name: str, value: object, holds: str) -> None:
    if value is not None:
        hint = ""
        if holds == "Parameter" and isinstance(value, Tensor):
            hint = ". Wrap it in nn.Parameter(...), or change the values in place under no_grad()"
        raise TypeError(
            f"{type(module).__name__}.{name} is a registered {holds}, so it takes another {holds} or None, "
            f"not a {type(value).__name__}{hint}"
        )


def require_one_backward_kind(holds_full: bool | None, full: bool) -> None:
    if holds_full is not None and holds_full != full:
        raise RuntimeError("full and legacy backward hooks cannot be mixed: keep to the full kind")


def attribute_of_type(module: Module, name: str, kind: type[T]) -> T:
    value = getattr(module, name)
    if not isinstance(value, kind):
        raise AttributeError(
            f"{type(module).__name__}.{name} is a {type(value).__name__}, not a {kind.__name__}"
        )
    return value


def no_attribute(module: Module, name: str) -> AttributeError:
    if name in ("ipu", "mtia", "xpu"):  # PyTorch's methods for moving to other accelerators
        return missing_name("Module", name)
    message = f"{type(module).__name__!r} object has no attribute {name!r}"
    if isinstance(getattr(type(module), name, None), property):
        # Python falls back on __getattr__ when a property raises AttributeError, and drops that first error.
        message += ". It is a property: an attribute that its body reads is the one that is missing"
    elif "_modules" not in module.__dict__:
        message += ". Module.__init__ has not run on it: call super().__init__() at the top of its __init__"
    return AttributeError(message)
