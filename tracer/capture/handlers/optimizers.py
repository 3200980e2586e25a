"""An optimizer's methods."""

from collections.abc import Callable
from functools import partial
from types import FrameType
from typing import Any

from tracer.capture import names
from tracer.capture.arguments import variables_at_entry
from tracer.capture.callee import Callee, Handler
from tracer.capture.handlers import effects
from tracer.capture.log import OPERATORS, WORKINGS, Call, CallStack
from tracer.trace.events import RuleFacts

Finish = Callable[[CallStack, Call, object], None]


def enter_own_step(stack: CallStack, frame: FrameType, callee: Callee, variables: dict[str, Any]) -> bool:
    """A `step` that is not the backend's. False if it is no optimizer's either."""
    is_optimizer = stack.recorder.is_optimizer(variables.get(callee.positional[0]))
    if is_optimizer:
        _open(stack, frame, callee, variables, _finish_step)
    return is_optimizer


def _enter(stack: CallStack, frame: FrameType, callee: Callee, finish: Finish) -> None:
    assert callee.backend is not None
    callee.backend.used = True
    _open(stack, frame, callee, variables_at_entry(frame, callee), finish)


def _open(
    stack: CallStack, frame: FrameType, callee: Callee, variables: dict[str, Any], finish: Finish
) -> None:
    args = stack.arguments.read(callee, variables, 1)
    call = stack.open("method", callee.function, frame, callee)
    call.namespace, call.args = names.OPTIMIZER_NAMESPACE, args
    call.subject = variables.get(callee.positional[0])
    call.finish, call.hears = finish, OPERATORS if callee.origin == "user" else WORKINGS
    if finish is _finish_step and not call.hears:
        held = (
            stack.describer.know(tensor) for _, tensor, _ in stack.recorder.updates.parameters(call.subject)
        )
        call.kept = [(known, known.value) for known in held if known]


def _speaks_for_itself(call: Call) -> bool:
    """An override that calls its base's method speaks for both."""
    return call.error is None and call.outer.subject is not call.subject


def _finish_gathering(stack: CallStack, call: Call, result: object) -> None:
    if _speaks_for_itself(call):
        call.optimizer = stack.recorder.updates.read(call.subject)


def _finish_other(stack: CallStack, call: Call, result: object) -> None:
    if _speaks_for_itself(call):
        call.optimizer = stack.recorder.updates.number(call.subject)


def _finish_step(stack: CallStack, call: Call, result: object) -> None:
    # The ops of a library's step are not heard, and a fused one leaves the version counters as they are.
    for known, before in call.kept if call.kept and call.error is None else ():
        if (parameter := known.reference()) is not None and known.backend.grad(parameter) is not None:
            effects.note_write(stack, call, stack.provenance.know(parameter, known.backend), before)
    if _speaks_for_itself(call):
        call.optimizer, stale = stack.recorder.updates.after_step(call.subject)
        call.for_rules = RuleFacts(stale=stale)


HANDLERS: dict[str, Handler] = {
    names.OPTIMIZER_STEP: partial(_enter, finish=_finish_step),
    **dict.fromkeys(names.OPTIMIZER_GATHERERS, partial(_enter, finish=_finish_gathering)),
    **dict.fromkeys(names.OTHER_OPTIMIZER_METHODS, partial(_enter, finish=_finish_other)),
}
