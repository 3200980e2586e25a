"""Rounds, thinning and non-finite values on minitorch."""

import pytest

import minitorch
from tests.tracer.loop_scenarios import TestNonFinite, TestRounds, TestThinning  # noqa: F401


@pytest.fixture
def torch():
    return minitorch
