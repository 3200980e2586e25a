"""Rounds, thinning and non-finite values on minitorch."""

import pytest

import minitorch
from tests.tracer.loop_scenarios import *  # noqa: F403


@pytest.fixture
def torch():
    minitorch.simulate_devices(3)
    yield minitorch
    minitorch.simulate_devices(0)
