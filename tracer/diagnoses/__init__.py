"""`diagnose(trace)`: the classic mistakes, each found by one rule from the recorded facts."""

import re

from tracer.analysis.adapters import adapter_for
from tracer.analysis.origins import source_line
from tracer.diagnoses.edits import Edit
from tracer.diagnoses.evidence import Evidence
from tracer.diagnoses.finding import SEVERITIES, Finding, Severity
from tracer.diagnoses.registry import all_rules
from tracer.trace import Trace

__all__ = ["Edit", "Finding", "Severity", "diagnose"]

_ALLOWANCE = r"#\s*tracer:\s*allow\s+([a-z, -]+)"


def diagnose(trace: Trace) -> list[Finding]:
    """The findings, gravest first and then in the order of their steps. Give it a whole trace.

    A rule reports each line once, however often a loop came by.
    """
    evidence = Evidence(trace)
    found, is_explained, symptoms = [], False, set[str]()
    trains = bool(evidence.events.of_kind("backward"))
    for rule in all_rules(trains, raises=bool(trace.failure or evidence.events.failures)):
        for mistake in () if rule.is_last_resort and is_explained else rule.search(evidence):
            event = trace.event(mistake.step) if mistake.step else None
            if event and not adapter_for(trace, event.module).is_checked(event):
                continue
            is_explained |= mistake.severity == "error"
            places = (mistake.file, mistake.line), mistake.seen_at
            if not any(_is_allowed(rule.name, source_line(trace, place)) for place in places):
                found.append(Finding(rule.name, *mistake[:7], rule.lesson, mistake.edits))
                symptoms.update(() if mistake.severity == "note" else rule.explains)
    found = [finding for finding in found if finding.rule not in symptoms or finding.severity == "error"]
    found.sort(key=lambda finding: (SEVERITIES.index(finding.severity), finding.step))
    once: dict[tuple[str, str | None, int | str], Finding] = {}
    for finding in found:
        once.setdefault((finding.rule, finding.file, finding.line or finding.message), finding)
    return list(once.values())


def _is_allowed(rule: str, line: str) -> bool:
    """A line that does it on purpose says so: `# tracer: allow direct-forward`."""
    allowance = re.search(_ALLOWANCE, line)
    return bool(allowance and rule in re.split(r"[, ]+", allowance[1]))
