"""The answers that earn a personal prediction's points are PyTorch's answers too."""

import itertools
import runpy

import pytest

from tracer.classroom.checks.predictions import answered
from tracer.classroom.checks.student_code import Code
from tracer.classroom.exercises.assignment import Assignment
from tracer.classroom.runner.check_runner import open_runner
from tracer.classroom.runner.processes import Limits

ASSIGNMENT = Assignment(only=("predict_*",), secret="parity")
EXERCISES = [e for e in ASSIGNMENT.exercises() if e.name != "predict_replicas"]  # that needs three GPUs


@pytest.fixture(scope="module")
def runner():
    with open_runner(EXERCISES, Limits(seconds=60)) as runner:
        yield runner


@pytest.mark.parametrize("student", "123")
def test_minitorchs_answers_pass_the_checks_on_pytorch(runner, tmp_path, student):
    own = ASSIGNMENT.for_student(EXERCISES, student)
    for result in runner.run({exercise.file: exercise.starter() for exercise in own}, own):
        exercise, file = result.exercise, tmp_path / result.exercise.file
        file.write_text(answered(exercise.starter(), itertools.chain(*result.items.values())), "utf-8")
        solved, checks = Code(file, exercise.name), runpy.run_path(str(exercise.parts["checks.py"]))
        assert solved.nn.Module.__module__.startswith("torch.")
        for test in result.problems:
            checks[test.partition("::")[2]](solved, solved)
