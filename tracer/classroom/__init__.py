"""Exercises: the catalogue, the student's workspace, and the teacher's grader.

The names in `__all__` are what checks are written with (docs/writing-exercises.md). Workspaces hold copies of
checks that import them, so they stay. Everything in the submodules may change.
"""

from tracer.classroom.expectations import expect, expect_close, expect_equal, expect_raises
from tracer.classroom.language import say
from tracer.classroom.own_work import expect_own_work
from tracer.classroom.predictions import expect_prediction

__all__ = [
    "expect",
    "expect_close",
    "expect_equal",
    "expect_own_work",
    "expect_prediction",
    "expect_raises",
    "say",
]
