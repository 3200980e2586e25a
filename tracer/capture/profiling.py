"""Listening through sys.setprofile, on Python 3.11. It tells less, and this file makes up for that."""

import contextlib
import dis
import sys
import threading
from collections.abc import Callable
from types import FrameType, FunctionType, MethodType
from typing import Any

from tracer.capture.faults import STACK_FULL, give_up
from tracer.capture.inspection import class_name
from tracer.capture.origins import is_tracer_file
from tracer.capture.recorder import Recorder
from tracer.capture.thread import ThreadRecorder

ProfileFunction = Callable[[FrameType, str, Any], Any]

DISPLACED = "the program installed another profiler, and the calls made under it are missing"

_RETURNS = {dis.opmap[name] for name in ("RETURN_VALUE", "RETURN_CONST") if name in dis.opmap}
_YIELD, _RESUME, _RAISE = (dis.opmap[name] for name in ("YIELD_VALUE", "RESUME", "RAISE_VARARGS"))
_GENERATOR = 0x20  # inspect.CO_GENERATOR

# Native code such as hasattr or a for loop swallows an exception before any frame sees it,
# but only the one that its protocol names.
_SWALLOWED = {"__getitem__": "IndexError", "__next__": "StopIteration"}

# After the stack was full, how many events we stay prepared for it to fill again.
_WARY_EVENTS = 5_000


class ProfileListener:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._previous: Any = sys.getprofile()
        self._previous_for_threads = threading.getprofile()
        self._own = _ThreadListener(recorder, self._previous)

    def start(self) -> None:
        if _is_cprofile(self._previous):
            self._previous.disable()
        threading.setprofile(self._join_new_thread)
        sys.setprofile(self._own.callback)

    def stop(self) -> None:
        current = sys.getprofile()
        if current is self._own.callback or current is None:
            sys.setprofile(None if _is_cprofile(self._previous) else self._previous)
            if _is_cprofile(self._previous):
                self._previous.enable()  # setprofile(previous) would call it as if it were a function
        if threading.getprofile() == self._join_new_thread:
            threading.setprofile(self._previous_for_threads)
        elif self._recorder.active:
            self._recorder.note_gap(DISPLACED)
        self._own.stand_down()
        if self._own.thread.lost_its_place or self._own.wary_for:
            self._recorder.note_gap(STACK_FULL)
        if self._recorder.active and current is not self._own.callback and not self._recorder.gaps:
            self._recorder.note_gap(
                "Python removed the recorder, as it does at the recursion limit, on an interrupt, "
                "or for another profiler"
            )

    def _join_new_thread(self, frame: FrameType, event: str, argument: Any) -> None:
        callback = _ThreadListener(self._recorder, self._previous_for_threads).callback
        sys.setprofile(callback)
        callback(frame, event, argument)


def _is_cprofile(profiler: object) -> bool:
    return profiler is not None and not callable(profiler) and hasattr(profiler, "enable")


def _ignore(frame: FrameType, event: str, argument: Any) -> None:
    """A trace function that traces nothing."""


