"""What the teacher is told: similar answers, and why the marks may not be the ones they mean."""

import re

from tests.classroom.support import SOLUTIONS
from tests.tracer.support import ROOT
from tracer.classroom.exercises.catalogue import built_in, select
from tracer.classroom.grading.grade import Grade
from tracer.classroom.grading.similarity import Match, matches
from tracer.classroom.runner.results import Result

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
