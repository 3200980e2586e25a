"""`diagnose(trace)`: the classic mistakes, each found by one rule from the recorded facts."""

import re

from tracer.analysis.adapters import adapter_for
from tracer.analysis.origins import Place
from tracer.diagnoses.evidence import Evidence
from tracer.diagnoses.finding import SEVERITIES, Finding, Severity
from tracer.diagnoses.registry import all_rules
from tracer.trace import Trace

__all__ = ["Finding", "Severity", "diagnose"]

_ALLOWANCE = r"#\s*tracer:\s*allow\s+([a-z, -]+)"


def diagnose(trace: Trace) -> list[Finding]:
    """The findings, gravest first and then in the order of their steps. Give it a whole trace.

    A rule reports each line once, however often a loop came by.
    """
    evidence = Evidence(trace)
    found, is_explained = [], False
    for rule in all_rules():
        for mistake in () if rule.is_last_resort and is_explained else rule.search(evidence):
            event = trace.event(mistake.step) if mistake.step else None
            if event and not adapter_for(trace, event.module).is_checked(event):
                continue
            is_explained |= mistake.severity == "error"
            places = (mistake.file, mistake.line), mistake.seen_at
            if not any(_is_allowed(rule.name, place, trace) for place in places):
                found.append(Finding(rule.name, *mistake[:7], rule.lesson))
    found.sort(key=lambda finding: (SEVERITIES.index(finding.severity), finding.step))
    once: dict[tuple[str, str | None, int | str], Finding] = {}
    for finding in found:
        once.setdefault((finding.rule, finding.file, finding.line or finding.message), finding)
    return list(once.values())


def _is_allowed(rule: str, place: Place, trace: Trace) -> bool:
    """A line that does it on purpose says so: `# tracer: allow direct-forward`."""
    source = trace.files.get(place[0] or "")
    allowance = source and re.search(_ALLOWANCE, source.lines.get(place[1] or 0, ""))
    return bool(allowance and rule in re.split(r"[, ]+", allowance[1]))
