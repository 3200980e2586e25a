"""One thread's entries and returns, passed to their handlers in the same way for both event sources."""

from types import FrameType, ModuleType
from typing import Any

from tracer.capture.describer import ITEMS_AT_DEPTH
from tracer.capture.handlers import hooks, methods, natives
from tracer.capture.log import Call, CallStack
from tracer.capture.recorder import Recorder
from tracer.trace.values import GroupValue


class ThreadEvents:
    def __init__(self, recorder: Recorder) -> None:
        self.stack = CallStack(recorder)
        self.lost_its_place = False
        self.awaiting_error_name: list[Call] = []
        self._calls = recorder.calls
        self._catalogue = recorder.catalogue
        self._describe = self.stack.describer.describe
        self._suspended: dict[int, Call] = {}  # generators, by the id of their frame
        self._last_error = ("", -1)  # its name, and how many events there were

    def enter(self, frame: FrameType) -> None:
        callee = self._catalogue.callees.get(id(frame.f_code)) or self._catalogue.callee_of(frame)
        stack = self.stack
        top = stack.top
        if top.silent:
            return
        if top.may_run_hooks and hooks.enter_if_hook(stack, frame, callee):
            if callee.kind != "call":  # a module used as a hook is called, too
                return
        elif callee.backend is None and methods.enter_if_odd_forward(stack, frame, callee):
            return
        if callee.enter is not None:
            if callee.is_generator:
                self._suspended.pop(id(frame), None)
            callee.enter(stack, frame, callee)

    def leave(self, frame: FrameType, result: object, error: str | None = None) -> list[Call]:
        """A frame returned or raised. Gives the calls that this ended."""
        stack, ended = self.stack, []
        while (call := stack.top).frame is frame:
            if call.callee is not None and not call.silent:
                call.return_line = frame.f_lineno
                if error is not None:
                    call.error = error
                elif not call.callee.is_generator:
                    call.result = self._describe(result)
                if call.finish is not None:
                    call.finish(stack, call, result)
            ended.append(stack.close())
        return ended

    def suspend(self, frame: FrameType, value: object) -> None:
        """A generator is one event, whose result is all that it yielded."""
        call = self.stack.top
        if isinstance(so_far := call.result, GroupValue):
            more = (self._describe(value, 1),) if so_far.size < ITEMS_AT_DEPTH[0] else ()
            call.result = GroupValue(so_far.type, so_far.size + 1, so_far.items + more)
        call.return_line = frame.f_lineno
        self._suspended[id(frame)] = self.stack.close()

    def resume(self, frame: FrameType) -> None:
        call = self._suspended.pop(id(frame), None)
        if call is not None and call.callee.code is frame.f_code:
            self.stack.reopen(call, frame)

    def enter_native(self, frame: FrameType, builtin: Any, owner: object) -> None:
        """`frame` calls a builtin function, or a builtin method of `owner`."""
        stack = self.stack
        if stack.top.silent or (
            stack.top.may_run_hooks and hooks.enter_if_native_hook(stack, frame, builtin)
        ):
            return
        if owner is None or type(owner) is ModuleType:
            native, owner = self._catalogue.native_function(builtin), None
        else:
            native = self._catalogue.native_method(builtin.__name__, type(owner))
        if native is not None:
            natives.enter_native(stack, frame, native, owner)

    def leave_native(self, frame: FrameType, error: str | None = None) -> list[Call]:
        stack, ended = self.stack, []
        while (call := stack.top).frame is frame and call.callee is None:
            call.error = error
            ended.append(stack.close())
        return ended

    def name_error(self, name: str) -> None:
        """Some events say only that a call raised. The exception's type follows a moment later."""
        for call in self.awaiting_error_name:
            call.error = name
        self.awaiting_error_name, self._last_error = [], (name, len(self._calls))

    def error_in_flight(self) -> str | None:
        """The exception that was named last, if nothing has been called since."""
        name, moment = self._last_error
        return name if moment == len(self._calls) else None

    def find_place(self, frame: FrameType | None) -> None:
        """Close the calls whose return we missed because Python's stack was full."""
        running = {id(None)}  # the bottom of the stack has no frame
        while frame is not None:
            running.add(id(frame))
            frame = frame.f_back
        while id(self.stack.top.frame) not in running:
            self.stack.close().error = "RecursionError"
        self.lost_its_place = False
