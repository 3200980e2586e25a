"""`tracer diff A B`, and `tracer diff TARGET` for minitorch against PyTorch."""

import argparse
import dataclasses
import importlib.util
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from tracer.analysis.diff import compare
from tracer.errors import TracerError
from tracer.running.runner import Request
from tracer.running.short_runs import announce
from tracer.running.targets import Expression, SavedTrace, parse_target
from tracer.trace import Trace
from tracer.trace.file import load
from tracer.ui import terminal
from tracer.ui.answering import read
from tracer.ui.options import (
    TARGETS_HELP,
    Parser,
    add_focus_options,
    add_run_options,
    focus_from,
    request_from,
)
from tracer.ui.progress import working
from tracer.views.text.diff import diff_lines

_OUR_LINES = ("Saved ", "The file can reveal ", "The trace is ", "tracer: ")


def main(arguments: Sequence[str]) -> int:
    parser = Parser(
        "diff",
        "Align two traces and show where they part. With one target, compare minitorch with PyTorch.",
        TARGETS_HELP,
    )
    parser.add_argument("targets", metavar="TARGET", nargs="*")
    parser.add_argument("--all", action="store_true", help="list every difference, repeats included")
    add_run_options(parser)
    add_focus_options(parser)
    options = parser.parse(arguments)
    chosen = focus_from(options)
    if len(options.targets) not in (1, 2):
        raise TracerError(
            "name two targets, as in `diff before.py after.py`, or one to run on both backends, "
            "as in `diff lenet`."
        )
    if options.rounds or options.batches:
        print(announce(options.rounds, options.batches), file=sys.stderr)
    first, second = _two_targets(options) if len(options.targets) == 2 else _two_backends(options)
    with working("comparing"):
        comparison = compare(first, second, chosen)
    stdout = terminal.standard_output()
    layout = terminal.layout_for(stdout, options.ascii)
    terminal.write_lines(diff_lines(comparison, layout, options.all), stdout)
    return 0 if comparison.agrees and not (first.failure or first.exit_status) else 1


def _two_targets(options: argparse.Namespace) -> list[Trace]:
    requests = [request_from(options, target) for target in options.targets]
    if all(isinstance(request.target, SavedTrace) for request in requests):
        return [read(request) for request in requests]
    if (options.input or options.backward) and not any(isinstance(r.target, Expression) for r in requests):
        raise TracerError("--input and --backward need a model, as in 'model.py:Net()'.")
    return [
        read(Request(request.target, request.label))
        if isinstance(request.target, SavedTrace)
        else _record(target, options, options.backend, options.devices)
        for target, request in zip(options.targets, requests, strict=True)
    ]


def _two_backends(options: argparse.Namespace) -> list[Trace]:
    (target,) = options.targets
    request = request_from(options, target)
    if isinstance(request.target, SavedTrace):
        raise TracerError(f"{target} is a saved trace, which cannot be run again. Name a second target.")
    if options.backend:
        raise TracerError("with one target, diff runs both backends. Leave out --backend, or name a second.")
    if (options.input or options.backward) and not isinstance(request.target, Expression):
        raise TracerError("--input and --backward need a model, as in 'model.py:Net()'.")
    if importlib.util.find_spec("torch") is None:
        raise TracerError(
            "with one target, diff compares minitorch with PyTorch, which is not installed for this Python. "
            "Install it (pip install torch), or name a second target."
        )
    # No simulated devices unless they are asked for: a laptop's PyTorch has none either.
    traces = [_record(target, options, "minitorch", options.devices or 0), _record(target, options, "torch")]
    if "minitorch" in traces[1].backend:
        raise TracerError(
            f"{target} imports minitorch by name, so it cannot run on PyTorch. "
            "Write `import torch`: the tracer answers that with either backend."
        )
    return traces


def _record(
    target: str, options: argparse.Namespace, backend: str | None, devices: int | None = None
) -> Trace:
    """In a process of its own, as a run takes over its process. What the program prints is left out."""
    flags = ["--values=none"]  # they are not compared
    flags += [] if options.max_events is None else [f"--max-events={options.max_events}"]
    flags += [f"--{name}={count}" for name in ("rounds", "batches") if (count := getattr(options, name))]
    if isinstance(parse_target(target), Expression):
        flags += [f"--input={shape}" for shape in options.input] + ["--backward"] * options.backward
    flags += [f"--backend={backend}"] if backend else []
    flags += [] if devices is None else [f"--devices={devices}"]
    with tempfile.TemporaryDirectory() as folder, working("running the program"):
        file = Path(folder) / "trace.json"
        done = subprocess.run(
            [sys.executable, "-m", "tracer", *flags, "-o", str(file), target, "--", *options.arguments],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            errors="replace",
        )
        if not file.exists():
            reason = done.stderr.strip().rpartition("tracer: ")[2][-2000:]
            raise TracerError(reason or f"{target} ended with status {done.returncode} and left no trace.")
        trace = dataclasses.replace(load(file), target=request_from(options, target).label)
    for line in done.stderr.splitlines():
        if line.startswith("tracer: ") and line != announce(options.rounds, options.batches):
            print(line, file=sys.stderr)
    if done.returncode and not trace.failure:
        programs_own = [line for line in done.stderr.splitlines() if line and not line.startswith(_OUR_LINES)]
        said = "".join(f": {line}" for line in programs_own[-1:])
        print(f"{target} exited with status {done.returncode} on {trace.backend}{said}", file=sys.stderr)
    return trace
