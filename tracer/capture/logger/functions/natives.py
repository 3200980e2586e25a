"""The backend's builtins. On PyTorch, the operators that one runs tell its operands and its result."""

from types import FrameType

from tracer.capture import names
from tracer.capture.logger.calls import Call, CallStack
from tracer.capture.logger.functions.callee import Native
from tracer.capture.logger.tensors import effects
from tracer.trace.events import Kind
from tracer.trace.values import Argument, make


def enter_native(stack: CallStack, frame: FrameType, native: Native, receiver: object) -> None:
    """`receiver` is the tensor whose method it is, if any."""
    native.backend.used = True
    outer = stack.top
    inside_function = outer.entry.kind in ("function", "backward") and outer.callee is not None
    if native.functional and not inside_function:
        call = stack.open("function", native.functional, frame, None, (), None, "F")
        stack.open("kernel", native.name, frame, None, (), None, native.namespace)
    else:
        kind: Kind = "kernel" if inside_function else "function"
        call = stack.open(kind, native.name, frame, None, (), None, native.namespace)
    if native.name in names.NEED_NO_VECTORS and native.name.removeprefix("linalg_") in frame.f_code.co_names:
        stack.operators.sites_without_vectors.add((frame.f_code, frame.f_lasti))
    if outer.op_detail and native.backend.is_native and (stack.traces_operators or receiver is not None):
        call.saved = stack.top.saved = stack.operators.begin(call, native.name, receiver)
        call.finish = _finish
        if receiver is not None:
            stack.facts["args"][call.step] = call.saved.arguments()
    elif receiver is not None:
        stack.facts["args"][call.step] = (make(Argument, (stack.describer.describe(receiver), "self")),)


def _finish(stack: CallStack, call: Call, result: None) -> None:
    operation = call.saved
    name, receiver = operation.name, operation.receiver
    operation.finish_native()
    if call.error is None and (way := names.WAYS_OUT.get(name)):
        is_shared = way == "to_numpy" and receiver is not None and receiver.form.device == "cpu"
        effects.note_crossing(stack, call, way, receiver if is_shared else None)
    if stack.last_closed.outer is call:  # its kernel
        stack.facts["result"][stack.last_closed.step] = call.result
