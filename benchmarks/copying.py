"""What copied answers earn on personal predictions: `python benchmarks/copying.py [STUDENTS]`.

Every submission goes through the grader's own runner. The result does not depend on the machine.
"""

import itertools
import statistics
import sys

from tracer.classroom.checks.predictions import answered
from tracer.classroom.exercises.assignment import Assignment
from tracer.classroom.exercises.catalogue import tutorials_folder
from tracer.classroom.runner.check_runner import open_runner
from tracer.classroom.runner.processes import Limits
from tracer.classroom.sources import read_source


def main(students: int) -> None:
    assignment = Assignment(only=("predict_*",), secret="benchmark")
    exercises = assignment.exercises()
    maximum = sum(exercise.points for exercise in exercises)
    public = {e.file: read_source(tutorials_folder() / "solutions" / e.file) for e in exercises}
    shares: dict[str, list[float]] = {"a neighbour's right answers": [], "the public solutions": []}
    with open_runner(exercises, Limits(seconds=60)) as runner:

        def right_answers(student: int) -> dict[str, str]:
            own = assignment.for_student(exercises, str(student))
            blank = runner.run({exercise.file: exercise.starter() for exercise in own}, own)
            return {
                r.exercise.file: answered(r.exercise.starter(), itertools.chain(*r.items.values()))
                for r in blank
            }

        for student in range(students):
            own = assignment.for_student(exercises, str(student))
            for earned, files in zip(shares.values(), [right_answers(student + 1), public], strict=True):
                earned.append(sum(result.score for result in runner.run(files, own)) / maximum)
    for what, earned in shares.items():
        print(f"{what}: {statistics.mean(earned):.0%} on average, at most {max(earned):.0%}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 30)
