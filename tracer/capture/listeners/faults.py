"""What happens when the recorder itself cannot go on. The program never pays for it."""

from tracer.capture.inspection import traceback_entries
from tracer.capture.origins import is_tracer_file
from tracer.capture.recorder import Recorder

STACK_FULL = "the program reached Python's recursion limit, so its deepest calls are missing"


def give_up(recorder: Recorder, error: Exception) -> None:
    """Stop recording after an exception in a callback, unless that exception is the program's own."""
    place = ""
    for entry in traceback_entries(error):
        file = entry.tb_frame.f_code.co_filename
        if is_tracer_file(file):
            place = f"{entry.tb_frame.f_code.co_qualname}, line {entry.tb_lineno}"
        elif recorder.catalogue.origins.of(file) in ("user", "library"):
            raise error  # a signal handler that happened to run inside our callback
    recorder.halt(f"the recorder failed, which is a fault of the tracer: {error!r} in {place}")
