"""One thread's stack of open calls: opening an event at its call site, and mending the stack."""

import threading
from types import FrameType

from tracer.capture.draft import Draft
from tracer.capture.inspection import (
    class_name,
)
from tracer.capture.recorder import Recorder
from tracer.capture.routines import Routine
from tracer.trace import Kind


class CallStack:
    def __init__(self, recorder: Recorder) -> None:
        self.recorder = recorder
        self.stack: list[Draft] = []
        self.lost_its_place = False
        self.awaiting_error_name: list[Draft] = []
        self._number = len(recorder.threads)
        recorder.threads.append(self)
        self._events = recorder.events
        self._catalogue = recorder.catalogue

    def name_error(self, name: str) -> None:
        """Some events say only that a call raised. The exception's type follows a moment later."""
        for draft in self.awaiting_error_name:
            draft.error = name
        self.awaiting_error_name = []

    def leave_native(self, frame: FrameType, error: str | None = None) -> list[Draft]:
        ended = []
        while self.stack and self.stack[-1].frame is frame and self.stack[-1].routine is None:
            draft = self.stack.pop()
            draft.error, draft.end = error, len(self._events)
            draft.release()
            ended.append(draft)
        return ended

    def find_place(self, frame: FrameType | None) -> None:
        """Close the calls whose return we missed because Python's stack was full."""
        running = set()
        while frame is not None:
            running.add(id(frame))
            frame = frame.f_back
        while self.stack and id(self.stack[-1].frame) not in running:
            draft = self.stack.pop()
            draft.error, draft.end = "RecursionError", len(self._events)
            draft.release()
        self.lost_its_place = False

    def close_all(self, error: BaseException | None) -> None:
        """If we were displaced while an exception was on its way out, its traceback shows what it ended."""
        failed, entry = {}, error.__traceback__ if error else None
        while entry is not None:
            failed[id(entry.tb_frame)], entry = entry.tb_lineno, entry.tb_next
        for draft in self.stack:
            if id(draft.frame) in failed:
                draft.error, draft.end = class_name(type(error)), len(self._events)
                draft.return_line = failed[id(draft.frame)] if draft.routine else None

    def _open(
        self, kind: Kind, function: str, parent: Draft | None, frame: FrameType, routine: Routine | None
    ) -> Draft:
        draft = Draft(kind, function, parent, frame)
        draft.routine = routine
        if parent is not None:
            draft.shadow = parent.shadow
        if self._number:
            draft.thread = self._number
            if parent is None:
                starter = self.recorder.thread_starters.get(threading.current_thread())
                draft.started_by = _innermost_open(starter)
        self._note_call_site(draft, frame if routine is None else frame.f_back, parent)
        if len(self._events) >= self.recorder.max_events:
            limit = self.recorder.max_events
            self.recorder.halt(
                f"recording stopped at the limit of {limit:,} events; raise it with --max-events"
            )
        else:
            self._events.append(draft)
            self.stack.append(draft)
        return draft

    def _note_call_site(self, draft: Draft, caller: FrameType | None, parent: Draft | None) -> None:
        """The nearest line in the enclosing event or in the user's code: frames between are plumbing."""
        enclosing = None if parent is None else parent.frame
        site, origin_of = caller, self._catalogue.origins.of
        while site is not None and site is not enclosing and origin_of(site.f_code.co_filename) != "user":
            if enclosing is not None and any(site.f_code is inner for inner in enclosing.f_code.co_consts):
                break  # a function defined inside the enclosing one: its lines are that one's too
            site = site.f_back
        site = site or caller
        if site is not None:
            draft.caller, draft.caller_offset, draft.called_directly = (
                site.f_code,
                site.f_lasti,
                site is caller,
            )


def _innermost_open(draft: Draft | None) -> Draft | None:
    while draft is not None and draft.frame is None:
        draft = draft.parent
    return draft
