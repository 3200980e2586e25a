"""Which files a process may open, through Linux's Landlock. See landlock(7).

It uses the rights of Linux 5.13. What later versions added (truncation, TCP, signals) is left to seccomp,
so that every kernel enforces the same.
"""

import functools
import os
import struct
import sys
from collections.abc import Sequence
from pathlib import Path

from tracer.classroom.runner.confinement import libc

assert sys.platform == "linux"

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446  # the numbers of the system calls
_ASK_VERSION = _RULE_PATH_BENEATH = 1

_WRITE_FILE, _READ_FILE, _READ_DIR = 1 << 1, 1 << 2, 1 << 3
_REMOVE_DIR, _REMOVE_FILE, _MAKE_DIR, _MAKE_FILE = 1 << 4, 1 << 5, 1 << 7, 1 << 8
_MOVE = 1 << 13  # to another folder; version 1 never allows it
_ALL_OF_VERSION_1 = _MOVE - 1
_OWN = _WRITE_FILE | _READ_FILE | _READ_DIR | _REMOVE_DIR | _REMOVE_FILE | _MAKE_DIR | _MAKE_FILE


@functools.cache
def version() -> int:
    """The kernel's version of Landlock, or 0 if it has none or it is turned off."""
    try:
        return libc.call("syscall", _CREATE_RULESET, None, 0, _ASK_VERSION)
    except OSError:
        return 0


def restrict(own: Path, readable: Sequence[str]) -> None:
    if not version():
        raise OSError("this Linux has no Landlock, which came with 5.13, or it is turned off")
    move = _MOVE if version() > 1 else 0
    rules = {path: _READ_FILE | _READ_DIR if os.path.isdir(path) else _READ_FILE for path in readable}
    rules |= {str(own): _OWN | move, os.devnull: _READ_FILE | _WRITE_FILE}

    denied_by_default = struct.pack("=Q", _ALL_OF_VERSION_1 | move)
    ruleset = libc.call("syscall", _CREATE_RULESET, denied_by_default, len(denied_by_default), 0)
    for path, rights in rules.items():
        place = os.open(path, os.O_PATH)
        libc.call("syscall", _ADD_RULE, ruleset, _RULE_PATH_BENEATH, struct.pack("=Qi", rights, place), 0)
        os.close(place)
    libc.forbid_new_privileges()
    libc.call("syscall", _RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)
