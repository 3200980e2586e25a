"""Listening through sys.monitoring, on Python 3.12 and later."""

import sys
import threading
from collections.abc import Callable
from types import BuiltinFunctionType, CodeType, FrameType, MethodDescriptorType
from typing import Any

from tracer.capture.faults import STACK_FULL, give_up
from tracer.capture.inspection import class_name
from tracer.capture.recorder import Recorder
from tracer.capture.thread import ThreadRecorder

_monitoring: Any = getattr(sys, "monitoring", None)
_TOOL_NAME = "minitorch-tracer"
_UNRESERVED_TOOL_IDS = (4, 3)  # the others belong to debuggers, coverage, profilers and optimizers


def free_tool_id() -> int | None:
    return next((number for number in _UNRESERVED_TOOL_IDS if _monitoring.get_tool(number) is None), None)


class MonitoringListener:
    def __init__(self, recorder: Recorder, tool_id: int) -> None:
        self._recorder = recorder
        self._tool_id = tool_id
        self._threads = threading.local()
        self._callbacks = self._make_callbacks()

    def start(self) -> None:
        self._threads.recorder = ThreadRecorder(self._recorder)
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
        recorder, threads = self._recorder, self._threads

        def guarded(handle: Callable[[ThreadRecorder, FrameType, Any, Any], None]) -> Callable[..., None]:
            def callback(code: CodeType, offset: int, first: Any = None, second: Any = None) -> None:
                thread = None
                try:
                    try:
                        thread = threads.recorder
                    except AttributeError:
                        thread = threads.recorder = ThreadRecorder(recorder)
                    frame = sys._getframe(1)
                    if thread.lost_its_place:
                        recorder.note_gap(STACK_FULL)
                        thread.find_place(frame)
                    handle(thread, frame, first, second)
                except RecursionError:
                    if thread is not None:
                        thread.lost_its_place = True
                except Exception as error:
                    give_up(recorder, error)

            return callback

        events = _monitoring.events
        return {
            events.PY_START: guarded(_started),
            events.PY_RESUME: guarded(_resumed),
            events.PY_RETURN: guarded(_returned),
            events.PY_YIELD: guarded(_yielded),
            events.PY_UNWIND: guarded(_raised),
            events.CALL: guarded(_calling),
            events.C_RETURN: guarded(_builtin_returned),
            events.C_RAISE: guarded(_builtin_raised),
            events.RAISE: guarded(_exception_arrived),
        }


def _started(thread: ThreadRecorder, frame: FrameType, *_: Any) -> None:
    thread.enter(frame)


def _resumed(thread: ThreadRecorder, frame: FrameType, *_: Any) -> None:
    thread.resume(frame)


def _returned(thread: ThreadRecorder, frame: FrameType, result: object, _: Any) -> None:
    if thread.stack and thread.stack[-1].frame is frame:
        thread.leave(frame, result)


def _yielded(thread: ThreadRecorder, frame: FrameType, value: object, _: Any) -> None:
    if thread.stack and thread.stack[-1].frame is frame:
        thread.suspend(frame, value)


def _raised(thread: ThreadRecorder, frame: FrameType, error: BaseException, _: Any) -> None:
    if thread.stack and thread.stack[-1].frame is frame:
        thread.leave(frame, None, class_name(type(error)))


def _calling(thread: ThreadRecorder, frame: FrameType, callee: Any, first_argument: object) -> None:
    if type(callee) is BuiltinFunctionType:
        thread.enter_native(frame, callee, callee.__self__)
    elif type(callee) is MethodDescriptorType and first_argument is not _monitoring.MISSING:
        thread.enter_native(frame, callee, first_argument)


def _builtin_returned(thread: ThreadRecorder, frame: FrameType, *_: Any) -> None:
    if thread.stack and thread.stack[-1].routine is None:
        thread.leave_native(frame)


def _builtin_raised(thread: ThreadRecorder, frame: FrameType, *_: Any) -> None:
    if thread.stack and thread.stack[-1].routine is None:
        thread.awaiting_error_name = thread.leave_native(frame, "Exception")


def _exception_arrived(thread: ThreadRecorder, frame: FrameType, error: BaseException, _: Any) -> None:
    """C_RAISE does not say what was raised. This event comes next, and does."""
    thread.name_error(class_name(type(error)))
