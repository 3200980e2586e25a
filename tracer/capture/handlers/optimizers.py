"""An optimizer's methods."""

from collections.abc import Callable
from functools import partial
from types import FrameType
from typing import Any

from tracer.capture import names
from tracer.capture.arguments import variables_at_entry
from tracer.capture.callee import Callee, Handler
from tracer.capture.inspection import is_subclass
from tracer.capture.log import Call, CallStack
from tracer.trace.events import RuleFacts

Finish = Callable[[CallStack, Call, object], None]


def enter_own_step(stack: CallStack, frame: FrameType, callee: Callee, variables: dict[str, Any]) -> bool:
    """A `step` that is not the backend's. False if it is no optimizer's either."""
    cls = type(variables.get(callee.positional[0]))
    bases = [backend.optimizer_class for backend in stack.recorder.backends]
    is_optimizer = any(base is not None and is_subclass(base, cls) for base in bases)
    if is_optimizer:
        _open(stack, frame, callee, variables, _finish_step)
    return is_optimizer


def _enter(stack: CallStack, frame: FrameType, callee: Callee, finish: Finish | None) -> None:
    assert callee.backend is not None
    callee.backend.used = True
    _open(stack, frame, callee, variables_at_entry(frame, callee), finish)


def _open(
    stack: CallStack, frame: FrameType, callee: Callee, variables: dict[str, Any], finish: Finish | None
) -> None:
    args = stack.recorder.read_arguments(callee, variables, 1)
    call = stack.open("method", callee.function, frame, callee)
    call.namespace, call.args = names.OPTIMIZER_NAMESPACE, args
    call.subject = variables.get(callee.positional[0])
    if call.outer.subject is not call.subject:  # else the outer call speaks for both
        call.finish = finish


def _finish_gathering(stack: CallStack, call: Call, result: object) -> None:
    if call.error is None:
        call.optimizer = stack.recorder.updates.read(call.subject)


def _finish_step(stack: CallStack, call: Call, result: object) -> None:
    if call.error is None:
        call.optimizer, stale = stack.recorder.updates.after_step(call.subject)
        call.for_rules = RuleFacts(stale=stale)


HANDLERS: dict[str, Handler] = {
    names.OPTIMIZER_STEP: partial(_enter, finish=_finish_step),
    **dict.fromkeys(names.OPTIMIZER_GATHERERS, partial(_enter, finish=_finish_gathering)),
    **dict.fromkeys(names.OTHER_OPTIMIZER_METHODS, partial(_enter, finish=None)),
}
