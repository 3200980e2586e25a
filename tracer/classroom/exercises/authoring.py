"""For those who write exercises: a first one to edit, and proof that checks tell right from wrong."""

import dataclasses
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from tracer.classroom.checks.predictions import answered
from tracer.classroom.exercises import catalogue, variants
from tracer.classroom.exercises.catalogue import (
    CHECKS,
    HIDDEN,
    SETTINGS,
    SOLUTION,
    STARTER,
    VARIANT,
    Exercise,
)
from tracer.classroom.runner.check_runner import CheckRunner
from tracer.classroom.runner.results import Result
from tracer.classroom.sources import read_source
from tracer.errors import TracerError

_SAMPLE_STUDENTS = ("1", "2", "3")
_UNWRITTEN = re.compile(r"raise NotImplementedError(\([^()\n]*\))?")

_TASK = '''\
"""Count what a model learns.

count(net) is the number of values that training can change.
"""


def count(net):
'''
_EXAMPLE = {
    SETTINGS: """\
title = "Count what a model learns"
points = 2
hints = ["Which method walks the whole tree?", "A frozen parameter has requires_grad False."]
""",
    STARTER: f"{_TASK}    raise NotImplementedError\n",
    SOLUTION: f"{_TASK}    return sum(p.numel() for p in net.parameters() if p.requires_grad)\n",
    CHECKS: '''\
"""The tests that students get. `student` is their file. The starter must fail each test."""

from torch import nn

from tracer.classroom import expect_equal


def test_counts_every_layer(student):
    net = nn.Sequential(nn.Linear(3, 2), nn.Linear(2, 1))
    expect_equal("count(net)", student.count(net), 11, "Biases are parameters too.")
''',
    HIDDEN: '''\
"""The tests that only the grader runs. Either this file or checks.py may be deleted."""

from torch import nn

from tracer.classroom import expect_equal


def test_leaves_out_frozen_layers(student):
    net = nn.Linear(3, 2).requires_grad_(False)
    expect_equal("count() of a frozen layer", student.count(net), 0)
''',
}


def start_exercise(name: str, folder: Path) -> list[str]:
    """Write a small, whole exercise to edit, and name its files."""
    catalogue.check_name(folder, name)
    if name in {exercise.name for exercise in catalogue.built_in()}:
        raise TracerError(
            f"{name} is built in. Choose another name, or add tests to it in {folder / name / HIDDEN}."
        )
    write_new({name: _EXAMPLE}, folder)
    return list(_EXAMPLE)


def write_new(exercises: Mapping[str, Mapping[str, str]], folder: Path) -> None:
    """Write each exercise's files, unless one of the exercises exists."""
    if taken := [name for name in exercises if (folder / name).exists()]:
        raise TracerError(f"{folder / taken[0]} exists, and is left as it is. Choose another name or folder.")
    try:
        for name, files in exercises.items():
            (folder / name).mkdir(parents=True)
            for file, text in files.items():
                (folder / name / file).write_text(text, encoding="utf-8")
    except OSError as error:
        raise TracerError(f"cannot write {error.filename}: {error.strerror}.") from None


@dataclasses.dataclass
class Verdict:
    exercise: Exercise
    errors: list[str] = dataclasses.field(default_factory=list)
    remarks: list[str] = dataclasses.field(default_factory=list)


def verify(runner: CheckRunner, solutions: Path | None, secret: str) -> list[Verdict]:
    verdicts = {exercise.name: Verdict(exercise) for exercise in runner.exercises}
    starters = {exercise.file: exercise.starter() for exercise in runner.exercises}
    given = _solutions(runner.exercises, solutions)
    for name, error in _errors(runner, runner.exercises, given):
        verdicts[name].errors.append(error)
    for exercise in runner.exercises:
        if exercise.file not in given and exercise.kind != "predict":
            _note_no_solution(verdicts[exercise.name], solutions)

    # `raise NotImplementedError` fails even a test that looks at nothing.
    idle = {file: _UNWRITTEN.sub("pass", text) for file, text in starters.items()}
    unwritten = [e for e in runner.exercises if idle[e.file] != starters[e.file]]
    for result in runner.run(idle, unwritten):
        verdict = verdicts[result.exercise.name]
        for test in _passed(result):
            said = f"{test} passes when the unwritten functions do nothing. Does it look at their result?"
            (verdict.errors if result.is_solved else verdict.remarks).append(said)

    varied = [e for e in runner.exercises if VARIANT in e.parts and not verdicts[e.name].errors]
    for student in _SAMPLE_STUDENTS:
        personal = [variants.personal(exercise, secret, student) for exercise in varied]
        for name, error in _errors(runner, personal, {}):
            verdicts[name].errors.append(f"In the variant of --student {student}: {error}")
    return list(verdicts.values())


def _errors(
    runner: CheckRunner, exercises: Sequence[Exercise], solutions: Mapping[str, str]
) -> Iterator[tuple[str, str]]:
    starters = {exercise.file: exercise.starter() for exercise in exercises}
    answers, faults = dict(solutions), set()
    for result in runner.run(starters, exercises):
        exercise = result.exercise
        faults |= {(exercise.name, test, fault) for test, fault in result.faults.items()}
        for test in _passed(result):
            yield exercise.name, f"The starter passes {test}, so that test gives points for nothing."
        if exercise.kind == "predict" and exercise.file not in answers:  # the run itself is the solution
            marked = [item for items in result.items.values() for item in items]
            answers[exercise.file] = answered(exercise.starter(), marked)
    for result in runner.run(starters | answers, [e for e in exercises if e.file in answers]):
        name = result.exercise.name
        faults |= {(name, test, fault) for test, fault in result.faults.items()}
        if result.irregularity:
            yield name, f"The solution's mark would be held. {result.irregularity}"
        for test, problem in result.problems.items():
            if problem is not None:
                yield name, f"The solution fails {test}:\n{result.doubts.get(test, problem)}"
    for name, test, fault in sorted(faults):
        yield name, f"{test} has an error of its own:\n{fault}"


def _passed(result: Result) -> list[str]:
    return [
        test for test, problem in result.problems.items() if problem is None and test not in result.faults
    ]


def _solutions(exercises: Sequence[Exercise], folder: Path | None) -> dict[str, str]:
    """By file name: from the folder, else from beside the starter, else from a checkout of this project."""
    if folder and not folder.is_dir():
        raise TracerError(f"there is no folder {folder}. Name one that holds a NAME.py for each exercise.")
    found = {}
    for exercise in exercises:
        places = [folder / exercise.file] if folder else []
        places += [exercise.parts[SOLUTION]] if SOLUTION in exercise.parts else []
        if exercise.parts[STARTER].is_relative_to(catalogue.tutorials_folder()):
            places.append(catalogue.tutorials_folder() / "solutions" / exercise.file)
        if path := next(filter(Path.is_file, places), None):
            found[exercise.file] = read_source(path)
    return found


def _note_no_solution(verdict: Verdict, folder: Path | None) -> None:
    exercise = verdict.exercise
    if all(path.is_relative_to(catalogue.tutorials_folder()) for path in exercise.parts.values()):
        verdict.remarks.append("Only its starter was tried: the built-in solutions are not installed.")
    else:
        place = folder / exercise.file if folder else f"{SOLUTION} in its folder, or use --solutions"
        verdict.errors.append(f"It has no solution, so nothing shows that it can be solved. Write {place}.")
