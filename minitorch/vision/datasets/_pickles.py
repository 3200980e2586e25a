"""Reading CIFAR's pickles. An ordinary unpickler would import and call whatever a file names.

Not even numpy's own constructors are offered: given an object dtype, they read a file's bytes as pointers.
"""

import pickle
from typing import Any

import numpy as np


class _Dtype:
    def __init__(self, code: str, *flags: object) -> None:
        if code not in ("u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8"):
            raise pickle.UnpicklingError(f"it holds an array of {code!r}, not of plain numbers")
        self.dtype = np.dtype(code)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.dtype = self.dtype.newbyteorder(">" if state[1] == ">" else "<")


class _Array:
    """numpy pickles an array as an empty one, and then a state with the numbers."""

    def __init__(self, *unused: object) -> None:
        self.values = np.empty(0)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        shape, kind, is_fortran, data = state[-4:]
        data = data.encode("latin1") if isinstance(data, str) else data  # Python 2's bytes arrive as text
        self.values = np.frombuffer(data, kind.dtype).reshape(shape, order="F" if is_fortran else "C")


class _ArrayFromBuffer(_Array):
    """From protocol 5 on, it is a single call."""

    def __init__(self, data: bytes, kind: _Dtype, shape: tuple[int, ...], order: str) -> None:
        self.__setstate__((shape, kind, order == "F", data))


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        makers = {"dtype": _Dtype, "ndarray": _Array, "_reconstruct": _Array, "_frombuffer": _ArrayFromBuffer}
        # Each comes in a new function, since a pickle can also set attributes on what it gets here.
        if module.partition(".")[0] == "numpy" and name in makers:
            return lambda *arguments: makers[name](*arguments)
        if (module, name) == ("_codecs", "encode"):  # how protocol 2 spells bytes
            return lambda text, encoding: text.encode("latin1")
        raise pickle.UnpicklingError(f"it asks for {module}.{name}, which could run code")


def read_plain_pickle(path: str) -> dict[str, Any]:
    """A dict of lists, text and arrays of numbers."""
    with open(path, "rb") as file:
        try:
            entries = _Unpickler(file, encoding="latin1").load().items()
        except (pickle.UnpicklingError, EOFError, AttributeError, TypeError, ValueError) as error:
            raise pickle.UnpicklingError(f"{path} is not a file of plain data: {error}") from None
    return {key: value.values if isinstance(value, _Array) else value for key, value in entries}
