"""Run the command again in a child process, so that its files are compared after its very last write.

Python flushes files and runs finalizers after the exit handlers, and a crash runs neither.
"""

import _thread
import contextlib
import os
import select
import signal
import socket
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from tracer.running import process
from tracer.running.backups.audit import Auditor
from tracer.running.backups.store import Backup

_TICK = 0.1  # seconds
_NAMES = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2", "SIGBREAK")
_SIGNALS = [getattr(signal, name) for name in _NAMES if hasattr(signal, name)]
_START = (
    "import sys; sys.path[:] = {path!r}; import runpy, tracer.running.backups.child as child; "
    "child.connect({connection}, {supervisor}, {folder!r}); runpy._run_module_as_main('tracer')"
)

is_child = False


def run_child(command: Sequence[str], backup: Backup) -> int:
    """Gives its exit status, or minus the signal that ended it."""
    ours, theirs = socket.socketpair()
    with ours, theirs:
        theirs.set_inheritable(os.name == "posix")
        start = _START.format(
            path=process.pythons_path(),
            connection=theirs.fileno(),
            supervisor=os.getpid(),
            folder=str(backup.folder),
        )
        options = vars(subprocess)["_args_from_interpreter_flags"]()
        options += ["-u"] * getattr(sys.stdout, "write_through", False)
        received: set[int] = set()
        for number in _SIGNALS:
            if signal.getsignal(number) != signal.SIG_IGN:  # else the child is to ignore it too
                signal.signal(number, lambda number, _: received.add(number))
        child = subprocess.Popen([sys.executable, *options, "-c", start, *command], close_fds=False)
        ours.setblocking(False)
        earlier = b""
        while child.returncode is None:
            pending, reported = received.copy(), b""
            received -= pending
            with contextlib.suppress(subprocess.TimeoutExpired):
                child.wait(_TICK)
            backup.mark_alive()
            # Ctrl-C reaches both processes, and `kill` only this one. The child reports each signal it gets.
            with contextlib.suppress(OSError):
                reported = ours.recv(4096)
            for number in pending - {*earlier, *reported} if os.name == "posix" else ():
                child.send_signal(number)
            earlier = reported
        return child.returncode


def exit_like(status: int) -> int:
    """End by the same signal as the child, if one ended it."""
    if status < 0 and os.name == "posix":
        with contextlib.suppress(OSError):  # SIGKILL has no handler
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    return status


def connect(connection: int, supervisor: int, folder: str) -> None:
    """The first thing that the child does."""
    global is_child
    is_child, backup = True, Backup(Path(folder))
    if os.name == "posix":
        os.set_inheritable(connection, False)
        os.set_blocking(connection, False)
        signal.set_wakeup_fd(connection, warn_on_full_buffer=False)
    _thread.start_new_thread(_end_with, (connection, supervisor, backup))
    Auditor(backup).install()


def _end_with(connection: int, supervisor: int, backup: Backup) -> None:
    """If the supervisor is killed, so is the program. `threading` does not list this thread."""
    really_exit = os._exit
    if sys.platform == "win32":
        import _winapi

        _winapi.WaitForSingleObject(
            _winapi.OpenProcess(_winapi.SYNCHRONIZE, False, supervisor), _winapi.INFINITE
        )
    else:
        select.select([connection], [], [])  # the supervisor never writes, so this is its end
    backup.mark_alive()
    really_exit(1)
