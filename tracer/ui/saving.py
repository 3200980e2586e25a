"""Saving a trace as a file or a page, and saying what a saved file reveals."""

import os
import sys

from tracer.analysis.focus import Focus
from tracer.gc_tuning import collector_paused
from tracer.output import write_whole
from tracer.trace import Trace

_NUMBERS = {
    "summary": "tensors' statistics and the losses",
    "full": "tensors' statistics, the losses and the elements of small tensors",
}


def save_trace(trace: Trace, chosen: Focus, path: str | os.PathLike[str]) -> None:
    """For a page, the trace must be redacted already."""
    with collector_paused():
        if os.fspath(path).lower().endswith(".html"):
            from tracer.views.page import page

            write_whole(path, page(trace, chosen))
        else:
            from tracer.trace.file import dumps

            write_whole(path, dumps(trace))


def what_it_reveals(trace: Trace, subject: str) -> str:
    numbers = _NUMBERS.get(trace.values)
    shown = f"plain numbers, {numbers}" if numbers else "and plain numbers, but nothing read from a tensor"
    return (
        f"{subject} can reveal source lines, names, shapes, {shown}. "
        "Run-time strings, script arguments, the environment, folders and credentials are left out."
    )


def say_what_it_reveals(trace: Trace) -> None:
    if sys.stderr is not None:
        print(what_it_reveals(trace, "The file"), file=sys.stderr)
