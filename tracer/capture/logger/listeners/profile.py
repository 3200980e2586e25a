"""Listening through sys.setprofile, on Python 3.11. It tells less, and this file makes up for that."""

import contextlib
import dis
import sys
import threading
import weakref
from collections.abc import Callable
from types import BuiltinFunctionType, FrameType, FunctionType, MethodType
from typing import Any

from tracer.capture.inspection import class_name
from tracer.capture.logger.calls import IDLE_TRACER
from tracer.capture.logger.listeners.reinstall_profiler import ProfilerInstaller
from tracer.capture.logger.listeners.thread import ThreadEvents
from tracer.capture.logger.listeners.traced_lines import TracedLines
from tracer.capture.logger.observers import Observers
from tracer.capture.logger.recorder import STACK_FULL
from tracer.capture.names import NO_NEW_NUMBERS, QUERIES
from tracer.capture.origins import is_tracer_file
from tracer.trace.values import NONE, GroupValue

ProfileFunction = Callable[[FrameType, str, Any], Any]

DISPLACED = "the program installed another profiler, and the calls made under it are missing"

_RETURNS = {dis.opmap[name] for name in ("RETURN_VALUE", "RETURN_CONST") if name in dis.opmap}
_YIELD, _RESUME, _RAISE = (dis.opmap[name] for name in ("YIELD_VALUE", "RESUME", "RAISE_VARARGS"))
_CLOSING = {dis.opmap[name] for name in ("RESUME", "CLEANUP_THROW") if name in dis.opmap}
_GENERATOR = 0x20  # inspect.CO_GENERATOR

# Native code such as hasattr or a for loop swallows an exception before any frame sees it,
# but only the one that its protocol names.
_SWALLOWED = {"__getitem__": "IndexError", "__next__": "StopIteration"}

# After the stack was full, how many events we stay prepared for it to fill again.
_DEPTH_WATCH_EVENTS = 5_000
_LONG_IMPORT = 2_000  # events inside imports, before we stop listening until one is over


class ProfileListener:
    def __init__(self, observers: Observers) -> None:
        self._observers, self._recorder = observers, observers.recorder
        self._previous: Any = sys.getprofile()
        self._previous_for_threads = threading.getprofile()
        self._own = _ThreadListener(ThreadEvents(observers, observers.stacks[0]), self._previous)
        self._threads = [self._own]
        self.thread = self._own.thread

    def start(self) -> None:
        self._recorder.on_halt.append(self._alert_threads)
        if _is_cprofile(self._previous):
            self._previous.disable()
        threading.setprofile(self._join_new_thread)
        self._own.installer.install()
        self._own.thread.update_mode()

    def stop(self) -> None:
        was_listening = self._own.installer.current() is not None
        self._own.installer.give_up()
        if was_listening or sys.getprofile() is None:
            sys.setprofile(None if _is_cprofile(self._previous) else self._previous)
            if _is_cprofile(self._previous):
                self._previous.enable()  # setprofile(previous) would call it as if it were a function
        if threading.getprofile() == self._join_new_thread:
            threading.setprofile(self._previous_for_threads)
        elif self._recorder.active:
            self._recorder.note_gap(DISPLACED)
        self._own.remove_trace_function()
        self._own.thread.stop_operators()
        if self._own.thread.missed_returns or self._own.watches_depth_for:
            self._recorder.note_gap(STACK_FULL)
        if self._recorder.active and not was_listening and not self._recorder.gaps:
            self._recorder.note_gap(
                "Python removed the recorder, as it does at the recursion limit, for another profiler, "
                "or on an interrupt under a debugger"
            )

    def _join_new_thread(self, frame: FrameType, event: str, argument: Any) -> None:
        thread = ThreadEvents(self._observers, self._observers.add_stack())
        listener = _ThreadListener(thread, self._previous_for_threads)
        self._threads.append(listener)
        listener.is_alert = True
        listener.installer.install()
        listener.callback(frame, event, argument)

    def _alert_threads(self) -> None:
        """Only a thread itself can remove its profile function. Each does so at its next event."""
        for listener in self._threads:
            listener.is_alert = True


def _is_cprofile(profiler: object) -> bool:
    return profiler is not None and not callable(profiler) and hasattr(profiler, "enable")


def _ignore(frame: FrameType, event: str, argument: Any, room: int = 4) -> None:
    """A trace function that traces nothing, but needs a few frames of room to do so."""
    if room:
        _ignore(frame, event, argument, room - 1)


