"""Functions that are no events, but that the recorder must know about."""

from types import FrameType

from tracer.capture.arguments import positional_arguments, variables_at_entry
from tracer.capture.callee import Callee
from tracer.capture.log import CallStack


def enter_silently(stack: CallStack, frame: FrameType, callee: Callee) -> None:
    """An import or the like: nothing inside is recorded."""
    stack.open_unrecorded(frame, callee).silent = True


def enter_swap(stack: CallStack, frame: FrameType, callee: Callee) -> None:
    for tensor in positional_arguments(callee, variables_at_entry(frame, callee)):
        stack.describer.tensors.discard(tensor)


def enter_thread_start(stack: CallStack, frame: FrameType, callee: Callee) -> None:
    if stack.top.step:
        stack.recorder.thread_starters.put(variables_at_entry(frame, callee)["self"], stack.top)
