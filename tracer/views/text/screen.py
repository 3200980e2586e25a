"""The default view: the call trace, the module tree, what went wrong, and what to try next."""

from collections.abc import Iterator

from tracer.analysis.focus import Focused
from tracer.analysis.labels.caveats import no_call, what_was_not_seen, what_was_thinned, why_incomplete
from tracer.analysis.labels.formatting import backend_label, shorten, size
from tracer.analysis.labels.names import Labels
from tracer.analysis.origins import is_backend_code
from tracer.diagnoses import diagnose
from tracer.trace import Trace
from tracer.views import numbers
from tracer.views.commands import command_for
from tracer.views.positions import Positions
from tracer.views.rows import USUAL_WIDTH, Layout, Line, Row
from tracer.views.text.calls import call_rows
from tracer.views.text.findings import note_rows
from tracer.views.text.modules import tree_lines
from tracer.views.text.thinned import rebuilt_failure

RESULT_COLUMN = 0.7  # of the width
WIDE = 120
_RESULT_ROOM = 18
SPARKLINE = 40
_HOW_TO_KEEP = "--max-events 0 keeps all."
MAX_SUGGESTION = 96  # a command and its purpose; a longer command is not repeated for each suggestion


def screen_lines(shown: Focused, layout: Layout) -> Iterator[Line]:
    whole = shown.whole
    title = [
        (whole.target or "Trace", "heading"),
        (f" on {backend_label(whole)}: {size(whole)}", ""),
    ]
    yield from layout.lines(Row(title))
    margin = max(3, len(str(len(whole.events))))
    positions = Positions(whole, layout)
    if shown.focus.detail == "all":
        from tracer.views.text.listing import event_lines

        yield from event_lines(shown, layout, margin, positions)
    else:
        calls = list(call_rows(shown, positions, layout.width >= WIDE))
        column = _result_column(calls, layout.width)
        for row in calls:
            yield from layout.lines(row, margin, column) if row.text else [[]]
    if _hides_operators(shown):
        note = (
            "This older trace lacks PyTorch's operators, such as x + y and x[0]. Record it again to see them."
        )
        yield from layout.lines(Row([(note, "quiet")]), margin)
    if not shown.events:
        yield []
        yield from layout.lines(Row([(_why_empty(shown), "warning")]))
    if tree := list(tree_lines(shown, layout)):
        yield []
        yield from tree
    for rows in (
        _loss(whole, layout),
        _problems(whole),
        positions.legend(),
        _next_steps(shown),
        note_rows(whole, diagnose(whole)),
    ):
        if rows:
            yield []
        for row in rows:
            yield from layout.lines(row)


def _result_column(rows: list[Row], width: int) -> int:
    """What a wide terminal has more goes to the positions first."""
    room = width - _RESULT_ROOM - max([len(row.where) for row in rows], default=0)
    return min(int(width * RESULT_COLUMN), max(room, int(USUAL_WIDTH * RESULT_COLUMN)))


def _hides_operators(shown: Focused) -> bool:
    forwards = (event for event in shown.events if event.kind == "forward")
    return (
        not shown.has_sources
        and shown.backend == "torch"
        and not all(is_backend_code(shown, event) for event in forwards)
    )


def _why_empty(shown: Focused) -> str:
    whole = shown.whole
    if not whole.modules or shown.focus.phase == "forward":
        return no_call(whole)
    if shown.focus.phase == "backward":
        return "There was no backward pass here. With --input, add --backward."
    return "No step fits this focus. --detail all shows the most."


def _loss(trace: Trace, layout: Layout) -> list[Row]:
    losses, evaluations = numbers.known_losses(trace)
    if len(losses) < 2:
        return []
    (curve,) = numbers.bars([loss for _, loss in numbers.binned(losses, SPARKLINE)], 1, layout.ascii)
    remark = ", in training" * bool(evaluations) + numbers.which_loss(trace)
    words = [(f"  {numbers.loss_words(losses)}", ""), (remark, "quiet")]
    return [Row([("LOSS  ", "heading"), (curve, "function"), *words])]


def _problems(trace: Trace) -> list[Row]:
    rows = [Row([("INCOMPLETE ", "warning"), (gap, "")]) for gap in why_incomplete(trace)]
    rows += [Row([("NOT SEEN ", "warning"), (sentence, "")]) for sentence in what_was_not_seen(trace)]
    rows += [
        Row([("THINNED ", "heading"), (f"{what}. {_HOW_TO_KEEP}", "")]) for what in what_was_thinned(trace)
    ]
    if failure := trace.failure:
        place = (
            f" at {failure.file}:{failure.line}" if failure.file and not failure.file.startswith("<") else ""
        )
        message = f": {shorten(' '.join(failure.message.split()), 400)}" if failure.message.strip() else ""
        rows.append(Row([("FAILED ", "error"), (f"{failure.type}{place}{message}", "")]))
    if words := rebuilt_failure(trace):
        rows.append(Row([(words, "quiet")], guides="  "))
    if trace.exit_status:
        rows.append(Row([("EXITED ", "error"), (f"with status {trace.exit_status}", "")]))
    return rows


def _next_steps(shown: Focused) -> list[Row]:
    whole, focus = shown.whole, shown.focus
    if not whole.modules:
        return []
    ideas = []
    layer = next((event.module for event in whole.events if event.kind == "call" and event.path), None)
    path = None if layer is None else Labels(whole).path(layer)
    if whole.target and ":" in whole.target and not any(event.kind == "call" for event in whole.events):
        ideas.append(("--input 1x3x32x32", "", "call the model on a tensor of that shape"))
    if path and focus.module is None and path.replace(".", "").replace("_", "").isalnum():
        ideas.append(
            (f"--module {path} --detail calls", f"module={path!r}, detail='calls'", "go inside one layer")
        )
    if focus.detail != "all":
        ideas.append(("--detail all", "detail='all'", "every recorded step"))
    if whole.other_backend == "minitorch":
        ideas.append(("--backend minitorch", "", "see inside native functions"))
    elif whole.other_backend == "torch":
        ideas.append(("--backend torch", "", "see the same on the real PyTorch"))

    if whole.target is None:
        heading = "try"
        options = [(f"trace.show({arguments})", why) for _, arguments, why in ideas if arguments]
    else:
        is_saved = whole.target.rstrip("'\"").lower().endswith(".json")
        options = [(flags, why) for flags, arguments, why in ideas if arguments or not is_saved]
        commands = [(command_for(whole, option=flags), why) for flags, why in options]
        if sum(max(map(len, column)) for column in zip(*commands, strict=True)) <= MAX_SUGGESTION:
            heading, options = "", commands
        else:
            has_arguments = any(flag.startswith("-- ") for flag in whole.flags)
            heading = "add to the same command" + ", before the --" * has_arguments
    width = max((len(option) for option, _ in options), default=0)
    rows = [Row([(f"{option:<{width}}  ", ""), (why, "quiet")], guides="  ") for option, why in options]
    return [Row([("NEXT", "heading"), (heading and f"   {heading}", "")]), *rows] if rows else []
