"""The command line. It parses arguments and calls a command, whose code is imported only then."""

import importlib
import os
import sys
from collections.abc import Sequence

from tracer.errors import TracerError
from tracer.gc_tuning import importing_libraries

USAGE_ERROR = 2
BROKEN_PIPE = 141

# Each is a module in this package with a `main(arguments) -> int`. Any other first word is a TARGET.
COMMANDS = {
    "examples": "list the built-in examples",
    "lesson": "read the course, in English or Chinese",
    "draw": "draw a sequence diagram, the module tree, the classes or the graph",
    "step": "step through a trace in the terminal, forwards and backwards",
    "check": "explain the classic mistakes in a program",
    "diff": "align two traces, or one program on minitorch and on PyTorch",
    "exercises": "lay out the exercises, check them, and get hints",
    "grade": "grade the exercises of a class",
}


def main(argv: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if argv is None else argv)
    command = arguments.pop(0) if arguments and arguments[0] in COMMANDS else "show"
    try:
        with importing_libraries():
            module = importlib.import_module(f"{__name__}.{command}")
        status: int = module.main(arguments)
        return status
    except TracerError as error:
        print(f"tracer: {error}", file=sys.stderr)
        return USAGE_ERROR
    except BrokenPipeError:  # `| head` has read enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return BROKEN_PIPE
    except KeyboardInterrupt:
        return 130
