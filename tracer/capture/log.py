"""The calls of a recording, and each thread's stack of those that are open."""

from __future__ import annotations

import threading
from collections.abc import Callable
from types import CodeType, FrameType
from typing import TYPE_CHECKING, Any

from tracer.capture.callee import Callee
from tracer.capture.inspection import class_name, traceback_entries
from tracer.trace.events import Event, Kind

if TYPE_CHECKING:
    from tracer.capture.recorder import Recorder


class Call:
    """An event while it is being recorded. It has every field of `Event`, at first with its default."""

    step: int
    shadow: Any = None  # the Shadow of the module that the event concerns, if any

    # The call site: the code, and the offset of the instruction in it.
    caller: CodeType | None = None
    caller_offset = 0

    # Live objects, which are dropped when the call is over.
    subject: Any = None  # the module, optimizer or op whose method this is
    kept: Any = None  # whatever else `finish` needs

    finish: Callable[[CallStack, Call, Any], object] | None = None  # gets the result, None after an error
    silent = False  # nothing inside is recorded
    may_run_hooks = False
    did_its_work = False  # tells a pre-hook from a post-hook when one function is both
    hook_runs: dict[tuple[str, int, int], int] | None = None

    def __init__(self, outer: Call | None, frame: FrameType | None, callee: Callee | None) -> None:
        self.outer: Any = outer  # None only at the bottom of a stack
        self.frame: Any = frame  # until the call is over
        self.callee: Any = callee  # None for native code

    if TYPE_CHECKING:

        def __getattr__(self, field: str) -> Any: ...
        def __setattr__(self, field: str, value: object) -> None: ...


for _field in Event._fields:
    setattr(Call, _field, Event._field_defaults.get(_field))


class CallStack:
    def __init__(self, recorder: Recorder) -> None:
        self.recorder = recorder
        self.registries = recorder.registries
        self.describer = recorder.registries.describer
        self.top = self.bottom = Call(None, None, None)  # the bottom stands for the program, and is no event
        self._number = len(recorder.stacks)
        self._calls = recorder.calls
        recorder.stacks.append(self)

    def open(self, kind: Kind, function: str, frame: FrameType, callee: Callee | None) -> Call:
        """Log a call that is starting. For native code, `frame` is the caller's."""
        outer, calls = self.top, self._calls
        call = Call(outer, frame, callee)
        call.kind, call.function, call.parent, call.shadow = kind, function, outer.step, outer.shadow
        site = frame if callee is None else frame.f_back
        if site is not outer.frame and (nearest := self._call_site(site)) not in (site, None):
            site, call.indirect = nearest, True
        if site is not None:
            call.caller, call.caller_offset = site.f_code, site.f_lasti
        if self._number:
            self._note_thread(call)
        if len(calls) < self.recorder.next_milestone or self.recorder.pass_milestone():
            calls.append(call)
            step = len(calls)
            while calls[step - 1] is not call:  # another thread came in between
                step -= 1
            call.step, self.top = step, call
        return call

    def open_unrecorded(self, frame: FrameType, callee: Callee) -> Call:
        """On the stack, but not among the events."""
        outer = self.top
        call = self.top = Call(outer, frame, callee)
        call.step, call.shadow = outer.step, outer.shadow
        return call

    def close(self) -> Call:
        call = self.top
        call.end = len(self._calls)
        call.frame = call.subject = call.kept = None
        self.top = call.outer
        return call

    def reopen(self, call: Call, frame: FrameType) -> None:
        call.outer, call.frame, self.top = self.top, frame, call

    def note_failure(self, error: BaseException) -> None:
        """If we were displaced while an exception was on its way out, its traceback shows what it ended."""
        lines = {id(entry.tb_frame): entry.tb_lineno for entry in traceback_entries(error)}
        for call in self.open_calls():
            if id(call.frame) in lines:
                call.error, call.end = class_name(type(error)), len(self._calls)
                call.return_line = lines[id(call.frame)] if call.callee else None

    def discard(self, call: Call) -> None:
        """Take an event back, if no other has come since."""
        if self._calls[-1] is call:
            del self._calls[-1]

    def open_calls(self) -> list[Call]:
        """Innermost first."""
        calls, call = [], self.top
        while call.outer is not None:
            calls.append(call)
            call = call.outer
        return calls

    def _call_site(self, site: FrameType | None) -> FrameType | None:
        """The nearest frame of the enclosing event or of the user's code: those between are plumbing."""
        outer = self.top
        while site is not None and site is not outer.frame:
            callee = self.recorder.callee_of(site)
            # A function that is defined inside the enclosing one shares its lines.
            if callee.origin == "user" or (
                outer.function and callee.function.startswith(outer.function + ".<locals>")
            ):
                break
            site = site.f_back
        return site

    def _note_thread(self, call: Call) -> None:
        call.thread = self._number
        if call.parent is None:
            starter = self.recorder.thread_starters.get(threading.current_thread())
            while starter is not None and starter.frame is None:
                starter = starter.outer
            call.started_by = starter and starter.step
