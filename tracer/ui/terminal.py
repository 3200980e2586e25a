"""Writing views to a terminal, a pipe or a file."""

import itertools
import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from typing import TextIO

from tracer.analysis.focus import Focused
from tracer.gc_tuning import collector_paused
from tracer.views.rows import Layout, Line
from tracer.views.text.screen import screen_lines
from tracer.views.theme import STYLES

WIDTH = 100
MIN_WIDTH = 40


def show(shown: Focused, *, ascii: bool = False, file: TextIO | None = None) -> None:
    stream = file or sys.stdout
    with collector_paused():
        write_lines(screen_lines(shown, layout_for(stream, ascii)), stream)


def layout_for(stream: TextIO, ascii: bool = False) -> Layout:
    """Other encodings lack the tree's glyphs, or draw them two cells wide."""
    encoding = getattr(stream, "encoding", None) or "utf-8"
    columns = shutil.get_terminal_size((WIDTH, 0)).columns if stream.isatty() else WIDTH
    is_unicode = encoding.lower().replace("_", "-").startswith("utf")
    return Layout(
        max(MIN_WIDTH, min(columns, WIDTH)), ascii or not is_unicode, "ascii" if ascii else encoding
    )


def write_lines(lines: Iterable[Line], stream: TextIO) -> None:
    """rich decides on colour and knows each console's way to it. It never parses our text."""
    may_be_coloured = stream.isatty() or "FORCE_COLOR" in os.environ or "TTY_COMPATIBLE" in os.environ
    if not (may_be_coloured and _write_in_colour(lines, stream)):
        _write_in_batches(("".join([part for part, _ in line]) + "\n" for line in lines), stream)
    stream.flush()


def _write_in_colour(lines: Iterable[Line], stream: TextIO) -> bool:
    from rich.console import Console
    from rich.segment import Segment, Segments
    from rich.style import Style

    console = Console(file=stream, force_jupyter=False)
    if console.color_system is None or console.no_color:
        return False
    styles = {role: Style.parse(style) for role, style in STYLES.items()}
    if console.legacy_windows:  # it is coloured by system calls, not by escape codes
        segments = (Segment(part, styles.get(role)) for line in lines for part, role in (*line, ("\n", "")))
        console.print(Segments(segments), crop=False, end="")
        return True
    codes = {role: style.render("\0").split("\0") for role, style in styles.items()}
    coloured = ([part.join(codes[role]) if part and role else part for part, role in line] for line in lines)
    _write_in_batches(("".join(parts) + "\n" for parts in coloured), stream)
    return True


def _write_in_batches(lines: Iterator[str], stream: TextIO) -> None:
    """A terminal's stream flushes at each write, which would be a system call for every line."""
    while batch := "".join(itertools.islice(lines, 500)):
        stream.write(batch)
