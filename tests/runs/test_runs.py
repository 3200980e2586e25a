"""Whole programs on minitorch: through the command line, and checked when thinned."""

import pytest

import minitorch
from tests.tracer.loop_scenarios import TestRulesOnThinnedRuns  # noqa: F401
from tests.tracer.run_scenarios import *  # noqa: F403


@pytest.fixture
def backend():
    return "minitorch"


@pytest.fixture
def torch():
    minitorch.simulate_devices(3)
    yield minitorch
    minitorch.simulate_devices(0)
