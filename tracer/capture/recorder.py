"""What all the threads of one recording share."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from tracer.capture import hooks
from tracer.capture.backend import Backend
from tracer.capture.clues import Clues
from tracer.capture.draft import Draft
from tracer.capture.graphs import GraphReader
from tracer.capture.inspection import (
    WeakTable,
)
from tracer.capture.modules import ModuleWatcher
from tracer.capture.routines import Catalogue

if TYPE_CHECKING:
    from tracer.capture.stack import CallStack


MILESTONE = 50_000


class Recorder:
    def __init__(self, backends: Sequence[Backend], max_events: int) -> None:
        self.backends = backends
        self.max_events = max_events
        self.events: list[Draft] = []
        self.gaps: list[str] = []
        self.active = True
        self.was_cut = False
        self.next_milestone = min(max_events, MILESTONE)
        self.on_milestone: Callable[[int], None] = lambda count: None
        self.on_halt: list[Callable[[], None]] = []
        self.catalogue = Catalogue(backends)
        self.modules = ModuleWatcher(backends, self.events)
        self.clues = Clues(self.modules.describer)
        self.graphs = GraphReader(
            self.modules.describer, max(max_events, 10_000), self.clues.updates.note_leaf
        )
        self.tensor_hooks = hooks.TensorHookOwners()
        self.thread_starters: WeakTable[Draft] = WeakTable()
        self.threads: list[CallStack] = []

    def note_gap(self, reason: str) -> None:
        if reason not in self.gaps:
            self.gaps.append(reason)

    def pass_milestone(self) -> bool:
        """Report progress, and say whether there is room for more events."""
        count = len(self.events)
        if self.active:
            self.on_milestone(count)
        if count >= self.max_events:
            self.halt(
                f"recording stopped at the limit of {self.max_events:,} events; raise it with --max-events"
            )
        else:
            self.next_milestone = min(self.max_events, count + MILESTONE)
        return count < self.max_events

    def halt(self, reason: str) -> None:
        """Stop early, and let the program go on at full speed."""
        if self.active:
            self.was_cut = True
            self.note_gap(reason)
            self.deactivate()

    def deactivate(self) -> None:
        self.active = False
        while self.on_halt:
            self.on_halt.pop()()

    def forget_objects(self) -> None:
        for thread in self.threads:
            for draft in thread.stack:
                draft.release()
            thread.stack.clear()
        self.events.clear()
        self.modules.forget_objects()
        self.clues.updates.forget_objects()
        self.graphs.op_modules.clear()
        self.thread_starters.clear()
