"""`tracer values TARGET`: is it learning?"""

import sys
from collections.abc import Sequence

from tracer.analysis.labels.caveats import caveats
from tracer.output import write_whole
from tracer.trace import Trace
from tracer.ui.answering import answer
from tracer.ui.options import (
    TARGETS_HELP,
    Parser,
    add_focus_options,
    add_run_options,
    check_json_output,
    check_values_options,
    focus_from,
    request_from,
)
from tracer.ui.questions import show_values, values_in_focus


def main(arguments: Sequence[str]) -> int:
    parser = Parser("values", "Show the loss curve, each layer's output and each parameter.", TARGETS_HELP)
    parser.add_argument("target", metavar="TARGET")
    parser.add_argument("-o", "--output", metavar="FILE", help="save the numbers as FILE.json")
    add_run_options(parser)
    add_focus_options(parser)
    options = parser.parse(arguments)
    request, chosen = request_from(options, options.target), focus_from(options)
    check_values_options(options)
    check_json_output(options)

    def respond(trace: Trace) -> None:
        if options.output is None:
            show_values(trace, chosen, options.ascii)
        else:
            write_whole(options.output, values_in_focus(trace, chosen).json())
            print(f"Saved the values to {options.output}", *caveats(trace), sep="\n", file=sys.stderr)

    return answer(request._replace(thins_early=False, follows_numbers=True), respond)
