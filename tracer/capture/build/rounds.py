"""Gives a round the ops that follow its last call and still work on its tensors, as `loss.item()` does."""

import dataclasses
from collections.abc import Iterator

from tracer.trace import Trace
from tracer.trace.events import Event
from tracer.trace.tables import Round
from tracer.trace.values import tensors_in


def extend_rounds(trace: Trace) -> Trace:
    """After a loop's last round, only the lines that have followed an earlier one count."""
    rounds = list(trace.rounds)
    lines: set[tuple[str | None, int | None]] = set()
    for place, own in enumerate(rounds):
        following = rounds[place + 1] if place + 1 < len(rounds) else None
        is_in_loop = following is not None and following.after == own.until
        until = own.until
        for op in _trailing_ops(trace, own, following.until if following else len(trace.events)):
            if not (is_in_loop or (op.caller_file, op.caller_line) in lines):
                break
            lines.add((op.caller_file, op.caller_line))
            until = op.end or op.step
        rounds[place] = own._replace(until=until)
        if following is not None and following.after < until:
            rounds[place + 1] = following._replace(after=until)
    return dataclasses.replace(trace, rounds=tuple([each for each in rounds if each.until > each.after]))


def _trailing_ops(trace: Trace, own: Round, limit: int) -> Iterator[Event]:
    """Up to the first event that is something else. Reading `net.weight` on the way is no obstacle."""
    step = own.until + 1
    while step <= limit:
        event = trace.events[step - 1]
        if event.kind != "getattr":
            sources = [each.source or 0 for argument in event.args for each in tensors_in(argument.value)]
            if event.kind != "function" or max(sources, default=0) <= own.after:
                return
            yield event
        step = (event.end or limit) + 1
