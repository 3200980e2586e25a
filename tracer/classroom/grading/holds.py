"""Why a graded submission's total may be wrong. Each function gives sentences for the teacher, or none."""

import difflib
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from tracer.classroom.exercises.assignment import Assignment
from tracer.classroom.exercises.catalogue import STARTER, VARIANT, Exercise
from tracer.classroom.exercises.exercise_text import words_of_task
from tracer.classroom.grading.grade import number
from tracer.classroom.grading.missing_packages import missing_packages
from tracer.classroom.names import some
from tracer.classroom.runner.processes import MEGABYTE
from tracer.classroom.runner.results import Result
from tracer.classroom.sources import decode_source
from tracer.classroom.submissions.answers import Answers
from tracer.classroom.submissions.entries import Entry, Refused
from tracer.classroom.submissions.notebook_answers import defined_in
from tracer.classroom.workspace.origin import Origin


def on_the_run(results: Sequence[Result]) -> Iterator[str]:
    affected: dict[str, list[str]] = {}
    for result in results:
        if result.irregularity:
            affected.setdefault(result.irregularity, []).append(result.exercise.name)
    yield from (f"{some(names, 3)}: {irregularity}" for irregularity, names in affected.items())
    if lost := [result.exercise.name for result in results if not result.was_started]:
        yield f"The checks of {some(lost)} could not be started. The feedback has the error."


def on_another_variant(results: Sequence[Result]) -> Iterator[str]:
    """For a submission that was made for another id, or that holds another program."""
    if missed := [exercise.name for exercise in _tried_in_vain(results) if VARIANT in exercise.parts]:
        yield (
            f"The program in {some(missed)} was made for another id, or with another secret. "
            "It is a copy, or --roster, --student or --assignment is not the one that was handed out with."
        )


def on_the_handout(origin: Origin | None, assignment: Assignment, results: Sequence[Result]) -> Iterator[str]:
    if origin is None:
        return
    unanswered = [result.exercise.name for result in results if not result.was_run]
    if origin.points and (never_given := [name for name in unanswered if name not in origin.points]):
        yield f"The total counts {some(never_given, 3)}, which the student was not given. See --only."
    if origin.has_additions and not assignment.add:
        yield "It was handed out with --add, and is graded without."


def on_changed_tasks(entries: Sequence[Entry], answers: Answers, results: Sequence[Result]) -> Iterator[str]:
    """An answer that fails today's checks may be right for the task that the student was given."""
    starters = {
        e.parts[-2]: e for e in entries if e.parts[-3::2] == ("checks", STARTER) and e.size < MEGABYTE
    }
    changed = []
    for exercise in _tried_in_vain(results):
        answer, starter = answers.files[exercise.file], ""
        with suppress(KeyError, Refused):
            starter = decode_source(starters[exercise.name].read())
        if answer.strip() != starter.strip() and _has_another_task(starter or answer, exercise):
            changed.append(exercise.name)
    if changed:
        yield f"The task of {some(changed)} has changed since it was handed out, and today's checks fail."


def _has_another_task(source: str, exercise: Exercise) -> bool:
    """Its docstring resembles the task, and lacks some of it. A student may have added to it, or cut it."""
    theirs, english = words_of_task(source), exercise.untranslated_starter()
    tasks = [words_of_task(english), words_of_task(exercise.zh.of_starter(english))]
    if any(" ".join(task) in " ".join(theirs) for task in tasks):
        return False
    return any(difflib.SequenceMatcher(None, task, theirs[:1000], False).ratio() > 0.5 for task in tasks)


def on_the_files(answers: Answers, results: Sequence[Result]) -> Iterator[str]:
    if answers.problems and answers.unread:
        missing = some(list(answers.problems), 3)
        yield f"There is no answer to {missing}, but {some(answers.unread)} may hold one."
    for path, names in answers.strays.items():
        unsolved = [result.exercise for result in results if not result.is_solved] if names else []
        if theirs := [exercise.name for exercise in unsolved if names & defined_in(exercise.starter())]:
            yield f"There is no right answer to {some(theirs, 3)}, but {path} may hold one."
    if in_cells := [e.name for e in _tried_in_vain(results) if answers.is_pieced_together(e.file)]:
        yield f"The notebook has code for {some(in_cells)} outside the answer's cell, and fails with it."


def on_versions(points: Mapping[str, float], count: int) -> str:
    """`points` has those of the `count` versions of a file that were graded, by path."""
    listing = "; ".join(f"{path} earns {number(earned)}" for path, earned in points.items())
    rest = f"; {count - len(points)} more were not graded" if count > len(points) else ""
    return f"The dates do not tell which version counts: {listing}{rest}."


def on_missing_packages(results: Sequence[Result], left_out: Mapping[str, set[str]]) -> list[str]:
    """`left_out` has, for each package whose imports were left out, the names that they bound."""
    problems = " ".join(problem for result in results for problem in result.problems.values() if problem)
    missed = set(re.findall(r"(?:name '|define |定义 )(\w+)", problems)) | ({"*"} if problems else set())
    needed = missing_packages(results) | {package for package, names in left_out.items() if names & missed}
    return [f"It needs {some(sorted(needed))}, which the grader does not have."] if needed else []


def _tried_in_vain(results: Sequence[Result]) -> list[Exercise]:
    return [result.exercise for result in results if result.was_run and not result.is_solved]
