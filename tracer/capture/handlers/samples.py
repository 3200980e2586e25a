"""A Dataset's work for one sample."""

from types import FrameType

from tracer.capture.arguments import variables_at_entry
from tracer.capture.callee import Callee
from tracer.capture.log import OPERATORS, CallStack
from tracer.trace.events import DATA


def enter_sample(stack: CallStack, frame: FrameType, callee: Callee) -> None:
    args = stack.arguments.read(callee, variables_at_entry(frame, callee), 1)
    call = stack.open("method", callee.function, frame, callee)
    call.namespace, call.args, call.hears, call.want = DATA, args, OPERATORS, "numbers"
