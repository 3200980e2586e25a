"""Calls to Linux that Python's os module lacks."""

import ctypes
import os

_PR_SET_NO_NEW_PRIVS = 38
_LIBRARY = ctypes.CDLL(None, use_errno=True)


def call(function: str, *arguments: int | bytes | None) -> int:
    """Call a function of the C library that takes any number of arguments. A failure raises OSError."""
    wide = [ctypes.c_long(argument) if isinstance(argument, int) else argument for argument in arguments]
    result: int = getattr(_LIBRARY, function)(*wide)
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def forbid_new_privileges() -> None:
    """Linux asks this of a process before it may restrict itself."""
    call("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
