"""`tracer values TARGET`: is it learning?"""

import sys
from collections.abc import Sequence

from tracer.analysis.focus import Focused
from tracer.analysis.words import caveats
from tracer.errors import TracerError
from tracer.output import write_whole
from tracer.trace import Trace
from tracer.ui import terminal
from tracer.ui.answering import answer
from tracer.ui.options import (
    TARGETS_HELP,
    Parser,
    add_focus_options,
    add_run_options,
    check_json_output,
    focus_from,
    request_from,
)
from tracer.ui.progress import working
from tracer.views.text.values import ValuesView


def main(arguments: Sequence[str]) -> int:
    parser = Parser("values", "Show the loss curve, each layer's output and each parameter.", TARGETS_HELP)
    parser.add_argument("target", metavar="TARGET")
    parser.add_argument("-o", "--output", metavar="FILE", help="save the numbers as FILE.json")
    add_run_options(parser)
    add_focus_options(parser)
    options = parser.parse(arguments)
    request, chosen = request_from(options, options.target), focus_from(options)
    if chosen.phase is not None:
        raise TracerError("--phase does not apply to values. Use --module or --depth.")
    check_json_output(options)

    def respond(trace: Trace) -> None:
        with working("reading the numbers"):
            view = ValuesView(Focused.unselected(trace, chosen))
        if options.output is None:
            stdout = terminal.standard_output()
            terminal.write_lines(view.lines(terminal.layout_for(stdout, options.ascii)), stdout)
        else:
            write_whole(options.output, view.json())
            print(f"Saved the values to {options.output}", *caveats(trace), sep="\n", file=sys.stderr)

    return answer(request._replace(thins_early=False, follows_numbers=True), respond)
