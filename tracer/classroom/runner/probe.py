"""Proving a confinement before it is relied on: a harmless submission of our own tries to get out."""

import contextlib
import functools
import os
import socket
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tracer.classroom.exercises.catalogue import CHECKS, STARTER, Exercise
from tracer.classroom.language import speaking
from tracer.classroom.runner.check_runner import open_runner
from tracer.classroom.runner.confinement import Confinement, candidates
from tracer.classroom.runner.jobs import temporary_folder
from tracer.classroom.runner.processes import Limits
from tracer.errors import TracerError

_VARIABLE = "TRACER_PROBE"


@dataclass(frozen=True)
class Verdict:
    confinement: Confinement | None
    problem: str = ""  # why there is none


@functools.cache
def probed(*, may_change_user: bool = False) -> Verdict:
    """The strictest confinement that stops the probe on this machine."""
    problem = "this system has no sandbox that the grader can use"
    for confinement in candidates(may_change_user=may_change_user):
        if not (problems := run_probe(confinement)):
            return Verdict(confinement)
        problem = "; ".join(problems)
    return Verdict(None, problem)


def run_probe(confinement: Confinement | None) -> list[str]:
    """What got through, or kept the probe from running. It is graded exactly as a submission is."""
    try:
        with (
            _targets() as (exercise, source),
            speaking("en"),
            open_runner([exercise], Limits(is_patient=True), confinement) as runner,
        ):
            (result,) = runner.run({exercise.file: source}, [exercise])
    except (OSError, TracerError) as error:
        return [f"the probe could not be run: {str(error).splitlines()[-1]}"]
    problems = [*result.problems.values(), *result.faults.values(), result.irregularity]
    lines = [problem.splitlines()[0 if result.was_started else -1] for problem in problems if problem]
    return list(dict.fromkeys(line.removeprefix("OSError: ").rstrip(".") for line in lines))


@contextlib.contextmanager
def _targets() -> Iterator[tuple[Exercise, str]]:
    """Set up a file, listeners on this machine and a variable. Gives the exercise and its submission."""
    assert sys.platform != "win32"
    with temporary_folder() as folder, contextlib.ExitStack() as stack:
        file = folder / "private.py"
        file.touch()
        listeners = []
        kinds: list[tuple[int, int, str | tuple[str, int]]] = [
            (socket.AF_INET, socket.SOCK_STREAM, ("127.0.0.1", 0)),
            (socket.AF_INET, socket.SOCK_DGRAM, ("127.0.0.1", 0)),
            (socket.AF_UNIX, socket.SOCK_STREAM, "" if sys.platform == "linux" else str(folder / "socket")),
        ]
        for family, kind, address in kinds:
            listener = stack.enter_context(socket.socket(family, kind))
            listener.bind(address)
            if kind == socket.SOCK_STREAM:
                listener.listen()
            listeners.append((int(family), int(kind), listener.getsockname()))
        os.environ[_VARIABLE] = "1"
        stack.callback(os.environ.pop, _VARIABLE)
        targets = {"FILE": str(file), "LISTENERS": listeners, "GRADER": os.getpid(), "VARIABLE": _VARIABLE}
        exercise = Exercise("probe", {STARTER: file, CHECKS: Path(__file__).with_name("probe_checks.py")})
        yield exercise, "\n".join(f"{name} = {value!a}" for name, value in targets.items())
