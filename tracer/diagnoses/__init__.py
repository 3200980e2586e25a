"""`diagnose(trace)`: the classic mistakes, each found by one rule from the recorded facts."""

import re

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
    found = [Finding(r.name, *mistake, r.lesson) for r in all_rules() for mistake in r.search(evidence)]
    found = [finding for finding in found if not _is_allowed(finding, trace)]
    found.sort(key=lambda finding: (SEVERITIES.index(finding.severity), finding.step))
    once: dict[tuple[str, str | None, int | str], Finding] = {}
    for finding in found:
        once.setdefault((finding.rule, finding.file, finding.line or finding.message), finding)
    return list(once.values())


def _is_allowed(finding: Finding, trace: Trace) -> bool:
    """A line that does it on purpose says so: `# tracer: allow direct-forward`."""
    source = trace.files.get(finding.file or "")
    allowance = source and re.search(_ALLOWANCE, source.lines.get(finding.line or 0, ""))
    return bool(allowance and finding.rule in re.split(r"[, ]+", allowance[1]))
