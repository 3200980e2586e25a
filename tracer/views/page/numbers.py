"""The numbers of the page: a table for each stop, and the loss curve."""

from tracer.analysis.names import Labels
from tracer.analysis.passes import LACKS_DATA
from tracer.analysis.readings import Reading, Readings
from tracer.analysis.words import number, printable, tensor_label
from tracer.trace import Trace
from tracer.trace.events import Event
from tracer.trace.values import Summary
from tracer.views import numbers
from tracer.views.page.pool import Json, Pool

MAX_ROWS = 32
CURVE_POINTS = 120
_NO_NUMBERS = ("getattr", "kernel")


class NumberTables:
    def __init__(self, trace: Trace, labels: Labels, pool: Pool) -> None:
        self._readings, self._pool = Readings(trace, labels), pool
        self._has_numbers = trace.values is not None

    def tables(self, event: Event) -> tuple[int, int]:
        """The places of what a call got, and of what came of it."""
        if not self._has_numbers or event.kind in _NO_NUMBERS:
            return 0, 0
        has_own = self._readings.has_own(event.step)
        given = self._table(self._readings.given(event)) if event.args or has_own else 0
        return given, self._table(self._readings.outcome(event)) if event.result or has_own else 0

    def _table(self, readings: list[Reading]) -> int:
        rows = [self._pool.place(each, lambda: self._row(each)) for each in readings[:MAX_ROWS]]  # noqa: B023
        return self._pool.place(tuple(rows) or None)

    def _row(self, reading: Reading) -> list[int]:
        """Its name, its form, its numbers, those before, and the step that made it."""
        place, tensor = self._pool.place, reading.tensor
        return [
            place(printable(reading.name)),
            place(printable(tensor_label(tensor)) if tensor else ""),
            place(reading.summary, lambda: _cells(reading.summary)),
            place(reading.before, lambda: _cells(reading.before)),
            (tensor and tensor.source) or 0,
        ]


def _cells(summary: Summary | None) -> list[str]:
    """Five, for the table's columns; or one that spans them."""
    assert summary is not None
    if not summary.std or summary.nonfinite or 0 < len(summary.elements or ()) <= numbers.MAX_ELEMENTS:
        return [numbers.summary_words(summary)]
    return [
        *map(number, (summary.min, summary.max, summary.mean, summary.std)),
        numbers.share(summary.zeros or 0),
    ]


def why_no_numbers(trace: Trace) -> str:
    return {None: LACKS_DATA, "none": "This trace was recorded with --values none."}.get(trace.values, "")


def loss_curve(trace: Trace) -> Json | None:
    """Its points have a round and a height. A recorded round has its first and last step, and its loss."""
    losses, _ = numbers.known_losses(trace)
    if len(losses) < 2:
        return None
    points = numbers.binned(losses, CURVE_POINTS)
    heights = numbers.heights([loss for _, loss in points])
    return {
        "words": numbers.loss_words(losses),
        "points": [
            (at, height and round(height, 3)) for (at, _), height in zip(points, heights, strict=True)
        ],
        "rounds": [
            (each.number, each.after + 1, each.until, "" if loss is None else number(loss))
            for each in trace.rounds
            for loss in trace.losses[each.number - 1 : each.number]
        ],
    }
