"""Small helpers of the layers, such as spelling out `kernel_size=3` as `(3, 3)`."""

from collections.abc import Callable, Iterable, MutableMapping
from typing import TypeVar

from minitorch._tensor import Tensor

__all__ = ["consume_prefix_in_state_dict_if_present"]

T = TypeVar("T")


def _repeated(value: T | Iterable[T], times: int) -> tuple[T, ...]:
    return tuple(value) if isinstance(value, Iterable) else (value,) * times


def _ntuple(n: int, name: str = "parse") -> Callable[[int | Iterable[int]], tuple[int, ...]]:
    return lambda value: _repeated(value, n)


def _single(value: int | Iterable[int]) -> tuple[int, ...]:
    return _repeated(value, 1)


def _pair(value: int | Iterable[int]) -> tuple[int, ...]:
    return _repeated(value, 2)


def _triple(value: int | Iterable[int]) -> tuple[int, ...]:
    return _repeated(value, 3)


def _quadruple(value: int | Iterable[int]) -> tuple[int, ...]:
    return _repeated(value, 4)


def _check_dims(layer: object, input: Tensor, *allowed: int) -> None:
    if len(input.shape) not in allowed:
        raise ValueError(
            f"{type(layer).__name__} takes an input with {' or '.join(map(str, allowed))} dimensions, "
            f"but this one has {len(input.shape)}: its shape is {list(input.shape)}"
        )


def consume_prefix_in_state_dict_if_present(state_dict: MutableMapping[str, T], prefix: str) -> None:
    """Remove `prefix` from the keys that have it, in place: for example DataParallel's "module."."""
    for key in [key for key in state_dict if key.startswith(prefix)]:
        state_dict[key.removeprefix(prefix)] = state_dict.pop(key)

    # The metadata is keyed by module path, which has no final dot.
    metadata = getattr(state_dict, "_metadata", {})
    for path in [path for path in metadata if path and f"{path}.".startswith(prefix)]:
        metadata[path[len(prefix) :]] = metadata.pop(path)
