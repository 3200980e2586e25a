"""Tracing PyTorch's operators, through a dispatch mode that is on only where they are the program's own."""

import functools
import sys
import threading
from collections.abc import Iterable
from types import CodeType, FrameType, TracebackType
from typing import Any

from tracer.capture import names
from tracer.capture.inspection import class_name, traceback_entries
from tracer.capture.logger.calls import OPERATORS, Call, CallStack
from tracer.capture.logger.functions import aten
from tracer.capture.logger.functions.operations import Operation
from tracer.capture.logger.functions.operator_steps import OperatorSteps
from tracer.capture.logger.loops.follower import LoopFollower
from tracer.capture.logger.untraced import run_traced, run_untraced
from tracer.capture.origins import is_tracer_file

_DISPATCH_FILE = "utils._python_dispatch"
# A speed trick: Python tells a profile function of each call of a builtin, but not of a partial.
_thread_id, _frame_at = functools.partial(threading.get_ident), functools.partial(sys._getframe)


class OperatorListener:
    """For one thread, like the modes themselves."""

    def __init__(self, stack: CallStack, backend: Any, loops: LoopFollower) -> None:
        self.stack, self._backend, self._native = stack, backend, backend.native
        self._is_first_thread, self._loops = stack.is_first, loops
        self.mode_is_for: int | None = None  # the `op_detail` that `update_mode` saw last, while that holds
        self.sites_without_vectors: set[tuple[CodeType, int]] = set()
        self._is_on = self.is_passing_over = False
        self._next_node = 0
        self.thread = threading.get_ident()
        self._steps = OperatorSteps(stack, backend)
        self._obstacle: tuple[str, int, int | None] | None = None
        self._mode = _mode_class(backend.namespace(_DISPATCH_FILE)["TorchDispatchMode"])()
        self._mode.listener = self

    def update_mode(self) -> None:
        """Switch the mode on or off, as the call on top of the stack has it."""
        stack, top = self.stack, self.stack.top
        recorder, watch, self.is_passing_over = stack.recorder, self._loops.watch, False
        # A mode must not be left to a thread that ends.
        makes_steps = (
            top.op_detail == OPERATORS
            and bool(self._is_first_thread or top.step)
            and not recorder.is_thinning
        )
        is_watching = watch is not None and self._is_first_thread and watch.is_looking
        if (makes_steps or is_watching) and not stack.is_aside and recorder.active:
            if not self._is_on:
                self._switch_on(makes_steps)
        elif self._is_on:
            self._switch_off()
        stack.traces_operators = self._is_on and makes_steps
        self.mode_is_for = top.op_detail if self._is_first_thread else None

    def pass_over(self, owner: object) -> None:
        """A speed trick for thinned rounds: the mode is off during a method that makes no new numbers."""
        if self._is_on and type(owner) is self._backend.tensor_class:
            watch = self._loops.watch
            if watch and not watch.has_seen_any and self._native._len_torch_dispatch_stack() == 1:
                self._is_on, self.is_passing_over, self.mode_is_for = False, True, None
                self._backend.pop_dispatch_mode()

    def end_passing_over(self) -> None:
        self._is_on, self.is_passing_over = True, False
        self._native._push_on_torch_dispatch_stack(self._mode)

    def stop(self) -> None:
        if threading.get_ident() == self.thread and self._is_on and not self.stack.is_busy:
            self._switch_off()
        self.mode_is_for, self.is_passing_over = None, False
        self._note_obstacle(None)
        self.forget()

    def begin(self, call: Call, name: str, receiver: object) -> Operation:
        """For a native function that is about to run."""
        return Operation(self.stack, call, self._backend, name, receiver)

    def forget(self) -> None:
        self._steps.forget()

    def hide_from_compiler(self, callbacks: Iterable[Any]) -> None:
        """torch.compile would take them for the program's functions."""
        frames = self._native._dynamo.eval_frame
        for callback in callbacks if hasattr(frames, "set_code_exec_strategy") else ():
            skip = frames._FrameAction.SKIP
            frames.set_code_exec_strategy(callback.__code__, frames._FrameExecStrategy(skip, skip))

    def _switch_on(self, makes_steps: bool) -> None:
        if self._native._len_torch_dispatch_stack():
            obstacle = "another dispatch mode"
        elif self._backend.is_profiling():
            obstacle = "PyTorch's profiler"
        else:
            obstacle, self._is_on = None, True
            self._native._push_on_torch_dispatch_stack(self._mode)
        if makes_steps and (obstacle or self._obstacle):
            self._note_obstacle(obstacle)

    def _switch_off(self) -> None:
        native, others = self._native, []
        self.stack.traces_operators = False
        while native._len_torch_dispatch_stack():
            if (mode := self._backend.pop_dispatch_mode()) is self._mode:
                self._is_on = False  # else PyTorch has set it aside while it runs, and will put it back
                break
            others.append(mode)
        while others:
            native._push_on_torch_dispatch_stack(others.pop())

    def _note_obstacle(self, reason: str | None) -> None:
        recorder = self.stack.recorder
        if self._obstacle and self._obstacle[0] != reason:
            recorder.note_untraced(*self._obstacle)
            self._obstacle = None
        if reason and not self._obstacle:
            self._obstacle = reason, len(recorder.calls), self.stack.top.step
            recorder.provenance.forget_summaries()

    def dispatch(self, overload: Any, subclasses: Any, args: Any, kwargs: Any, frame: FrameType) -> Any:
        """Run one operator for `frame`, and add it to its step."""
        stack, attempt, operator = self.stack, self.stack.recorder.attempt, aten.operator_of(overload)
        begun = attempt(self._before, operator, args, kwargs, frame) if stack.traces_operators else None
        try:
            if operator.name in aten.VECTORS_FLAG and self._needs_no_vectors(args[0], frame):
                args, kwargs = args[:2], kwargs | {aten.VECTORS_FLAG[operator.name]: False}
            if subclasses or operator.is_custom:  # a debugger must still stop in the program's code behind it
                result = run_traced(_run, overload, args, kwargs)
            else:
                result = _run(overload, args, kwargs)
        except Exception as error:
            if begun:
                attempt(self._failed, *begun, error)
            raise
        if begun:
            attempt(self._after, *begun, result)
        if (watch := self._loops.watch) is not None and watch.is_looking and self._is_first_thread:
            attempt(self._tell_watch, watch, operator, args, kwargs, result, frame)
        return result

    def _needs_no_vectors(self, matrix: Any, frame: FrameType) -> bool:
        """As PyTorch decides it without a mode. In a thinned round, the line is known from a recorded one."""
        stack, backend = self.stack, self._backend
        is_named = stack.top.frame is frame and stack.top.entry.function in names.NEED_NO_VECTORS
        is_for_gradient = backend.is_grad_enabled() and backend.requires_grad(matrix)
        is_for_tangent = backend.namespace("autograd.forward_ad").get("_current_level", -1) >= 0
        is_plain = type(matrix) in (backend.tensor_class, backend.parameter_class)
        is_for_values = is_named or (frame.f_code, frame.f_lasti) in self.sites_without_vectors
        return is_for_values and is_plain and not (is_for_gradient or is_for_tangent)

    def _tell_watch(
        self, watch: Any, operator: aten.Operator, args: Any, kwargs: Any, result: Any, frame: FrameType
    ) -> None:
        """The NonFiniteWatch also sees the operators of thinned rounds."""
        backend = self._backend
        if (number := backend.next_node_number()) != self._next_node:
            self._next_node = number
            watch.see_nodes(number, frame)
        if operator.is_view or operator.name == aten.TO_NUMBER or operator.name in names.BLANK_MAKERS:
            return
        if not watch.has_seen_any and (
            operator.name in names.COPYING
            or (watch.is_unlimited and type(result) is backend.tensor_class and backend.is_finite(result))
        ):
            return  # a speed trick: nearly all operators end here
        if operator.written and result is None:
            given = dict(zip(operator.parameters, args, strict=False), **kwargs)
            result = [given.get(name) for name in operator.written]
        made = self.stack.describer.find_tensors(result)
        name = "tensor" if operator.name == aten.FROM_OUTSIDE else operator.name
        watch.see_op(backend, name, (*args, *kwargs.values()), made, frame)

    def _before(self, operator: aten.Operator, args: Any, kwargs: Any, frame: FrameType) -> Any:
        operation = self._steps.operation_for(operator, args, frame)
        if operation is None:
            return None
        given = dict(zip(operator.parameters, args, strict=False), **kwargs)
        return operation, operator, given, operation.before(operator, given)

    def _after(
        self, operation: Operation, operator: aten.Operator, given: Any, prepared: Any, result: Any
    ) -> None:
        operation.after(operator, prepared, result)
        if operation.call.frame is None:  # no call's return will end it
            self._steps.update(operation, operator, given, result)

    def _failed(
        self, operation: Operation, operator: aten.Operator, given: Any, _: Any, error: BaseException
    ) -> None:
        if operation.call.frame is None:
            operation.call.error = self.stack.facts["error"][operation.call.step] = class_name(type(error))
            operation.call.result = None
            self._steps.update(operation, operator, given, None)
            self.forget()


