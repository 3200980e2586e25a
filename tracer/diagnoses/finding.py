"""What a rule reports."""

from typing import Literal, NamedTuple

Severity = Literal["error", "warning", "note"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")


class Mistake(NamedTuple):
    """What a rule yields."""

    severity: Severity
    step: int
    file: str | None  # a key of `Trace.files`; None if no line of the user's own led there
    line: int | None
    message: str  # what happened
    why: str  # the mechanism behind it
    fix: str


class Finding(NamedTuple):
    """A mistake, with its rule and the lesson that teaches it. These are the keys of `check -o`."""

    rule: str
    severity: Severity
    step: int
    file: str | None
    line: int | None
    message: str
    why: str
    fix: str
    lesson: int
