"""What the teacher is told: similar answers, and why the marks may not be the ones they mean."""

import re

import pytest

from tests.classroom.support import SOLUTIONS, write
from tests.tracer.support import ROOT
from tracer.classroom.catalogue import STARTER, Exercise, built_in, select
from tracer.classroom.edition_vote import edition_of
from tracer.classroom.grading import Grade
from tracer.classroom.results import Result
from tracer.classroom.similarity import Match, matches
from tracer.classroom.submissions import open_submissions

OWN = """
import itertools

class Remover:
    def __init__(self, table, key):
        self.table, self.key = table, key

    def remove(self):
        if self.key in self.table:
            del self.table[self.key]

class Module:
    counter = itertools.count()

    def __init__(self):
        self._forward_pre_hooks = {}
        self._forward_hooks = {}

    def _add(self, table, hook):
        key = next(self.counter)
        table[key] = hook
        return Remover(table, key)

    def register_forward_pre_hook(self, hook):
        return self._add(self._forward_pre_hooks, hook)

    def register_forward_hook(self, hook):
        return self._add(self._forward_hooks, hook)

    def __call__(self, *args, **kwargs):
        for hook in list(self._forward_pre_hooks.values()):
            changed = hook(self, args)
            if changed is not None:
                if not isinstance(changed, tuple):
                    changed = (changed,)
                args = changed
        out = self.forward(*args, **kwargs)
        for hook in list(self._forward_hooks.values()):
            changed = hook(self, args, out)
            if changed is not None:
                out = changed
        return out
"""
LIBRARY = (ROOT / "minitorch/nn/modules/module.py").read_text(encoding="utf-8")


def disguised(source):
    source = re.sub(
        r"\b(Remover|Handle|table|key|changed|out|output|result|hooks|hook|_add)\b", r"my_\1", source
    )
    source = source.replace(
        "(self, *args, **kwargs):", "(\n  self, *args: object, **kwargs,\n) -> object:\n        'Mine.'"
    )
    return source.replace("    ", "\t").replace(" is not None:", " is not None :  # check\n")


def matches_among(name, answers):
    (exercise,) = select(built_in(), [name])
    grades = {
        student: Grade(
            student, [Result(exercise, {})], files=text if isinstance(text, dict) else {exercise.file: text}
        )
        for student, text in answers.items()
    }
    return matches(grades, [ROOT / "tutorials/solutions"])


def test_copies_are_found_after_renaming_and_reformatting():
    answers = {
        "ann": OWN,
        "bob": disguised(OWN),
        "cy": disguised(SOLUTIONS["build_call"]),
        "di": LIBRARY,
        "ed": {"build_call.py": "from mine import Module", "mine.py": disguised(LIBRARY)},
    }
    assert {(match.students, match.source) for match in matches_among("build_call", answers)} == {
        (("ann", "bob"), ""),
        (("cy",), "the solution"),
        (("di", "ed"), "minitorch's source"),
    }


def test_own_work_starters_and_short_answers_are_not_listed():
    starter = select(built_in(), ["build_call"])[0].starter()
    answers = {"ann": OWN, "bob": starter + "# to do", "cy": starter, "di": "def (", "ed": "def ("}
    assert matches_among("build_call", answers) == []
    assert matches_among("fix_shapes", dict.fromkeys(["ann", "bob"], SOLUTIONS["fix_shapes"])) == []


def test_padding_does_not_hide_a_copy():
    found = matches_among("build_call", {"ann": SOLUTIONS["build_call"] + SOLUTIONS["build_state_dict"]})
    assert found == [Match(("ann",), "the solution", ("build_call",))]


@pytest.mark.parametrize(
    ("handed", "chosen"), [([2, 2, 1], 2), ([2, 1, 1], 1), ([2, 2, 1, 1], None), ([2], None), ([1], 1)]
)
@pytest.mark.parametrize("sign", ["marker", "task"])
def test_most_of_the_class_shows_the_edition(tmp_path, sign, handed, chosen):
    editions = {
        edition: [Exercise("use_buffer", {STARTER: write(tmp_path, {name: f"'Task {edition}'\n"}) / name})]
        for edition, name in [(1, "old.py"), (2, "new.py")]
    }
    markers = {1: '{"version": 1}', 2: '{"version": 2, "made_with": {"edition": 2}}'}
    for number, edition in enumerate(handed):
        (exercise,) = select(editions[edition], ["use_buffer"])
        files = {"task": {exercise.file: exercise.starter() + "x = 1"}}
        files["marker"] = {exercise.file: "x = 1", "tracer-workspace.json": markers[edition]}
        write(tmp_path / "class" / f"s{number}", files[sign])
    with open_submissions(tmp_path / "class", lambda file: None, single=False) as submissions:
        assert edition_of(submissions, editions, 100) == chosen
