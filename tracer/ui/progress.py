"""Saying that our own work is still going on, once it has taken long enough for someone to wonder."""

import contextlib
import sys
import threading
import time
from collections.abc import Iterator
from typing import TextIO

from tracer.gc_tuning import collector_paused
from tracer.running import runner
from tracer.running.targets import SavedTrace

PATIENCE = 1.0  # seconds


@contextlib.contextmanager
def working(doing: str) -> Iterator[None]:
    """On a terminal, one line counts the seconds and is wiped at the end. Print nothing inside."""
    stream, done = sys.stderr, threading.Event()
    counter = threading.Thread(target=_count_seconds, args=(doing, stream, done), daemon=True)
    if _is_terminal(stream):
        counter.start()
    try:
        with collector_paused():
            yield
    finally:
        done.set()
        if counter.is_alive():
            counter.join()


def run(request: runner.Request) -> runner.Run:
    """Reading a saved trace is our own work. Running a program is not: the terminal is the program's then."""
    is_saved = isinstance(request.target, SavedTrace)
    with working("reading the trace") if is_saved else contextlib.nullcontext():
        return runner.run(request)


def _is_terminal(stream: TextIO | None) -> bool:
    return stream is not None and not stream.closed and stream.isatty()


def _count_seconds(doing: str, stream: TextIO, done: threading.Event) -> None:
    start, line = time.monotonic(), ""
    with contextlib.suppress(OSError):
        while not done.wait(PATIENCE):
            line = f"tracer: {doing}, {time.monotonic() - start:.0f} s"
            print("\r" + line, end="", file=stream, flush=True)
        if line:
            print("\r" + " " * len(line) + "\r", end="", file=stream, flush=True)
