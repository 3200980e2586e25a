"""Whole programs through the command line, on minitorch."""

import pytest

from tests.tracer.run_scenarios import *  # noqa: F403


@pytest.fixture
def backend():
    return "minitorch"
