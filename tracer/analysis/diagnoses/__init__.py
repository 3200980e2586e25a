"""`diagnose(trace)`: the classic mistakes, each found by one rule from the recorded facts."""

import re
from collections.abc import Callable, Iterable

from tracer.analysis.diagnoses import calling, crashes, learning, loading, losses, modes, registration
from tracer.analysis.diagnoses.evidence import Evidence
from tracer.analysis.diagnoses.finding import SEVERITIES, Finding, Severity
from tracer.trace import Trace

__all__ = ["Finding", "Severity", "diagnose"]

_RULES: tuple[Callable[[Evidence], Iterable[Finding]], ...] = (
    registration.unregistered_module,
    registration.unregistered_tensor,
    calling.missing_super_init,
    calling.direct_forward,
    crashes.shape_mismatch,
    crashes.device_mismatch,
    loading.load_mismatch,
    modes.train_mode_inference,
    modes.functional_dropout,
    learning.stale_gradients,
    learning.not_optimized,
    losses.broadcast_loss,
    losses.double_softmax,
    calling.unused_module,
)
_ALLOWANCE = re.compile(r"#\s*tracer:\s*allow\s+([a-z, -]+)")


def diagnose(trace: Trace) -> list[Finding]:
    """The findings, gravest first and then in the order of their steps. Give it a whole trace.

    A rule reports each line once, however often a loop came by.
    """
    evidence = Evidence(trace)
    found = [finding for rule in _RULES for finding in rule(evidence) if not _is_allowed(finding, trace)]
    found.sort(key=lambda finding: (SEVERITIES.index(finding.severity), finding.step))
    once: dict[tuple[str, str | None, int | str], Finding] = {}
    for finding in found:
        once.setdefault((finding.rule, finding.file, finding.line or finding.message), finding)
    return list(once.values())


def _is_allowed(finding: Finding, trace: Trace) -> bool:
    """A line that does it on purpose says so: `# tracer: allow direct-forward`."""
    source = trace.files.get(finding.file or "")
    allowance = source and _ALLOWANCE.search(source.lines.get(finding.line or 0, ""))
    return bool(allowance and finding.rule in re.split(r"[, ]+", allowance[1]))
