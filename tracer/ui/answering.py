"""Running a request and answering it, so that neither the run nor its traceback is ever lost."""

import contextlib
import os
import sys
from collections.abc import Callable
from typing import NoReturn

from tracer.errors import TracerError
from tracer.output import is_closed_pipe
from tracer.running import runner
from tracer.running.runner import Request, Run
from tracer.running.targets import SavedTrace
from tracer.trace import Trace
from tracer.ui.failures import explain, status_of
from tracer.ui.progress import hint_at_short_runs, working

Respond = Callable[[Trace], int | None]  # may give an exit status, for a program that ended well


def answer(request: Request, respond: Respond, *, traceback_first: bool = False) -> int:
    def conclude(outcome: Run) -> int:
        status = outcome.report() if traceback_first else None
        try:
            own_status = respond(outcome.trace)
        except Exception as failure:
            if not is_closed_pipe(failure):
                raise TracerError(explain(failure) + _kept(outcome.trace, request)) from failure
            if is_closed_pipe(outcome.error):  # it cut the program short as well
                outcome = Run(outcome.trace)
            raise
        finally:
            status = outcome.report() if status is None else status
        return status or own_status or 0

    def conclude_and_exit(outcome: Run) -> NoReturn:
        os._exit(status_of(lambda: conclude(outcome)))

    if isinstance(request.target, SavedTrace):
        return conclude(Run(read(request)))
    with hint_at_short_runs(is_wanted=not (request.rounds or request.batches)):
        outcome = runner.run(request, conclude_and_exit)
    return conclude(outcome)


def read(request: Request) -> Trace:
    with working("reading the trace"):
        return runner.read_saved(request)


def _kept(trace: Trace, request: Request) -> str:
    if isinstance(request.target, SavedTrace):
        return ""
    import tempfile

    with contextlib.suppress(OSError, TracerError, MemoryError), working("keeping the run"):
        file = os.path.join(tempfile.mkdtemp(prefix="tracer-"), "run.json")  # which only this user can read
        trace.save(file)
        return f"\nThe run is kept in {file}\nName that as the TARGET, and the program need not run again."
    print("tracer: the run could not be kept either.", file=sys.stderr)
    return ""
