"""Printing what `check`, `values` and `why` answer, for a Trace's methods and a notebook's cells."""

from typing import TextIO

from tracer.analysis.focus import Focus, Focused, focus
from tracer.analysis.state import History
from tracer.diagnoses import Finding, diagnose
from tracer.trace import Trace
from tracer.ui import terminal
from tracer.views.text.findings import check_lines


def findings_in_focus(trace: Trace, chosen: Focus) -> list[Finding]:
    """The rules always see the whole trace."""
    findings = diagnose(trace)
    narrowed = Focus(chosen.phase, chosen.module, chosen.depth, "all")
    if narrowed == Focus(detail="all"):
        return findings
    steps = {event.step for event in focus(trace, narrowed).events}
    return [finding for finding in findings if finding.step in steps]


def show_findings(trace: Trace, chosen: Focus, ascii: bool, file: TextIO | None = None) -> None:
    stream = file or terminal.standard_output()
    findings = findings_in_focus(trace, chosen)
    terminal.write_lines(check_lines(trace, findings, terminal.layout_for(stream, ascii)), stream)


def show_values(trace: Trace, chosen: Focus, ascii: bool, file: TextIO | None = None) -> None:
    from tracer.views.text.values import ValuesView  # which `tracer check` does without

    stream = file or terminal.standard_output()
    view = ValuesView(Focused.unselected(trace, chosen))
    terminal.write_lines(view.lines(terminal.layout_for(stream, ascii)), stream)


def show_history(trace: Trace, question: str, ascii: bool, file: TextIO | None = None) -> None:
    from tracer.views.text.why import Why

    stream = file or terminal.standard_output()
    why = Why(trace, History(trace), terminal.layout_for(stream, ascii))
    terminal.write_lines(why.lines(question), stream)
