"""`tracer draw TARGET -o FILE`: the sequence, the flow, the module tree, the classes or the graph."""

import sys
import typing
from collections.abc import Sequence

from tracer.analysis.focus import focus
from tracer.analysis.words import backend_label, caveats
from tracer.errors import TracerError
from tracer.output import check_writable, write_whole
from tracer.trace import Trace
from tracer.ui import drawing
from tracer.ui.answering import answer
from tracer.ui.options import (
    TARGETS_HELP,
    Parser,
    add_focus_options,
    add_run_options,
    check_json_output,
    focus_from,
    request_from,
    whole_number,
)
from tracer.ui.progress import working
from tracer.views.diagrams.chart import Direction
from tracer.views.diagrams.figure import Figure, FigureKind

KINDS_HELP = """\
kinds:
  sequence   who calls whom, with shapes and registry changes (the default)
  flow       the data from input to output: layers, blocks, shapes and skip connections
  tree       the modules, with parameters, buffers, hooks and mode
  classes    the classes that took part, with the methods that ran
  graph      the autograd graph

example: python -m tracer draw lenet --phase forward -o lenet.svg"""


def main(arguments: Sequence[str]) -> int:
    parser = Parser("draw", "Draw a figure of what a program did.", f"{TARGETS_HELP}\n\n{KINDS_HELP}")
    parser.add_argument("target", metavar="TARGET")
    parser.add_argument("--kind", choices=typing.get_args(FigureKind), default="sequence")
    parser.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        required=True,
        help="ends in .svg, .png, .pdf, .gv or .mmd (Mermaid); for the flow, also .json",
    )
    parser.add_argument(
        "--at", type=whole_number, metavar="STEP", help="the tree, the graph or the flow at this step"
    )
    parser.add_argument("--title", metavar="TEXT", help="in place of the figure's own")
    parser.add_argument("--direction", choices=typing.get_args(Direction), help="default: what fits a slide")
    add_run_options(parser)
    add_focus_options(parser)
    options = parser.parse(arguments)
    request, chosen = request_from(options, options.target), focus_from(options)
    if options.at is not None and options.kind not in ("tree", "graph", "flow"):
        raise TracerError(
            "--at chooses a moment for --kind tree, graph or flow. Use --phase or --module here."
        )
    if options.direction == "right" and options.kind == "sequence":
        raise TracerError("time runs down in a sequence diagram. --direction right is for the other kinds.")
    format = drawing.format_of(options.output, options.kind)
    check_json_output(options) if format == "json" else check_writable(options.output)
    drawing.check_tools(options.kind, format)

    def respond(trace: Trace) -> None:
        with working("drawing"):
            shown = focus(trace, chosen)
            figure = Figure(shown, options.kind, options.at, options.ascii, options.title, options.direction)
            if format == "mmd":
                figure = figure.folded_for_mermaid()
            content = drawing.draw(figure, format)
        write_whole(options.output, content)
        print(
            f"Drew the {options.kind} figure on {backend_label(shown)} to {options.output}", file=sys.stderr
        )
        for caveat in filter(None, (figure.note, *caveats(trace))):
            print(caveat, file=sys.stderr)

    return answer(request, respond)
