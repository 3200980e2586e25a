"""Saying that our own work is still going on, once it has taken long enough for someone to wonder."""

import _thread
import contextlib
import sys
import threading
import time
from collections.abc import Iterator
from typing import TextIO

from tracer.gc_tuning import collector_paused

PATIENCE = 1.0  # seconds
LONG_RUN = 10.0
_HINT = "tracer: still running. Ctrl-C shows the trace so far; --rounds 3 or --batches 2 makes a short run."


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


@contextlib.contextmanager
def hint_at_short_runs(is_wanted: bool) -> Iterator[None]:
    """One line, if the program takes long. A bare thread waits for it, which `threading` does not list."""
    stream, running = sys.stderr, threading.Lock()

    def wait() -> None:
        if not running.acquire(timeout=LONG_RUN):
            with contextlib.suppress(OSError, ValueError):  # the program closed it
                print(_HINT, file=stream, flush=True)

    with running:
        if is_wanted and _is_terminal(stream):
            _thread.start_new_thread(wait, ())
        yield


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
