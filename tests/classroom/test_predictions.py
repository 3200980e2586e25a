"""Predictions earn by item, and personal ones cannot be copied."""

import dataclasses
import hashlib
import itertools
import statistics

import pytest

from tests.classroom.support import SOLUTIONS
from tracer.classroom.checks import items
from tracer.classroom.checks.predictions import answered
from tracer.classroom.exercises.assignment import Assignment
from tracer.classroom.exercises.catalogue import select
from tracer.classroom.grading.reports import failures
from tracer.classroom.language import speaking
from tracer.classroom.runner.check_runner import open_runner
from tracer.classroom.runner.processes import Limits

ASSIGNMENT = Assignment(only=("predict_*",), secret="correct horse")
PUBLIC = ASSIGNMENT.exercises()
STUDENTS = ["1001", "1002", "1003", "张三"]


def share(results):
    return sum(result.score for result in results) / sum(result.exercise.points for result in results)


@pytest.fixture(scope="module")
def runner():
    with open_runner(PUBLIC, Limits(seconds=60)) as runner:
        yield runner


@pytest.fixture(scope="module")
def blank(runner):
    """For each student, the results of their unchanged starters, which hold the run's answers."""
    personal = {student: ASSIGNMENT.for_student(PUBLIC, student) for student in STUDENTS}
    return {s: runner.run({e.file: e.starter() for e in own}, own) for s, own in personal.items()}


def solved(results):
    return {
        r.exercise.file: answered(r.exercise.starter(), itertools.chain(*r.items.values())) for r in results
    }


def run_checks(runner, files, student):
    return runner.run(files, ASSIGNMENT.for_student(PUBLIC, student))


def marked(runner, name, old, new):
    assert old in SOLUTIONS[name]
    return runner.run({f"{name}.py": SOLUTIONS[name].replace(old, new)}, select(PUBLIC, [name]))[0]


@pytest.mark.parametrize(
    ("predicted", "right", "asked", "mistakes"),
    [
        ("abcdefg", 7, 7, []),
        ("abcXefg", 6, 7, ["left out", "listed, though the run does not have it"]),
        ("bcdefg", 6, 7, ["left out"]),
        ("bcdefga", 6, 7, ["put in the wrong place"]),
        ("aabcdefg", 7, 8, ["listed too often"]),
        ("abcdefg" * 7, 7, 49, ["listed too often"] * 42),
        ("", 0, 7, []),
    ],
)
def test_a_slip_in_a_list_costs_one_item(predicted, right, asked, mistakes):
    found = items.of_list("LOG", list(predicted), list("abcdefg"), str, 0)
    assert items.tally(found) == (right, asked)
    assert [item.mistake for item in found if item.mistake] == mistakes


def test_six_of_seven_earn_six_sevenths_and_the_mistake_is_named(runner):
    result = marked(runner, "predict_registries", '"extras": "__dict__"', '"extras": "_modules"')
    assert (result.score, result.standing, result.is_solved) == (1.71, "6 of 7 items right", False)
    (wrong,) = result.wrong_answers
    assert (wrong.where, wrong.concept) == ("REGISTRY['extras']", "layers in a plain list, tuple or dict")
    assert wrong.mistake == "'_modules' instead of '__dict__'"


def test_any_value_may_stand_in_a_prediction(runner):
    result = marked(
        runner, "predict_traversal", '["body", "again", "head"]', '[["body"], 3, "again", "head"]'
    )
    assert result.score == 2.5 and not result.faults and not result.doubts


def test_a_prediction_is_read_and_never_run(runner):
    assert marked(runner, "predict_modes", "from torch import nn", "raise SystemExit").is_solved


@pytest.mark.parametrize(("language", "count"), [("en", "LOG has 6 of 7 items right."), ("zh", "答对 6 项")])
def test_an_exam_only_counts(language, count):
    exercises = Assignment(only=("predict_hook_order",), exam=True).exercises()
    source = SOLUTIONS["predict_hook_order"].replace('["e", "b",', '["b",')
    with speaking(language), open_runner(exercises, Limits()) as runner:
        (result,) = runner.run({"predict_hook_order.py": source}, exercises)
        text = failures(result)
    assert count in text and result.score == 1.71
    assert "'" not in text and "--backend" not in text


def test_every_student_has_other_programs_and_as_much_to_answer(blank):
    for results in zip(*blank.values(), strict=True):
        assert len({result.exercise.starter() for result in results}) == len(STUDENTS)
        assert {result.score for result in results} == {0}
        assert len({result.standing for result in results}) == 1 and "items" in results[0].standing


def test_own_answers_earn_all_and_copied_ones_little(runner, blank):
    assert all(result.is_solved for result in run_checks(runner, solved(blank["张三"]), "张三"))
    pairs = itertools.pairwise(STUDENTS)
    copied = [share(run_checks(runner, solved(blank[source]), thief)) for source, thief in pairs]
    assert statistics.mean(copied) < 0.15
    assert share(run_checks(runner, {e.file: SOLUTIONS[e.name] for e in PUBLIC}, "1001")) < 0.15


def test_a_variant_follows_from_the_secret_and_the_id_alone():
    def programs(assignment, student):
        return [exercise.starter() for exercise in assignment.for_student(PUBLIC, student)]

    assert programs(ASSIGNMENT, "ann7") == programs(ASSIGNMENT, " Ann７ ")
    other = dataclasses.replace(ASSIGNMENT, secret="battery staple")
    assert not set(programs(ASSIGNMENT, "ann7")) & set(programs(other, "ann7"))


def test_the_variants_never_change():
    """Classes hold these programs, and the grader makes them again. A change would mark them on others."""
    exercises = ASSIGNMENT.exercises()
    text = "".join(e.starter() for n in range(20) for e in ASSIGNMENT.for_student(exercises, str(n)))
    assert hashlib.sha256(text.encode()).hexdigest()[:16] == "2d3c8d7d060b0cd5"


def test_a_personal_starter_has_its_task_in_chinese():
    for exercise in ASSIGNMENT.for_student(PUBLIC, "ann"):
        with speaking("zh"):
            starter = exercise.starter()
            assert len(exercise.shown_hints) == len(exercise.hints) and exercise.shown_hints != exercise.hints
        assert starter.startswith('"""预测') and "Predict" not in starter and exercise.is_untouched(starter)
        assert starter.split('"""')[2] == exercise.starter().split('"""')[2]
