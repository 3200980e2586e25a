"""The line below the editor: what would follow `python -m tracer` in a terminal."""

import argparse
import shlex
import typing

from tracer.cli import COMMANDS
from tracer.errors import TracerError
from tracer.ui.options import Parser, add_focus_options, add_run_options
from tracer.views.diagrams.figure import FigureKind

# A run gives every view, so a command only chooses the one that opens.
VIEWS = {"step": "stepper", "draw": "figures", "values": "values", "check": "findings", "why": "why"}


def parse(line: str) -> argparse.Namespace:
    try:
        words = shlex.split(line.strip().removeprefix("python -m tracer"))
    except ValueError:
        raise TracerError("the command has a quotation mark that is not closed.") from None
    command = words.pop(0) if words and words[0] in COMMANDS else ""
    if command and command not in VIEWS:
        raise TracerError(f"`{command}` needs a terminal. The commands here are {', '.join(VIEWS)}.")

    parser = Parser(command, "See what nn.Module does while a program runs.")
    parser.set_defaults(view=VIEWS.get(command, "story"), question=None)
    parser.add_argument("target", metavar="TARGET")
    if command == "why":
        parser.add_argument("question", metavar="NAME|STEP")
    parser.add_argument("--kind", choices=typing.get_args(FigureKind), help="the figure that opens")
    parser.add_argument("-o", "--output", help=argparse.SUPPRESS)
    add_run_options(parser)
    add_focus_options(parser)
    options = parser.parse(words)
    if options.output:
        raise TracerError("leave out -o. After the run, Download has the page, the figure and the trace.")
    return options
