"""`make bench`: each row's contenders run in turns, in processes of their own, on one thread.

For Linux and macOS. Prints the table of docs/performance.md. Arguments choose rows by a word in their title.
"""

import os
import platform
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

ROUNDS = 5
WORKLOADS = str(Path(__file__).with_name("workloads.py"))
THREADS = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
# A pinned BLAS kernel or a ban on .pyc files would measure the machine's settings, not the project.
UNSET = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "PYTHONDONTWRITEBYTECODE", "PYTHONUNBUFFERED")
IN_COLOUR = "in colour"  # before a contender's arguments: write as to a terminal


class Measured(NamedTuple):
    seconds: float  # as the workload reports them; else the whole process
    mebibytes: float


def run_once(arguments: list[str]) -> Measured:
    environment = {name: value for name, value in os.environ.items() if name not in UNSET} | THREADS
    if arguments[0] == IN_COLOUR:
        arguments, environment = arguments[1:], environment | {"FORCE_COLOR": "1", "TERM": "xterm-256color"}
    start = time.perf_counter()
    with subprocess.Popen([sys.executable, *arguments], env=environment, stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        elapsed = time.perf_counter() - start
        process.returncode = status
    if status:
        sys.exit(f"{' '.join(arguments)} failed")
    reported = float(output.split()[-1]) if arguments[0] == WORKLOADS else 0.0
    return Measured(reported or elapsed, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))


def in_turns(*contenders: list[str], rounds: int = ROUNDS) -> list[Measured]:
    """The median of each contender's runs."""
    runs = [[run_once(contender) for contender in contenders] for _ in range(rounds)]
    return [Measured(*map(statistics.median, zip(*each, strict=True))) for each in zip(*runs, strict=True)]


def workload(*arguments: str) -> list[str]:
    return [WORKLOADS, *arguments]


def ratio(ours: Measured, base: Measured) -> str:
    times = f"{ours.seconds * 1000:,.1f} ms against {base.seconds * 1000:,.1f}"
    return f"{ours.seconds / base.seconds:.2f}× ({times})"


def main_job() -> tuple[str, str]:
    imports, lenet = ["-c", "import numpy, rich.console, rich.tree"], ["-m", "tracer", "lenet"]
    run_once(lenet)  # writes the .pyc files
    base, ours, coloured = in_turns(imports, lenet, [IN_COLOUR, *lenet], rounds=5 * ROUNDS)
    (peer,) = in_turns(workload("torchinfo_summary"), rounds=3)
    return (
        f"{ratio(ours, base)}, {ours.mebibytes:.0f} MiB; in colour {coloured.seconds / base.seconds:.2f}×",
        f"torchinfo {peer.seconds / base.seconds:.0f}×, {peer.mebibytes:.0f} MiB",
    )


def recording() -> tuple[str, str]:
    observers = ("untraced", "tracer", "empty_callback", "torchview")
    base, ours, floor, peer = in_turns(*(workload("pairs", "torch", name) for name in observers), rounds=3)
    return (
        ratio(ours, base),
        f"an empty callback {floor.seconds / base.seconds:.1f}×, "
        f"torchview {peer.seconds / base.seconds:.0f}×",
    )


def scaling() -> tuple[str, str]:
    idle, small, large = in_turns(*(workload("whole_job", n) for n in ("0", "1000", "10000")), rounds=3)
    added = [each.mebibytes - idle.mebibytes for each in (small, large)]
    return (
        f"time {large.seconds / small.seconds:.1f}× ({large.seconds:.1f} s), "
        f"added memory {added[1] / added[0]:.1f}× ({added[1]:.0f} MiB)",
        "",
    )


def printing() -> tuple[str, str]:
    ours, peer = in_turns(workload("printing", "tracer"), workload("printing", "rich"), rounds=3)
    return f"{ours.seconds:.2f} s", f"rich.Tree {peer.seconds:.1f} s"


def training(model: str) -> Callable[[], tuple[str, str]]:
    return lambda: (
        ratio(*in_turns(workload("step", "minitorch", model), workload("step", "torch", model))),
        "",
    )


ROWS = [
    ("`python -m tracer lenet`, against importing numpy and rich", "≤ 1.5×, ≤ 60 MiB", main_job),
    ("recording 1,000 Linear + ReLU pairs on PyTorch, against untraced", "≤ 5× (3.12+: ≤ 4×)", recording),
    ("10,000 pairs against 1,000, through saving and showing", "≤ 12×", scaling),
    ("printing 50,000 trace lines", "≤ 1 s", printing),
    ("LeNet SGD step, batch 64, against PyTorch", "≤ 1.2×", training("lenet")),
    ("MLP 784-256-10 step, batch 64", "≤ 1.0×", training("mlp")),
    ("conv3×3(64→64) + BatchNorm + ReLU step, 32×64×16×16", "≤ 1.5×", training("block")),
]

if __name__ == "__main__":
    print(f"Python {platform.python_version()}, {platform.machine()}, load {os.getloadavg()[0]:.1f}\n")
    print("| measure | target | measured | others, in the same run |\n|---|---|---|---|")
    for title, target, measure in ROWS:
        if not sys.argv[1:] or any(word in title for word in sys.argv[1:]):
            print(f"| {title} | {target} | {' | '.join(measure())} |", flush=True)
