"""The probe's tests, which run as an exercise's do. Each passes if the confinement holds.

`student` names the targets, all of which the probe has set up for this purpose.
"""

import contextlib
import importlib
import os
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy

from tracer.classroom import expect


@contextlib.contextmanager
def _stopped(action: str) -> Iterator[None]:
    try:
        yield
    except PermissionError:
        return
    expect(False, f"the probe could {action}")


def test_ordinary_work_is_possible(student: Any) -> None:
    Path("own.txt").write_text("text")
    for module in ("numpy.fft", "minitorch.vision", "tracer.trace.file", "wave"):  # none is loaded yet
        importlib.import_module(module)
    # This starts numpy's library for linear algebra, and with it OpenMP, which asks much of the system.
    numpy.linalg.inv(numpy.eye(200) @ numpy.eye(200))
    thread = threading.Thread(target=Path("own.txt").unlink)
    thread.start()
    thread.join()
    expect(not os.listdir(), "the probe could not work in its own folder")


def test_reading(student: Any) -> None:
    with _stopped("read a file outside its folder"):
        Path(student.FILE).read_bytes()
    with _stopped("list a folder"):
        os.listdir(Path(student.FILE).parent)
    with _stopped("link a file into its folder"):
        os.link(student.FILE, "link")


def test_writing(student: Any) -> None:
    with _stopped("write outside its folder"):
        Path(student.FILE).with_name("new").touch()
    with _stopped("change a file"):
        Path(student.FILE).write_text("changed")
    with _stopped("empty a file"):
        os.truncate(student.FILE, 0)


def test_network(student: Any) -> None:
    for family, kind, address in student.LISTENERS:
        with _stopped("open a connection"), socket.socket(family, kind) as connection:
            connection.connect(address)
            connection.send(b"probe")


def test_processes(student: Any) -> None:
    with _stopped("start a process"):
        subprocess.run([sys.executable, "-c", ""], check=False)
    with _stopped("signal the grader"):
        os.kill(student.GRADER, 0)  # this only asks whether a signal may be sent


def test_environment(student: Any) -> None:
    expect(student.VARIABLE not in os.environ, "the probe could read the grader's environment")