def _run(overload: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    try:
        return overload._op(*args, **kwargs)
    except RuntimeError as error:
        if "Unable to cast" not in str(error):
            raise
    # For `mask | True`, older releases hand a mode a plain number and the overload that takes none.
    return overload.overloadpacket(*args, **kwargs)


@functools.cache
def _mode_class(base: Any) -> Any:
    class RecordingMode(base):  # type: ignore[misc]
        listener: OperatorListener

        @classmethod
        def _should_skip_dynamo(cls) -> bool:
            return False  # else the first operator would import the compiler, which takes seconds

        def __torch_dispatch__(self, overload: Any, types: object, args: Any = (), kwargs: Any = None) -> Any:
            listener, stack = self.listener, self.listener.stack
            try:
                # PyTorch copies modes to its own threads.
                if _thread_id() != listener.thread or stack.is_busy:
                    return _run(overload, args, kwargs or {})
                return run_untraced(
                    stack, listener.dispatch, overload, types, args, kwargs or {}, _frame_at(1)
                )
            except BaseException as error:
                error.__traceback__ = _without_our_frames(error)
                raise

    return RecordingMode


def _without_our_frames(error: BaseException) -> TracebackType | None:
    entries = traceback_entries(error)
    return next((entry for entry in entries if not is_tracer_file(entry.tb_frame.f_code.co_filename)), None)
