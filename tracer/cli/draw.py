"""`tracer draw TARGET -o FILE`: the sequence, the flow, the module tree, the classes or the graph."""

import sys
from collections.abc import Sequence

from tracer.analysis.labels.caveats import caveats
from tracer.analysis.labels.formatting import backend_label
from tracer.output import check_writable, write_whole
from tracer.trace import Trace
from tracer.ui import drawing
from tracer.ui.answering import answer
from tracer.ui.figure_options import add_figure_options, figure_from
from tracer.ui.options import (
    TARGETS_HELP,
    Parser,
    add_focus_options,
    add_run_options,
    check_json_output,
    request_from,
)
from tracer.ui.progress import working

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
    parser.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        required=True,
        help="ends in .svg, .png, .pdf, .gv or .mmd (Mermaid); for the flow, also .json",
    )
    add_figure_options(parser)
    add_run_options(parser)
    add_focus_options(parser)
    options = parser.parse(arguments)
    request = request_from(options, options.target)
    drawing.check_figure_options(options.kind, options.at, options.direction)
    format = drawing.format_of(options.output, options.kind)
    check_json_output(options) if format == "json" else check_writable(options.output)
    drawing.check_tools(options.kind, format)

    def respond(trace: Trace) -> None:
        with working("drawing"):
            figure = figure_from(trace, options)
            if format == "mmd":
                text, note = figure.fitted_mermaid()
                content = text.encode()
            else:
                content, note = drawing.draw(figure, format), ""
        write_whole(options.output, content)
        print(
            f"Drew the {options.kind} figure on {backend_label(trace)} to {options.output}", file=sys.stderr
        )
        for caveat in filter(None, (note, *caveats(trace))):
            print(caveat, file=sys.stderr)

    return answer(request, respond)
