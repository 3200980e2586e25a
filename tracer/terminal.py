"""Writing views to a terminal, a pipe or a file."""

import shutil
import sys
from collections.abc import Iterable
from typing import TextIO

from tracer.analysis.focus import Focus, focus
from tracer.trace import Trace
from tracer.views.labels import STYLES
from tracer.views.rows import Layout, Line
from tracer.views.screen import screen_lines

WIDTH = 100
MIN_WIDTH = 40


def show(trace: Trace, chosen: Focus, *, ascii: bool = False, file: TextIO | None = None) -> None:
    stream = file or sys.stdout
    write_lines(screen_lines(focus(trace, chosen), layout_for(stream, ascii)), stream)


def layout_for(stream: TextIO, ascii: bool = False) -> Layout:
    """Other encodings lack the tree's glyphs, or draw them two cells wide."""
    encoding = getattr(stream, "encoding", None) or "utf-8"
    columns = shutil.get_terminal_size((WIDTH, 0)).columns if stream.isatty() else WIDTH
    is_unicode = encoding.lower().replace("_", "-").startswith("utf")
    return Layout(
        max(MIN_WIDTH, min(columns, WIDTH)), ascii or not is_unicode, "ascii" if ascii else encoding
    )


def write_lines(lines: Iterable[Line], stream: TextIO) -> None:
    """rich decides whether colour is wanted and knows each console's way to it. It never parses our text."""
    from rich.console import Console
    from rich.segment import Segment, Segments
    from rich.style import Style

    console = Console(file=stream, force_jupyter=False)
    if console.color_system is None:
        stream.writelines("".join([part for part, _ in line]) + "\n" for line in lines)
    else:
        styles = {role: Style.parse(style) for role, style in STYLES.items()}
        segments = (Segment(part, styles.get(role)) for line in lines for part, role in (*line, ("\n", "")))
        console.print(Segments(segments), crop=False, end="")
    stream.flush()
