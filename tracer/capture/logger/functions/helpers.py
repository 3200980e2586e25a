"""The user's functions that belong to no module. They count inside modules, and only if they do something."""

from types import FrameType
from typing import Any

from tracer.capture import names
from tracer.capture.logger.calls import OPERATORS, Call, CallStack
from tracer.capture.logger.functions.arguments import variables_at_entry
from tracer.capture.logger.functions.callee import Callee
from tracer.capture.logger.tensors import optimizers
from tracer.trace.values import tensors_in


def enter_helper(stack: CallStack, frame: FrameType, callee: Callee) -> None:
    if stack.top.step:
        _open(stack, frame, callee, variables_at_entry(frame, callee))


def enter_other_method(stack: CallStack, frame: FrameType, callee: Callee, variables: dict[str, Any]) -> None:
    """A method whose object turned out to be no module."""
    if callee.name == names.OPTIMIZER_STEP and optimizers.enter_own_step(stack, frame, callee, variables):
        return
    if stack.top.step and callee.may_be_helper:
        _open(stack, frame, callee, variables)


def _open(stack: CallStack, frame: FrameType, callee: Callee, variables: dict[str, Any]) -> None:
    args = stack.arguments.read(callee, variables, 0)
    call = stack.open("method", callee.function, frame, callee)
    call.args, call.finish, call.op_detail = args, _drop_if_idle, OPERATORS


def _drop_if_idle(stack: CallStack, call: Call, result: object) -> None:
    """One that touched no tensor and no module is no part of the story."""
    changes = stack.registries.changes
    if stack.describer.find_tensors(result) or (changes and changes[-1].after >= call.step):
        return
    if not (call.error and any(tensors_in(argument.value) for argument in call.args)):
        stack.discard(call)
