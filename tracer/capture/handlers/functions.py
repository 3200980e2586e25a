"""The backend's Python functions: functionals, tensor ops, and minitorch's kernels."""

from types import FrameType
from typing import Any

from tracer.capture.arguments import variables_at_entry
from tracer.capture.callee import Callee
from tracer.capture.inspection import class_name
from tracer.capture.log import Call, CallStack
from tracer.trace.events import RuleFacts


def open_function(stack: CallStack, frame: FrameType, callee: Callee) -> tuple[Call, dict[str, Any]]:
    assert callee.backend is not None
    callee.backend.used = True
    variables = variables_at_entry(frame, callee)
    args = stack.recorder.read_arguments(callee, variables, 0)
    call = stack.open(callee.kind, callee.function, frame, callee)
    call.namespace, call.args = callee.namespace, args
    return call, variables


def enter_function(stack: CallStack, frame: FrameType, callee: Callee) -> None:
    open_function(stack, frame, callee)


def enter_loss(stack: CallStack, frame: FrameType, callee: Callee) -> None:
    open_function(stack, frame, callee)[0].finish = _finish_loss


def enter_classification_loss(stack: CallStack, frame: FrameType, callee: Callee) -> None:
    call, variables = open_function(stack, frame, callee)
    scores = variables.get(callee.positional[0])
    call.for_rules, call.finish = (
        RuleFacts(input_from=stack.recorder.graphs.chain_behind(scores)),
        _finish_loss,
    )


def _finish_loss(stack: CallStack, call: Call, result: object) -> None:
    stack.recorder.graphs.read_once(call.function, call, result)


def open_op_method(stack: CallStack, frame: FrameType, callee: Callee) -> Call | None:
    """The `forward` or `backward` of one of minitorch's ops."""
    variables = variables_at_entry(frame, callee)
    op = variables[callee.positional[0]]
    if stack.top.subject is op:
        return None  # an op that extends another through super() is still one step
    args = stack.recorder.read_arguments(callee, variables, 1)
    call = stack.open(callee.kind, f"{class_name(type(op))}.{callee.name}", frame, callee)
    call.subject, call.args = op, args
    return call


def enter_kernel(stack: CallStack, frame: FrameType, callee: Callee) -> None:
    if (call := open_op_method(stack, frame, callee)) and call.shadow is not None:
        stack.recorder.graphs.op_modules.put(call.subject, call.shadow.number)
