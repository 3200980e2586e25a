"""Operators, provenance and values on minitorch."""

import pytest

import minitorch
from tests.tracer.data_scenarios import TestFlow, TestValues, TestWhy  # noqa: F401
from tests.tracer.flow_scenarios import *  # noqa: F403
from tests.tracer.practice_scenarios import (  # noqa: F401
    TestBackToTheInput,
    TestClosure,
    TestEveryEdge,
    TestMeanOfNothing,
    TestValuesTable,
)
from tests.tracer.view_scenarios import *  # noqa: F403


@pytest.fixture
def torch():
    return minitorch
