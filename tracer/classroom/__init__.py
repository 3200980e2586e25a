"""Exercises: the catalogue, the student's workspace, and the teacher's grader.

The names in `__all__` are what checks are written with (docs/writing-exercises.md). Workspaces hold copies of
checks that import them, so they stay. Everything in the submodules may change.
"""

from tracer.classroom.checks.copy_detection import expect_own_work
from tracer.classroom.checks.expectations import expect, expect_close, expect_equal, expect_raises
from tracer.classroom.checks.predictions import expect_prediction
from tracer.classroom.language import say

__all__ = [
    "expect",
    "expect_close",
    "expect_equal",
    "expect_own_work",
    "expect_prediction",
    "expect_raises",
    "say",
]
