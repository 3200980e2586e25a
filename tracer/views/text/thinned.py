"""The rows that stand where a long run was thinned."""

from tracer.analysis.labels.caveats import left_out
from tracer.analysis.labels.formatting import round_label
from tracer.analysis.labels.names import Labels
from tracer.trace import Trace
from tracer.trace.events import Event
from tracer.trace.values import tensors_in
from tracer.views.rows import Line


class Omissions:
    """Gives each thinned range once, as a view moves down the steps."""

    def __init__(self, trace: Trace) -> None:
        self._trace, self._told = trace, 0

    def before(self, step: int) -> Line:
        """One line for the thinned ranges before a step that were not shown yet; or an empty one."""
        spans, start = self._trace.thinned, self._told
        while self._told < len(spans) and spans[self._told].after < step:
            self._told += 1
        new = spans[start : self._told]
        return [(f"⋯ left out: {left_out(self._trace, new)}", "quiet")] if new else []

    def rest(self) -> Line:
        return self.before(len(self._trace.events) + 1)


def rebuilt_failure(trace: Trace) -> str:
    """For a crash in a thinned round: where its steps are from, and how the same call went before."""
    after = trace.failure.rebuilt_after if trace.failure else None
    if after is None:
        return ""
    words = f"It failed where the run was thinned: the steps from {after + 1} on are read from the traceback."
    calls = [call for call in trace.events[after:] if call.kind in ("call", "function")]
    for call in reversed(calls):
        representative = next((e for e in reversed(trace.events[:after]) if _is_same_call(e, call)), None)
        if representative is not None:
            labels, when = Labels(trace), round_label(trace, representative.step)
            then, now = (
                ", ".join(labels.value(each.value) for each in event.args if tensors_in(each.value))
                for event in (representative, call)
            )
            is_layer = call.kind == "call" and call.module is not None
            name = labels.module(call.module or 0) if is_layer else labels.function(call)
            change = f"{now} here, and {then}" if now and now != then else f"{then} too" if now else then
            if then:
                place = ", in ".join(filter(None, (f"step {representative.step}", when)))
                return f"{words} {name} got {change} at {place}, where it worked."
    return words


def _is_same_call(earlier: Event, call: Event) -> bool:
    same = ("function", "module", "caller_file", "caller_line")
    return earlier.error is None and all(getattr(earlier, field) == getattr(call, field) for field in same)
