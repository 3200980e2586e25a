"""The switches that stop and start recording. Each is a context manager and a decorator."""

from __future__ import annotations

import functools
from collections.abc import Callable, Generator
from typing import Any, TypeVar, cast

from minitorch._graph import grad_mode

__all__ = [
    "enable_grad", "inference_mode", "is_grad_enabled", "is_inference_mode_enabled", "no_grad",
    "set_grad_enabled",
]  # fmt: skip

_Function = TypeVar("_Function", bound=Callable[..., Any])


def is_grad_enabled() -> bool:
    return grad_mode.enabled


def is_inference_mode_enabled() -> bool:
    return grad_mode.inference


class _Switch:
    def __init__(self, enabled: bool, inference: bool | None = None) -> None:
        self._enabled = enabled
        self._inference = inference
        self._before: list[tuple[bool, bool]] = []

    def __enter__(self) -> None:
        self._before.append((grad_mode.enabled, grad_mode.inference))
        if self._inference is not None:
            grad_mode.inference = self._inference
        grad_mode.enabled = self._enabled and not grad_mode.inference

    def __exit__(self, *error: object) -> None:
        grad_mode.enabled, grad_mode.inference = self._before.pop()

    def __call__(self, function: _Function) -> _Function:
        import inspect

        # Each call gets a switch of its own, since threads may call the function at the same time.
        def decorated(*args: Any, **kwargs: Any) -> Any:
            with _Switch(self._enabled, self._inference):
                return function(*args, **kwargs)

        def decorated_generator(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
            return (yield from _switched(function(*args, **kwargs), _Switch(self._enabled, self._inference)))

        wrapper = decorated_generator if inspect.isgeneratorfunction(function) else decorated
        return cast(_Function, functools.wraps(function)(wrapper))


def _switched(generator: Generator[Any, Any, Any], switch: _Switch) -> Generator[Any, Any, Any]:
    """Keep the switch on while the generator runs, but not while it is suspended."""
    resume: Callable[[Any], Any] = generator.send
    message: object = None
    while True:
        try:
            with switch:
                item = resume(message)
        except StopIteration as stop:
            return stop.value
        try:
            resume, message = generator.send, (yield item)
        except BaseException as error:
            resume, message = generator.throw, error


class _BareSwitch(_Switch):
    """A switch that also decorates without parentheses: `@no_grad` as well as `@no_grad()`."""

    def __new__(cls, mode: object = None) -> Any:
        return cls()(mode) if callable(mode) else super().__new__(cls)


class no_grad(_BareSwitch):
    """Record nothing: results have no grad_fn, and parameters may be changed in place."""

    def __init__(self) -> None:
        super().__init__(enabled=False)


class enable_grad(_BareSwitch):
    """Record again, inside a `no_grad` block."""

    def __init__(self) -> None:
        super().__init__(enabled=True)


class inference_mode(_BareSwitch):
    """Like `no_grad`, but `enable_grad` cannot undo it, and its tensors stay out of autograd for good."""

    def __init__(self, mode: bool = True) -> None:
        super().__init__(enabled=not mode, inference=mode)


class set_grad_enabled(_Switch):
    """Switch recording on or off at once. In a `with` statement, the old mode returns at the end."""

    def __init__(self, mode: bool) -> None:
        if not isinstance(mode, bool):
            raise TypeError(f"set_grad_enabled takes True or False, not {mode!r}")
        super().__init__(enabled=mode)
        super().__enter__()

    def __enter__(self) -> None:
        if not self._before:
            super().__enter__()

    def __call__(self, function: _Function) -> _Function:
        if self._before:
            self.__exit__()  # decorating a function must not change the mode outside it
        return super().__call__(function)
