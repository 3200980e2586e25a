"""What all the threads of one recording share."""

from collections.abc import Callable, Sequence

from tracer.capture.arguments import ArgumentReader
from tracer.capture.backend import Backend
from tracer.capture.classify import Catalogue
from tracer.capture.graphs import GraphReader
from tracer.capture.hook_identity import TensorHookOwners
from tracer.capture.inspection import WeakTable
from tracer.capture.log import Call, CallStack
from tracer.capture.registries import RegistryWatcher
from tracer.capture.updates import UpdateWatcher

MILESTONE = 50_000


class Recorder:
    def __init__(self, backends: Sequence[Backend], max_events: int) -> None:
        self.backends = backends
        self.max_events = max_events
        self.calls: list[Call] = []
        self.gaps: list[str] = []
        self.active = True
        self.was_cut = False
        self.next_milestone = min(max_events, MILESTONE)
        self.on_milestone: Callable[[int], None] = lambda count: None
        self.on_halt: list[Callable[[], None]] = []
        self.catalogue = Catalogue(backends)
        self.callee_of = self.catalogue.callee_of
        self.registries = RegistryWatcher(backends, self.calls)
        self.read_arguments = ArgumentReader(self.registries.describer).read
        self.updates = UpdateWatcher(self.registries.describer)
        self.graphs = GraphReader(self.registries.describer, max(max_events, 10_000), self.updates.note_leaf)
        self.tensor_hooks = TensorHookOwners()
        self.thread_starters: WeakTable[Call] = WeakTable()
        self.stacks: list[CallStack] = []

    def note_gap(self, reason: str) -> None:
        if reason not in self.gaps:
            self.gaps.append(reason)

    def pass_milestone(self) -> bool:
        """Report progress, and say whether there is room for more events."""
        count = len(self.calls)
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
        for stack in self.stacks:
            for _ in stack.open_calls():
                stack.close()
        self.calls.clear()
        self.registries.forget_objects()
        self.updates.forget_objects()
        self.graphs.op_modules.clear()
        self.thread_starters.clear()
