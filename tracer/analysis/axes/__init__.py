"""The axes of a trace's tensors, and their names. docs/axes.md says where names come from.

Each axis is followed forwards through the ops, by `rules.py`. Sizes are never matched: they may all be equal.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from tracer.analysis.labels.formatting import named_shape, shape_label, tensor_label
from tracer.trace import Trace, once_per_trace
from tracer.trace.events import Event
from tracer.trace.values import TensorValue

if TYPE_CHECKING:
    from tracer.analysis.axes.axis import Layout
    from tracer.analysis.axes.follower import Follower

Names = tuple[str | None, ...]


class Axes:
    """Give it the whole trace, not a focused one. Nothing is computed before the first question."""

    def __init__(self, trace: Trace) -> None:
        self._trace = trace

    def of(self, tensor: TensorValue) -> Layout:
        return _follower(self._trace).of(tensor)

    def names(
        self, tensor: TensorValue, call: int | None = None, after: int | None = None, implied: bool = True
    ) -> Names:
        """As the code of the step `call` knows them, when so many steps have been entered.

        By default, that is where the tensor was made. Unless `implied`, only the program's own names count.
        """
        if call is None and tensor.source is not None:
            return self.names_at(tensor, self._trace.event(tensor.source), implied)
        return tuple(_follower(self._trace).names(self.of(tensor), call, after, implied))

    def names_at(self, tensor: TensorValue, event: Event, implied: bool = True) -> Names:
        """As the line that made a call knows them."""
        event = self._trace.event(event.step)
        return self.names(tensor, event.parent or 0, event.end or event.step, implied)

    def label(
        self, tensor: TensorValue, event: Event | None, told: dict[str, int], implied: bool = False
    ) -> str:
        """`[B=2,T=7,48]:int64`, as the line that made `event` knows it. See `named_shape` for `told`."""
        names = self.names_at(tensor, event, implied) if event else self.names(tensor, implied=implied)
        return tensor_label(tensor).replace(shape_label(tensor.shape), named_shape(tensor.shape, names, told))

    def displaced(self, op: Event) -> Layout:
        """The axes that a reshape's arguments put where their elements are not: T in `x.view(T, B)`."""
        return _follower(self._trace).displaced.get(op.step, ())


@once_per_trace
def _follower(trace: Trace) -> Follower:
    from tracer.analysis.axes.follower import Follower  # only now: most screens never ask

    return Follower(trace)
