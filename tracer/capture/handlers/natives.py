"""The backend's builtins."""

from types import FrameType

from tracer.capture.callee import Native
from tracer.capture.log import CallStack
from tracer.trace.values import Argument


def enter_native(stack: CallStack, frame: FrameType, native: Native, receiver: object) -> None:
    """`receiver` is the tensor whose method it is, if any."""
    native.backend.used = True
    outer = stack.top
    args = () if receiver is None else (Argument(stack.describer.describe(receiver), "self"),)
    inside_function = outer.kind in ("function", "backward") and outer.callee is not None
    if native.functional and not inside_function:
        stack.open("function", native.functional, frame, None).namespace = "F"
        inside_function = True
    call = stack.open("kernel" if inside_function else "function", native.name, frame, None)
    call.namespace, call.args = native.namespace, args
