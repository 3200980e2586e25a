"""`python -m minitorch script.py ARGS`: run a PyTorch script, unchanged, on minitorch."""

from __future__ import annotations

import argparse
import builtins
import os
import sys
from importlib.machinery import SourceFileLoader
from types import ModuleType, TracebackType

import minitorch
from minitorch import _for_children, alias


def _main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m minitorch",
        usage="%(prog)s [-h] [--devices N] script.py [ARGS ...]",
        description="Run a PyTorch script on minitorch: its `import torch` gives minitorch.",
    )
    parser.add_argument("--devices", type=_count, default=0, metavar="N", help="simulate N cuda devices")
    parser.add_argument("command", nargs=argparse.REMAINDER, help="the script, then its own arguments")
    options = parser.parse_args()
    command = options.command[1:] if options.command[:1] == ["--"] else options.command
    if not command:
        parser.error("name the script to run")

    try:
        with open(command[0], "rb") as file:
            source = file.read()
    except OSError as error:
        parser.exit(2, f"minitorch: cannot read the script {command[0]}: {error.strerror}\n")

    if options.devices:
        minitorch.simulate_devices(options.devices)
    alias.install()
    _for_children.offer()
    _run_as_main(source, command)


def _count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"expected a number of devices, such as 2, not {text!r}")
    return int(text)


def _run_as_main(source: bytes, command: list[str]) -> None:
    """Set the stage as `python script.py` does. Compiling bytes honours a BOM or a coding line."""
    path = os.path.abspath(command[0])
    script = ModuleType("__main__")
    vars(script).update(
        __file__=path,
        __cached__=None,
        __loader__=SourceFileLoader("__main__", path),
        __builtins__=builtins,
    )
    if sys.version_info < (3, 14):
        script.__annotations__ = {}
    sys.modules["__main__"] = script
    sys.argv = command
    if not sys.flags.safe_path:
        sys.path[0] = os.path.dirname(os.path.realpath(path))
    try:
        exec(compile(source, path, "exec", dont_inherit=True), vars(script))
    except BaseException as error:
        _report_from(error.__traceback__.tb_next if error.__traceback__ else None)
        raise


def _report_from(first_frame: TracebackType | None) -> None:
    """Leave the report and the exit status to Python, but start the traceback at the script."""
    report = sys.excepthook

    def report_without_launcher(kind: type[BaseException], error: BaseException, _: object) -> None:
        report(kind, error.with_traceback(first_frame), first_frame)

    sys.excepthook = report_without_launcher


if __name__ == "__main__":
    _main()
