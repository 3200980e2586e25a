"""Running the user's program. Only its trace, as data, goes on to the views."""

import importlib
import os
import sys
from pathlib import Path
from typing import NoReturn

from playground import calls, command, numpy_defaults
from playground.calls import Answer
from playground.files import File, write_files
from playground.limits import limit_behind
from tracer.errors import TracerError
from tracer.gc_tuning import collector_paused, making_lasting_objects
from tracer.running import runner
from tracer.running.runner import Run
from tracer.running.targets import SavedTrace
from tracer.trace.file import dumps
from tracer.ui.options import focus_from, request_from

_NEEDED_BY_MOST = ("tracer.capture.session", "minitorch.nn.functional", "minitorch.optim", "numpy.random")
# Chromium ends the worker at some 370 nested calls, and then there is neither a traceback nor a trace.
_DEEPEST = 250


def prepare() -> None:
    """While the user still types."""
    sys.setrecursionlimit(_DEEPEST)
    with making_lasting_objects():
        for name in _NEEDED_BY_MOST:
            importlib.import_module(name)
    numpy_defaults.install()


def run(files: list[File], line: str) -> Answer:
    write_files(files, Path.cwd())
    try:
        options = command.parse(line)
    except SystemExit:  # --help has been printed
        return {}
    if options.backend == "torch":
        return {"limit": "pytorch"}
    request = request_from(options, options.target)._replace(finds_non_finite=True, follows_numbers=True)
    if options.view == "values":
        request = request._replace(thins_early=False)
    focus = focus_from(options)
    opening = {
        "view": options.view,
        "kind": options.kind,
        "question": options.question,
        "focus": {"phase": focus.phase, "module": focus.module, "depth": focus.depth, "detail": focus.detail},
    }

    def conclude(outcome: Run) -> Answer:
        numpy_defaults.remove_own_frames(outcome.error)
        status = outcome.report()
        with collector_paused():
            trace = dumps(outcome.trace)
        return {"trace": trace, "status": status, "limit": limit_behind(outcome.error), **opening}

    def conclude_and_exit(outcome: Run) -> NoReturn:
        calls.send(conclude(outcome))
        os._exit(0)

    if isinstance(request.target, SavedTrace):
        return conclude(Run(runner.read_saved(request)))
    try:
        return conclude(runner.run(request, conclude_and_exit))
    except TracerError as refusal:
        cause = refusal.__context__
        if not isinstance(cause, SyntaxError) or cause.filename is None:
            raise
        mark = {"file": os.path.relpath(cause.filename), "line": cause.lineno, "message": cause.msg}
        return {"problem": str(refusal), "marks": [mark | {"severity": "error"}]}
