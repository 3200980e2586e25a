"""`save` and `load`, in PyTorch's file formats, so that checkpoints cross in both directions.

A checkpoint is a pickle in which each tensor is a shape, strides and an offset into a storage. The storages,
flat runs of numbers, lie beside the pickle; tensors that share memory share one.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import IO, TYPE_CHECKING, Any, TypeAlias

from minitorch._unsupported import namespace_hooks, unsupported
from minitorch.serialization._plain import reduce_tensor as reduce_tensor

if TYPE_CHECKING:
    from minitorch.serialization._storage import MapLocation

__all__ = ["add_safe_globals", "clear_safe_globals", "get_safe_globals", "load", "safe_globals", "save"]

_File: TypeAlias = str | os.PathLike[str] | IO[bytes]
_safe_globals: list[object] = []


def save(
    obj: object,
    f: _File,
    pickle_module: ModuleType | None = None,
    pickle_protocol: int = 2,
    _use_new_zipfile_serialization: bool = True,
) -> None:
    """Write `obj` to a path or a binary file. If that fails, a file already at the path stays as it was."""
    from minitorch.serialization import _writer  # zipfile is slow to import

    _check_pickle_module(pickle_module)
    if not isinstance(f, str | bytes | os.PathLike) and not hasattr(f, "write"):
        raise AttributeError(f"save(obj, f) writes to a path or a binary file, but f is a {type(f).__name__}")
    _writer.write(obj, f, pickle_protocol, as_zip=_use_new_zipfile_serialization)


def load(
    f: _File,
    map_location: MapLocation = None,
    pickle_module: ModuleType | None = None,
    *,
    weights_only: bool | None = None,
    mmap: bool | None = None,
    encoding: str = "utf-8",
    errors: str = "strict",
) -> Any:
    """Read what `save` wrote, here or in PyTorch.

    `map_location` moves the tensors: a device, a dict from old to new device names, or a function of
    (storage, old name). By default only tensors and plain data are accepted. `weights_only=False` accepts
    any object, a whole model for one, and so lets the file run any code: use it on files that you trust.
    """
    from minitorch.serialization import _reader

    _check_pickle_module(pickle_module)
    if weights_only is None:
        weights_only = pickle_module is None
    options = _reader.Options(map_location, get_safe_globals() if weights_only else None, encoding, errors)
    if isinstance(f, str | bytes | os.PathLike):
        with open(f, "rb") as file:
            return _reader.read(file, options)
    if not hasattr(f, "read"):
        raise AttributeError(f"load reads from a path or a binary file, not from a {type(f).__name__}")
    return _reader.read(f, options)


def add_safe_globals(safe_globals: Iterable[object]) -> None:
    """Let `weights_only` loading use these classes and functions. `(obj, "module.name")` gives the name."""
    for entry in safe_globals:
        if not callable(entry[0] if isinstance(entry, tuple) and len(entry) == 2 else entry):
            raise TypeError(f"a safe global is a class or a function, not {entry!r}")
        if entry not in _safe_globals:
            _safe_globals.append(entry)


def get_safe_globals() -> list[object]:
    return list(_safe_globals)


def clear_safe_globals() -> None:
    _safe_globals.clear()


@contextmanager
def safe_globals(safe_globals: Iterable[object]) -> Iterator[None]:
    """`add_safe_globals` until the block ends."""
    added = [entry for entry in safe_globals if entry not in _safe_globals]
    try:
        add_safe_globals(added)
        yield
    finally:
        _safe_globals[:] = [entry for entry in _safe_globals if entry not in added]


def _check_pickle_module(module: ModuleType | None) -> None:
    if module is not None and module.__name__ != "pickle":
        raise unsupported(f"pickle_module={module.__name__}")


if not TYPE_CHECKING:
    __getattr__, __dir__ = namespace_hooks(globals())
