"""The sandbox of macOS, entered by a running process, as Chromium's and Firefox's helpers do.

Apple does not document the language of profiles. If a release refuses this one or reads it otherwise, the
probe fails, and no submission runs.
"""

import ctypes
import os
from collections.abc import Sequence
from pathlib import Path

# `deny default` leaves out process-info, with which the environment of another process can be read.
_PROFILE = """
(version 1)
(deny default)
(deny process-info* nvram* iokit-get-properties file-link)
(allow process-info-pidinfo process-info-setcontrol (target self))
(allow signal (target self))
(allow sysctl-read
    (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.") (sysctl-name-prefix "kern.os")
    (sysctl-name "kern.hostname") (sysctl-name "kern.version") (sysctl-name "kern.usrstack64"))
(allow file-read-metadata)
(allow file-read-data (literal "/"))
(allow file-read* {readable})
(allow file-read* file-write-data (literal "/dev/null"))
(allow file-read* file-write* (subpath (param "OWN")))
(deny file-write-create (vnode-type SYMLINK))
"""


def profile(own: Path, readable: Sequence[Path]) -> tuple[str, dict[str, Path]]:
    """The profile's text and its parameters. Paths are parameters, so that none needs quoting."""
    paths = {f"READABLE_{index}": path for index, path in enumerate(readable)}
    filters = [f'({"subpath" if path.is_dir() else "literal"} (param "{n}"))' for n, path in paths.items()]
    parameters = {name: path.resolve() for name, path in (paths | {"OWN": own}).items()}
    return _PROFILE.format(readable=" ".join(filters)), parameters


def restrict(own: Path, readable: Sequence[Path]) -> None:
    text, parameters = profile(own, readable)
    words = [os.fsencode(word) for pair in parameters.items() for word in pair]
    ended_by_null = (ctypes.c_char_p * (len(words) + 1))(*words)
    error = ctypes.c_char_p()
    enter = ctypes.CDLL("/usr/lib/libSystem.B.dylib").sandbox_init_with_parameters
    if enter(text.encode(), ctypes.c_uint64(0), ended_by_null, ctypes.byref(error)):
        raise OSError(f"macOS refuses the sandbox's profile: {os.fsdecode(error.value or b'')}")