class _ThreadListener:
    def __init__(self, thread: ThreadEvents, previous: Any) -> None:
        self.thread, recorder = thread, thread.stack.recorder
        self.thread.lines.events = self._lines = TracedLines(recorder)
        recorder.on_halt.append(self._lines.stop_all)
        self.is_alert = False  # something rare is going on, and `_handle_alert` must see the next event
        self.watches_depth_for = 0
        self._recorder = recorder
        self._previous: ProfileFunction | None = previous if callable(previous) else None
        self._watched: tuple[FrameType, Any] | None = None
        self._silent_events = 0
        self._import_lock: weakref.ref[Any] | None = None
        self.callback = self._make_callback()
        self.installer = ProfilerInstaller(self.callback, self._go_on)
        self.thread.hide_from_compiler(self.callback)

    def _make_callback(self) -> ProfileFunction:
        """This runs for every call in the program, so it turns away what it can without a further call."""
        recorder, thread, stack, previous = self._recorder, self.thread, self.thread.stack, self._previous
        classifier, returns, operators = thread.observers.classifier, recorder.returns, stack.operators
        callees, idle_functions, idle_classes = (
            classifier.callees,
            classifier.idle_functions,
            classifier.idle_classes,
        )

        def callback(frame: FrameType, event: str, argument: Any) -> None:
            try:
                if self.is_alert:
                    self._handle_alert(frame, event)
                    if not recorder.active:
                        return
                top = stack.top
                if top.silent and frame is not top.frame and frame is not returns.frame:
                    self._silent_events += 1
                    if self._silent_events > _LONG_IMPORT:
                        self._pause_during_import(top.frame)
                elif recorder.is_thinning and frame is not top.frame:
                    if event == "call":
                        callee = callees.get(id(frame.f_code)) or recorder.callee_of(frame)
                        if not callee.always_traced:
                            return
                        if callee.is_generator:
                            self._enter_generator(frame)
                        else:
                            thread.enter(frame, callee)
                    elif event == "return":
                        if frame is returns.frame:
                            thread.leave(frame, argument)
                    elif event == "c_call":
                        if argument.__name__ in NO_NEW_NUMBERS and operators is not None:
                            operators.pass_over(argument.__self__)
                    elif operators is not None and operators.is_passing_over:
                        operators.end_passing_over()
                elif event == "c_return":
                    if top.callee is None and frame is top.frame:
                        thread.leave_native(frame)
                elif event == "c_call":
                    if argument in idle_functions and not top.may_run_hooks:
                        return
                    owner = argument.__self__
                    is_idle = id(type(owner)) in idle_classes or argument.__name__ in QUERIES
                    if is_idle and not top.may_run_hooks:
                        return
                    if argument is sys.setprofile or _is_lsprof(owner):
                        self._note_other_profiler(frame, argument)
                    else:
                        thread.enter_native(frame, argument, owner)
                elif event == "call":
                    callee = callees.get(id(frame.f_code)) or recorder.callee_of(frame)
                    if callee.is_idle and not top.may_run_hooks:
                        return
                    if callee.is_generator:
                        self._enter_generator(frame)
                    else:
                        thread.enter(frame, callee)
                elif top.frame is frame:
                    if event == "return":
                        if frame.f_code.co_code[frame.f_lasti] in _RETURNS:
                            thread.leave(frame, argument)
                        else:
                            self._leave(frame, argument)
                    elif top.callee is None:
                        thread.awaiting_error_name = thread.leave_native(frame, "Exception")
                        self._learn_error_name(frame)
                elif frame is returns.frame and event == "return":
                    thread.leave(frame, argument)
            except RecursionError:
                thread.missed_returns, self.is_alert, self.watches_depth_for = True, True, _DEPTH_WATCH_EVENTS
                # Python removes a profile function that it has no room to call. It calls a trace
                # function first, so let one of those meet the limit, a few frames earlier.
                try:  # noqa: SIM105  # no room for contextlib.suppress
                    if sys.gettrace() in (None, IDLE_TRACER):
                        sys.settrace(_ignore)
                except RecursionError:
                    pass
            except Exception as error:
                recorder.give_up(error)

        def passing_on(frame: FrameType, event: str, argument: Any) -> None:
            assert previous is not None
            previous(frame, event, argument)
            callback(frame, event, argument)

        return callback if previous is None else passing_on

    def _pause_during_import(self, frame: FrameType) -> None:
        """A speed trick: the first optimizer imports PyTorch's compiler, which is millions of calls.

        Python drops a module's lock when its import ends, in whatever way. A weak reference to it tells us.
        """
        self._silent_events = 0
        reference = sys.modules["_frozen_importlib"]._module_locks.get(frame.f_globals.get("__name__"))
        lock = reference() if reference and frame.f_code.co_name == "<module>" else None
        is_alone = self._previous is None and self.installer.current() and threading.active_count() == 1
        if lock is None or not is_alone:
            return

        def listen_again(_: object) -> None:
            if self._recorder.active and sys.getprofile() is not None:
                self._recorder.note_gap(DISPLACED)
            elif self._recorder.active:
                self._recorder.attempt(self.thread.leave, frame, None)
                self.installer.install()

        self._import_lock = weakref.ref(lock, listen_again)
        self.installer.give_up()
        sys.setprofile(None)

    def _go_on(self, frame: FrameType, error: type | None) -> bool:
        """After an exception in the callback, which the program may yet catch."""
        if not self._recorder.active or error is RecursionError or DISPLACED in self._recorder.gaps:
            return False
        name = class_name(error or BaseException)
        self.thread.leave_native(frame, name)
        self.thread.close_missed_calls(frame, name)
        return True

    def remove_trace_function(self) -> None:
        self._stop_watching()
        if sys.gettrace() is _ignore:
            sys.settrace(None)

    def _handle_alert(self, frame: FrameType, event: str) -> None:
        if not self._recorder.active:
            self.remove_trace_function()
            self._lines.stop_all()
            self.thread.stop_operators()
            self.installer.give_up()
            sys.setprofile(self._previous)
            return
        if self._watched and event != "c_exception":
            self._stop_watching()
        if self.thread.missed_returns:
            self._recorder.note_gap(STACK_FULL)
            self.thread.close_missed_calls(frame)
        if self.watches_depth_for:
            self.watches_depth_for -= 1
            if not self.watches_depth_for:
                self.remove_trace_function()
        self.is_alert = bool(self._watched or self.watches_depth_for or not self._recorder.active)

    def _note_other_profiler(self, frame: FrameType, builtin: Any) -> None:
        is_nested_recording = is_tracer_file(frame.f_code.co_filename)  # it passes our events on
        if builtin.__name__ in ("setprofile", "enable") and not is_nested_recording:
            self._recorder.note_gap(DISPLACED)
            self.thread.stop_operators()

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
        if code.co_flags & _GENERATOR and opcode in _CLOSING and value is None and self._has_yielded_values():
            self.thread.abandon()  # from 3.13 on, closing a generator looks like a `yield None`
        elif code.co_flags & _GENERATOR and opcode in (_YIELD, _RESUME):
            self.thread.suspend(frame, value)
        elif value is not None:
            self.thread.leave(frame, value)
        else:
            presumed = self.thread.error_in_flight() or _SWALLOWED.get(code.co_name, "AttributeError")
            ended = self.thread.fail(frame, "RecursionError" if self.watches_depth_for else presumed)
            is_probe = ended[0].entry.kind == "getattr" and opcode == _RAISE  # hasattr asks this all the time
            if not is_probe and frame.f_back is not None:
                self.thread.awaiting_error_name = ended
                self._learn_error_name(frame.f_back)

    def _has_yielded_values(self) -> bool:
        so_far = self.thread.stack.top.result
        return isinstance(so_far, GroupValue) and bool(so_far.items) and NONE not in so_far.items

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
            return frames_own(frame, event, argument) if tracer and frames_own is not None else None

        is_guarded = type(sys.settrace) is not BuiltinFunctionType  # pydevd's stand-in warns of each use
        if type(tracer) not in (FunctionType, MethodType) and not is_guarded:
            sys.settrace(tracer or _ignore)  # a native tracer, such as coverage's, would bypass f_trace
        self._watched, frame.f_trace, self.is_alert = (frame, frames_own), watch, True

    def _stop_watching(self) -> None:
        if self._watched:
            frame, frames_own = self._watched
            frame.f_trace = frames_own
            self._watched, self.thread.awaiting_error_name = None, []
            if not self.watches_depth_for and sys.gettrace() is _ignore:
                sys.settrace(None)


def _is_lsprof(owner: object) -> bool:
    profiler = getattr(sys.modules.get("_lsprof"), "Profiler", None)  # None too while it is being imported
    return profiler is not None and type.__subclasscheck__(profiler, type(owner))
