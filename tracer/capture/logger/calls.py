"""The calls of a recording, and each thread's stack of those that are open."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable
from functools import partial
from types import CodeType, FrameType
from typing import TYPE_CHECKING, Any

from tracer.capture.inspection import class_name, traceback_entries
from tracer.capture.logger.functions.callee import Callee
from tracer.capture.logger.functions.describer import Want
from tracer.trace.events import Event, Kind
from tracer.trace.values import Argument, Value

if TYPE_CHECKING:
    from tracer.capture.logger.recorder import Recorder


# How much is recorded of the ops directly inside a call.
INNER_OPS = 0  # they are parts of another op, and their numbers are not read
NAMED_OPS = 1  # they are the program's, but PyTorch's operators would add nothing to their names
OPERATORS = 2  # they are the program's, and PyTorch's operators are listened to

# A speed trick: Python tells a profile function of each call of a builtin, but not of a partial.
_get_profile, _set_profile = partial(sys.getprofile), partial(sys.setprofile)


class Call:
    """An event while it is being recorded. It has every field of `Event`, at first with its default."""

    # A speed trick: what most calls have gets a slot. The rest falls back on the class.
    __slots__ = (
        "step", "kind", "function", "parent", "end", "module", "path", "args", "result", "error", "name",
        "registry", "file", "line", "return_line", "caller_file", "caller_line", "outer", "frame", "callee",
        "snapshot", "caller", "caller_offset", "subject", "kept", "finish", "op_detail", "want", "silent",
        "may_run_hooks", "__dict__",
    )  # fmt: skip

    step: Any  # None if it is no event and inside none
    end: int | None
    name: Any
    registry: str | None
    args: tuple[Argument, ...]
    result: Value | None
    error: str | None
    return_line: int | None

    outer: Any  # the Call around it; None only at the bottom of a stack
    frame: Any  # until the call is over
    callee: Any  # None for native code
    snapshot: Any  # the ModuleSnapshot of the module that the event concerns, if any
    caller: CodeType | None  # the call site: the code, and the offset of the instruction in it
    caller_offset: int

    # Live objects, which are dropped when the call is over.
    subject: Any  # the module, optimizer or op whose method this is
    kept: Any  # whatever else `finish` needs

    finish: Callable[[CallStack, Call, Any], object] | None  # gets the result, None after an error
    op_detail: int
    want: Want | None  # how much to say of its result; None if `finish` says it, or nothing does
    silent: bool  # nothing inside is recorded
    may_run_hooks: bool
    # If a library's plain function made the call: its code, the offset, and whether it did so itself.
    written_at: tuple[CodeType, int, bool] | None = None
    did_its_work = False  # tells a pre-hook from a post-hook when one function is both
    hook_runs: dict[tuple[str, int, int], int] | None = None

    def __init__(
        self, kind: Kind | None, function: str, frame: FrameType | None, callee: Callee | None
    ) -> None:
        self.kind = kind
        self.function = function
        self.frame = frame
        self.callee = callee
        self.end = self.result = self.error = self.name = self.registry = self.return_line = None
        self.caller = self.subject = self.kept = self.finish = None
        self.silent = self.may_run_hooks = False
        self.args = ()
        self.want = "known"

    if TYPE_CHECKING:

        def __getattr__(self, field: str) -> Any: ...
        def __setattr__(self, field: str, value: object) -> None: ...


for _field in Event._fields:
    if _field not in Call.__slots__:
        setattr(Call, _field, Event._field_defaults[_field])


class CallStack:
    def __init__(self, recorder: Recorder) -> None:
        self.recorder = recorder
        self.registries = recorder.registries
        self.describer = recorder.registries.describer
        self.top = bottom = Call(None, "", None, None)  # it stands for the program, and is no event
        bottom.outer = bottom.step = bottom.snapshot = None
        bottom.op_detail = OPERATORS
        self.aside = bottom  # while this call is open, PyTorch's operators must not be listened to
        self.provenance = recorder.provenance
        self.arguments = recorder.arguments
        self.operators: Any = None  # the OperatorListener, on PyTorch
        self.traces_operators = False  # whether PyTorch's operators reach us at the moment
        self.is_busy = False  # with work of our own
        self.installer: Any = None  # of our profile function, if this thread is traced by one
        self.last_closed = bottom
        self.is_first = not recorder.stacks
        self.node_modules: list[tuple[int, int | None]] = []
        recorder.graphs.node_modules.append(self.node_modules)
        self._number: int | None = (
            0 if self.is_first else None
        )  # the others get theirs with their first event
        self._calls = recorder.calls
        recorder.stacks.append(self)

    def open(self, kind: Kind, function: str, frame: FrameType, callee: Callee | None) -> Call:
        """Log a call that is starting. For native code, `frame` is the caller's."""
        outer, calls = self.top, self._calls
        call = Call(kind, function, frame, callee)
        call.outer, call.parent = outer, outer.step
        call.snapshot, call.op_detail = outer.snapshot, outer.op_detail
        site = frame if callee is None else frame.f_back
        if site is not outer.frame and (nearest := self._call_site(site, call)) not in (site, None):
            site, call.indirect = nearest, True
        if site is not None:
            call.caller, call.caller_offset = site.f_code, site.f_lasti
        if self._number != 0:
            self._note_thread(call)
        if len(calls) < self.recorder.next_milestone or self.recorder.pass_milestone():
            call.step = len(calls) + 1  # before the log has it: Ctrl-C may arrive at any call
            calls.append(call)
            step = len(calls)
            while calls[step - 1] is not call:  # another thread came in between
                step -= 1
            call.step, self.top = step, call
        else:
            call.step = None
        return call

    def open_unrecorded(self, frame: FrameType, callee: Callee) -> Call:
        """On the stack, but not among the events. To the calls inside, it stands for the one outside."""
        outer = self.top
        call = self.top = Call(outer.kind, outer.function, frame, callee)
        call.outer, call.op_detail, call.want = outer, INNER_OPS, None
        for field in ("step", "snapshot", "subject", "args", "hooks"):
            setattr(call, field, getattr(outer, field))
        return call

    def close(self) -> Call:
        call = self.top
        call.end = len(self._calls)
        call.frame = call.subject = call.kept = None
        self.top, self.last_closed = call.outer, call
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

    def suspend_tracing(self) -> object:
        """For work of ours outside a callback. `resume_tracing` takes the result."""
        self.is_busy = True
        ours = self.installer and self.installer.reference and self.installer.reference()
        if ours is None or ours is not _get_profile():
            return None
        _set_profile(None)
        return ours

    def resume_tracing(self, profile_function: Any) -> None:
        self.is_busy = False
        if profile_function is not None:
            _set_profile(profile_function)

    def reconsider_operators(self) -> None:
        """Whether to trace them is decided anew once the current event is dealt with."""
        if self.operators is not None:
            self.operators.followed = None

    @property
    def is_aside(self) -> bool:
        return self.aside.frame is not None

    def discard(self, call: Call) -> None:
        """Take an event back, if no other has come since."""
        if self._calls[-1] is call and not self.recorder.loops.refers_to(call.step):
            del self._calls[-1]

    def open_calls(self) -> list[Call]:
        """Innermost first."""
        calls, call = [], self.top
        while call.outer is not None:
            calls.append(call)
            call = call.outer
        return calls

    def _call_site(self, site: FrameType | None, call: Call) -> FrameType | None:
        """The nearest frame of the enclosing event or of the user's code: those between are no events."""
        outer = self.top
        while site is not None and site is not outer.frame:
            callee = self.recorder.callee_of(site)
            # A function that is defined inside the enclosing one shares its lines.
            if callee.origin == "user" or (
                outer.function and callee.function.startswith(outer.function + ".<locals>")
            ):
                break
            if callee.origin == "library" and call.written_at is None:
                call.written_at = site.f_code, site.f_lasti, site is call.frame or site is call.frame.f_back
            site = site.f_back
        return site

    def _note_thread(self, call: Call) -> None:
        call.thread = self._number = self._number or next(self.recorder.thread_numbers)
        if call.parent is None:
            starter = self.recorder.thread_starters.get(threading.current_thread())
            while starter is not None and starter.frame is None:
                starter = starter.outer
            call.started_by = starter and starter.step
