"""Listening through sys.monitoring, on Python 3.12 and later."""

import sys
import threading
from collections.abc import Callable
from types import BuiltinFunctionType, CodeType, FrameType, MethodDescriptorType, ModuleType
from typing import Any

from tracer.capture.inspection import class_name
from tracer.capture.listeners.faults import STACK_FULL, give_up
from tracer.capture.listeners.thread import ThreadEvents
from tracer.capture.recorder import Recorder

_monitoring: Any = getattr(sys, "monitoring", None)
_TOOL_NAME = "minitorch-tracer"
_UNRESERVED_TOOL_IDS = (4, 3)  # the others belong to debuggers, coverage, profilers and optimizers


def free_tool_id() -> int | None:
    return next((number for number in _UNRESERVED_TOOL_IDS if _monitoring.get_tool(number) is None), None)


class MonitoringListener:
    def __init__(self, recorder: Recorder, tool_id: int) -> None:
        self._recorder = recorder
        self._tool_id = tool_id
        self._callbacks = self._make_callbacks()

    def start(self) -> None:
        self._recorder.on_halt.append(self._stop_events)
        _monitoring.use_tool_id(self._tool_id, _TOOL_NAME)
        for event, callback in self._callbacks.items():
            _monitoring.register_callback(self._tool_id, event, callback)
        _monitoring.set_events(self._tool_id, sum(self._callbacks))

    def stop(self) -> None:
        listening = False
        if _monitoring.get_tool(self._tool_id) is None:
            _monitoring.use_tool_id(self._tool_id, _TOOL_NAME)  # freeing an id leaves its events switched on
        if _monitoring.get_tool(self._tool_id) == _TOOL_NAME:
            listening = bool(_monitoring.get_events(self._tool_id) & _monitoring.events.PY_START)
            _monitoring.set_events(self._tool_id, 0)
            for event, callback in self._callbacks.items():
                listening &= _monitoring.register_callback(self._tool_id, event, None) is callback
            _monitoring.free_tool_id(self._tool_id)
        if self._recorder.active and not listening:
            self._recorder.note_gap("something took over the recorder's place in sys.monitoring")

    def _stop_events(self) -> None:
        if _monitoring.get_tool(self._tool_id) == _TOOL_NAME:
            _monitoring.set_events(self._tool_id, 0)

    def _make_callbacks(self) -> dict[int, Callable[..., None]]:
        """These run for every call in the program, so each turns away what it can before it calls `hear`."""
        recorder, local = self._recorder, _PerThread(self._recorder)
        callees, idle_builtins = recorder.catalogue.callees, recorder.catalogue.idle_builtins

        def hear(handle: Callable[..., object], *details: object) -> None:
            thread = local.thread
            try:
                frame = sys._getframe(2)
                if thread.lost_its_place:
                    recorder.note_gap(STACK_FULL)
                    thread.find_place(frame)
                handle(thread, frame, *details)
            except RecursionError:
                thread.lost_its_place = True
            except Exception as error:
                give_up(recorder, error)

        def started(code: CodeType, offset: int) -> None:
            callee = callees.get(id(code))
            if callee is None or not callee.is_idle or local.thread.stack.top.may_run_hooks:
                hear(ThreadEvents.enter)

        def returned(code: CodeType, offset: int, result: object) -> None:
            thread = local.thread
            top = thread.stack.top.frame
            if (top is not None and top.f_code is code) or thread.lost_its_place:
                hear(ThreadEvents.leave, result)

        def calling(code: CodeType, offset: int, callee: Any, first_argument: object) -> None:
            if type(callee) is BuiltinFunctionType:
                owner = callee.__self__
            elif type(callee) is MethodDescriptorType and first_argument is not _monitoring.MISSING:
                owner = first_argument
            else:
                return
            key = id(callee if owner is None or type(owner) is ModuleType else type(owner))
            if key not in idle_builtins or local.thread.stack.top.may_run_hooks:
                hear(ThreadEvents.enter_native, callee, owner)

        def builtin_returned(code: CodeType, offset: int, callee: object, first_argument: object) -> None:
            top = local.thread.stack.top
            if top.callee is None and top.step:
                hear(ThreadEvents.leave_native)

        events = _monitoring.events
        return {
            events.PY_START: started,
            events.PY_RETURN: returned,
            events.CALL: calling,
            events.C_RETURN: builtin_returned,
            events.PY_RESUME: lambda code, offset: hear(ThreadEvents.resume),
            events.PY_YIELD: lambda code, offset, value: hear(_yielded, value),
            events.PY_UNWIND: lambda code, offset, error: hear(_raised, error),
            events.C_RAISE: lambda code, offset, callee, first_argument: hear(_builtin_raised),
            events.RAISE: lambda code, offset, error: hear(_exception_arrived, error),
        }


class _PerThread(threading.local):
    """Python runs `__init__` again in each thread that uses this."""

    def __init__(self, recorder: Recorder) -> None:
        self.thread = ThreadEvents(recorder)


def _yielded(thread: ThreadEvents, frame: FrameType, value: object) -> None:
    if thread.stack.top.frame is frame:
        thread.suspend(frame, value)


def _raised(thread: ThreadEvents, frame: FrameType, error: BaseException) -> None:
    thread.leave(frame, None, class_name(type(error)))


def _builtin_raised(thread: ThreadEvents, frame: FrameType) -> None:
    if thread.stack.top.callee is None and thread.stack.top.step:
        thread.awaiting_error_name = thread.leave_native(frame, "Exception")


def _exception_arrived(thread: ThreadEvents, frame: FrameType, error: BaseException) -> None:
    """C_RAISE does not say what was raised. This event comes next, and does."""
    thread.name_error(class_name(type(error)))
