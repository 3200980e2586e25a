"""What is kept of every round, recorded or not: its loss, and now and then the parameters' gradients."""

from __future__ import annotations

import math
from collections.abc import Hashable
from typing import TYPE_CHECKING, Any, NamedTuple

from tracer.capture.logger.loops.rounds import RoundPart
from tracer.trace.tables import ParameterStats, Round
from tracer.trace.values import Summary, norm

if TYPE_CHECKING:
    from tracer.capture.logger.loops.nonfinite import Cause
    from tracer.capture.logger.recorder import Recorder

_MAX_WAITING = 1024  # losses that are still on a device
_SPACING = 1.25  # the parameters are read again after this many times as many passes


class _Loss(NamedTuple):
    number: Any  # a float, or a function that fetches it from a device
    cause: Cause | None  # where it stopped being finite


class Metrics:
    def __init__(self, recorder: Recorder) -> None:
        self.rounds: list[Round] = []  # those that have steps
        self.evaluations: list[int] = []  # those that have a loss and no backward pass
        self.fatal_cause: Cause | None = None
        self._recorder = recorder
        self._losses: list[Any] = []
        self._checkups: list[tuple[RoundPart, int, float | None, bool | None]] = []
        self._latest: list[tuple[RoundPart, int, float | None, bool | None]] = []  # each pass replaces these
        self._passes: dict[Hashable, tuple[int, int]] = {}  # by line: how many, and when to look next
        self._last_seen: dict[int, Summary | None] = {}

    def note_loss(self, part: RoundPart, loss: object) -> None:
        """The round's last loss counts, unless an earlier backward pass had one that was not finite."""
        backend, watch = self._recorder.describer.backend_of_tensor(loss), self._recorder.watch
        if backend is None or not self._recorder.summaries.are_wanted:
            return
        earlier = part.loss.number if part.loss is not None and part.has_backward else None
        if (number := backend.number(loss)) is not None and (
            type(earlier) is not float or math.isfinite(earlier)
        ):
            part.loss = _Loss(number, watch.cause_of(loss) if watch else None)

    def note_round(self, part: RoundPart) -> None:
        assert part.number is not None and part.after is not None
        if part.until > part.after:
            self.rounds.append(Round(part.number, part.after, part.until))
        number, cause = part.loss or (None, None)
        self._losses += [*[None] * (part.number - 1 - len(self._losses)), number]  # Ctrl-C may have cost one
        if number is not None and not part.has_backward:
            self.evaluations.append(part.number)
        if cause is not None and self.fatal_cause is None:
            self.fatal_cause = cause
            self._recorder.stop_watching()
        if len(self._losses) % _MAX_WAITING == 0:
            self._fetch_losses()

    def look_at_parameters(self, part: RoundPart, site: Hashable, is_kept: bool) -> None:
        """After a backward pass: in each recorded round, and ever more rarely in the others."""
        count, due = self._passes.get(site, (0, 0))
        if is_kept:
            count = due = 0
        self._passes[site] = count + 1, int(count * _SPACING) + 1 if count >= due else due
        is_due = count >= due
        if not self._recorder.summaries.are_wanted or not (is_due or self._recorder.settings.follows_numbers):
            return
        self._latest = []
        for known in self._recorder.provenance.parameters():
            parameter, backend = known.reference(), known.backend
            now, before = backend.summary(parameter), self._last_seen.get(known.serial)
            self._last_seen[known.serial] = now if is_due else before
            gradient = backend.grad(parameter)
            size = None if gradient is None else norm(backend.summary(gradient), known.form.numel)
            changed = None if None in (now, before) else now != before
            (self._checkups if is_due else self._latest).append((part, known.serial, size, changed))

    def losses(self) -> tuple[float | None, ...]:
        self._fetch_losses()
        return tuple([math.nan if loss != loss else loss for loss in self._losses])  # one NaN for all

    def checkups(self) -> tuple[ParameterStats, ...]:
        """Of several backward passes in one round, the last counts."""
        merged: dict[tuple[int, int], ParameterStats] = {}
        for part, tensor, size, changed in self._checkups + self._latest:
            assert part.number is not None
            earlier = merged.get((part.number, tensor))
            changed = changed if earlier is None else earlier.changed or changed
            merged[part.number, tensor] = ParameterStats(part.number, tensor, size, changed)
        return tuple(merged.values())

    def _fetch_losses(self) -> None:
        self._losses[-_MAX_WAITING:] = [n() if callable(n) else n for n in self._losses[-_MAX_WAITING:]]
