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
        self._last_error = ("", -1)  # its name, and how many events there were

    def name_error(self, name: str) -> None:
        """Some events say only that a call raised. The exception's type follows a moment later."""
        for draft in self.awaiting_error_name:
            draft.error = name
        self.awaiting_error_name, self._last_error = [], (name, len(self._events))

    def error_in_flight(self) -> str | None:
        """The exception that was named last, if nothing has been called since."""
        name, moment = self._last_error
        return name if moment == len(self._events) else None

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
        draft = Draft(kind, function, parent, frame, routine)
        caller = site = frame if routine is None else frame.f_back
        if parent is not None:
            draft.shadow = parent.shadow
        if parent is None or caller is not parent.frame:
            site = self._call_site(caller, parent) or caller
        if site is not None:
            draft.caller, draft.caller_offset, draft.called_directly = (
                site.f_code,
                site.f_lasti,
                site is caller,
            )
        if self._number:
            draft.thread = self._number
            if parent is None:
                starter = self.recorder.thread_starters.get(threading.current_thread())
                draft.started_by = _innermost_open(starter)
        if len(self._events) < self.recorder.next_milestone or self.recorder.pass_milestone():
            self._events.append(draft)
            self.stack.append(draft)
        return draft

    def _call_site(self, site: FrameType | None, parent: Draft | None) -> FrameType | None:
        """The nearest frame of the enclosing event or of the user's code: those between are plumbing."""
        enclosing = None if parent is None else parent.frame
        while site is not None and site is not enclosing:
            routine = self._catalogue.routine(site)
            # A function that is defined inside the enclosing one shares its lines.
            if routine.origin == "user" or (
                parent and routine.function.startswith(parent.function + ".<locals>")
            ):
                break
            site = site.f_back
        return site


def _innermost_open(draft: Draft | None) -> Draft | None:
    while draft is not None and draft.frame is None:
        draft = draft.parent
    return draft
