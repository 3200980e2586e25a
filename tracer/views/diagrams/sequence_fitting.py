"""Choosing as many of the focused events as one sequence diagram can hold."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from tracer.analysis.focus import Focus, Focused
from tracer.analysis.labels.formatting import plural
from tracer.analysis.phases import levels_down
from tracer.trace.events import Event

MAX_NESTING = 40
_RUN_LENGTHS = (48, 24, 16, 12, 8, 6, 4, 3)


class Limits(NamedTuple):
    modules: int
    messages: int


def limits_for(focus: Focus) -> Limits:
    """Whoever asks for more detail, or for a certain depth, accepts a larger figure."""
    if focus.detail == "all" or focus.depth is not None:
        return Limits(60, 1200)
    return Limits(24, 400) if focus.detail == "calls" else Limits(14, 120)


@dataclass
class Selection:
    children: dict[int | None, list[Event]] = field(default_factory=dict)
    closed: set[int] = field(default_factory=set)  # steps whose inside is left out
    skipped: dict[int, list[Event]] = field(default_factory=dict)  # the calls left out after a step
    notes: list[str] = field(default_factory=list)
    count: int = 0
    fits: bool = True


def select(shown: Focused, limits: Limits) -> Selection:
    """Give up the deepest modules first, then the middle of long runs of calls, and last the end."""
    levels = [levels_down(info) for info in shown.modules]
    top = min((levels[module] for module in shown.tops or ()), default=0)
    levels = [level - top for level in levels]
    deepest = max(levels, default=0)
    for depth, run in _attempts(min(deepest, limits.modules)):
        selection = _select(shown, limits, levels, depth, run)
        if selection.fits:
            break
    how = []
    if depth is not None:
        how.append(f"what is inside the modules {plural(depth, 'level')} down")
    elif selection.closed:
        how.append(f"calls nested more than {MAX_NESTING} deep")
    if selection.skipped:
        how.append("the middle of long runs of calls")
    if not selection.fits:
        how.append("the end of the trace")
    if left_out := len(shown.events) - selection.count:
        selection.notes.append(
            f"Folded to fit: {' and '.join(how)} ({plural(left_out, 'message')}). "
            "See more with --module, --phase or --depth."
        )
    return selection


def _attempts(deepest: int) -> Iterator[tuple[int | None, int | None]]:
    yield None, None
    for depth in range(deepest, 0, -1):
        yield depth, None
    for run in _RUN_LENGTHS:
        yield 1 if deepest > 1 else None, run


def _select(
    shown: Focused, limits: Limits, levels: list[int], depth: int | None, run: int | None
) -> Selection:
    selection = Selection()
    modules: set[int] = set()

    def level(event: Event) -> int:
        return -1 if event.module is None or event.kind == "backward" else levels[event.module]

    def inside(step: int | None) -> Iterator[Event]:
        events = shown.children(step)
        if depth is not None:
            # A deeper call stays: the layers of a ModuleList have no shallower call to stand for them.
            events = [e for e in events if level(e) <= depth or e.kind in ("call", "forward")]
        for _, group in itertools.groupby(events, lambda event: shown.phases[event.step]):
            calls = list(group)
            if run is not None and len(calls) > run + 1:
                tail = max(1, run // 3)
                selection.skipped[calls[run - tail - 1].step] = calls[run - tail : -tail]
                del calls[run - tail : -tail]
            yield from calls

    stack = [inside(None)]
    while stack:
        event = next(stack[-1], None)
        if event is None:
            stack.pop()
            continue
        if event.module is not None and event.kind != "backward":
            modules.add(event.module)
        if selection.count == limits.messages or len(modules) > limits.modules:
            selection.fits = False
            break
        selection.count += 1
        selection.children.setdefault(event.parent, []).append(event)
        if len(stack) < MAX_NESTING and (depth is None or level(event) < depth):
            stack.append(inside(event.step))
        elif shown.children(event.step):
            selection.closed.add(event.step)
    return selection