class _ThreadListener:
    def __init__(self, recorder: Recorder, previous: Any) -> None:
        self.thread = ThreadRecorder(recorder)
        self.wary_for = 0
        self._recorder = recorder
        self._previous: ProfileFunction | None = previous if callable(previous) else None
        self._watched: tuple[FrameType, Any] | None = None
        self.callback = self._make_callback()

    def _make_callback(self) -> ProfileFunction:
        recorder, thread, stack, previous = self._recorder, self.thread, self.thread.stack, self._previous
        enter, enter_native, setprofile = thread.enter, thread.enter_native, sys.setprofile

        def callback(frame: FrameType, event: str, argument: Any) -> None:
            if previous is not None:
                previous(frame, event, argument)
            try:
                if self._watched or self.wary_for or not recorder.active:  # all three are rare
                    self._tidy_up(frame, event)
                    if not recorder.active:
                        return
                if event == "c_call":
                    owner = argument.__self__
                    if argument is setprofile or (argument.__name__ == "enable" and _is_lsprof(owner)):
                        self._note_rival(frame)
                    enter_native(frame, argument, owner)
                elif event == "call":
                    if frame.f_code.co_flags & _GENERATOR:
                        self._enter_generator(frame)
                    else:
                        enter(frame)
                        if frame.f_code.co_freevars and stack and stack[-1].frame is frame:
                            # Python writes the locals we read back into the frame. Read them again, as our
                            # last act, so that this cannot undo another thread's write to a closure.
                            frame.f_locals  # noqa: B018
                elif stack and stack[-1].frame is frame:
                    if event == "return":
                        self._leave(frame, argument)
                    elif event == "c_return":
                        thread.leave_native(frame)
                    elif ended := thread.leave_native(frame, "Exception"):
                        thread.awaiting_error_name = ended
                        self._learn_error_name(frame)
            except RecursionError:
                thread.lost_its_place, self.wary_for = True, _WARY_EVENTS
                # Python removes a profile function that it has no room to call. It calls a trace
                # function first, so one that does nothing takes the blow instead.
                try:  # noqa: SIM105  # no room for contextlib.suppress
                    if sys.gettrace() is None:
                        sys.settrace(_ignore)
                except RecursionError:
                    pass
            except Exception as error:
                give_up(recorder, error)

        return callback

    def stand_down(self) -> None:
        self._stop_watching()
        if sys.gettrace() is _ignore:
            sys.settrace(None)

    def _tidy_up(self, frame: FrameType, event: str) -> None:
        if not self._recorder.active:
            self.stand_down()
            sys.setprofile(self._previous)
            return
        if self._watched and event != "c_exception":
            self._stop_watching()
        if self.thread.lost_its_place:
            self._recorder.note_gap(STACK_FULL)
            self.thread.find_place(frame)
        if self.wary_for:
            self.wary_for -= 1
            if not self.wary_for:
                self.stand_down()

    def _note_rival(self, frame: FrameType) -> None:
        if not is_tracer_file(frame.f_code.co_filename):  # a nested recording passes our events on
            self._recorder.note_gap(DISPLACED)

    def _enter_generator(self, frame: FrameType) -> None:
        """Each resumption arrives as a call. A throw, as when a generator is closed, is left out."""
        opcode, where = frame.f_code.co_code[frame.f_lasti : frame.f_lasti + 2]
        if opcode == _RESUME and where & 3:
            self.thread.resume(frame)
        elif opcode == _RESUME:
            self.thread.enter(frame)

    def _leave(self, frame: FrameType, value: object) -> None:
        """A raise and a yield arrive as returns, too. The last instruction tells them apart."""
        code = frame.f_code
        opcode = code.co_code[frame.f_lasti]
        if code.co_flags & _GENERATOR and opcode in (_YIELD, _RESUME):
            self.thread.suspend(frame, value)
        elif value is not None or opcode in _RETURNS:
            self.thread.leave(frame, value)
        else:
            unless_told = (
                "RecursionError" if self.wary_for else _SWALLOWED.get(code.co_name, "AttributeError")
            )
            ended = self.thread.leave(frame, None, unless_told)
            is_probe = ended[0].kind == "getattr" and opcode == _RAISE  # hasattr asks this all the time
            if not is_probe and frame.f_back is not None:
                self.thread.awaiting_error_name = ended
                self._learn_error_name(frame.f_back)

    def _learn_error_name(self, frame: FrameType) -> None:
        """Only a trace function is told an exception's type. Be `frame`'s for one event, and pass it on."""
        tracer, frames_own = sys.gettrace(), frame.f_trace
        if tracer is not None and not callable(tracer):
            return

        def watch(frame: FrameType, event: str, argument: Any) -> Any:
            with contextlib.suppress(RecursionError):
                if event == "exception":
                    self.thread.name_error(class_name(argument[0]))
                self._stop_watching()
            return frames_own(frame, event, argument) if tracer and frames_own else None

        if type(tracer) not in (FunctionType, MethodType):
            sys.settrace(tracer or _ignore)  # a native tracer, such as coverage's, would bypass f_trace
        self._watched, frame.f_trace = (frame, frames_own), watch

    def _stop_watching(self) -> None:
        if self._watched:
            frame, frames_own = self._watched
            frame.f_trace = frames_own
            self._watched, self.thread.awaiting_error_name = None, []
            if not self.wary_for and sys.gettrace() is _ignore:
                sys.settrace(None)


def _is_lsprof(owner: object) -> bool:
    module = sys.modules.get("_lsprof")
    return module is not None and type.__subclasscheck__(module.Profiler, type(owner))
