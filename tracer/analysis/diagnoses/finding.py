"""What a rule reports."""

from typing import Literal, NamedTuple

Severity = Literal["error", "warning", "note"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")

# Each rule, and the lesson that teaches its mechanism.
LESSONS = {
    "unregistered-module": 2,
    "unregistered-tensor": 5,
    "missing-super-init": 1,
    "direct-forward": 3,
    "shape-mismatch": 1,
    "device-mismatch": 5,
    "load-mismatch": 6,
    "train-mode-inference": 7,
    "functional-dropout": 7,
    "stale-gradients": 9,
    "not-optimized": 9,
    "broadcast-loss": 10,
    "double-softmax": 10,
    "unused-module": 1,
}


class Finding(NamedTuple):
    rule: str
    severity: Severity
    step: int
    file: str | None  # a key of `Trace.files`; None if no line of the user's own led there
    line: int | None
    message: str  # what happened
    why: str  # the mechanism behind it
    fix: str
    lesson: int
