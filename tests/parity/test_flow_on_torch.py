"""Operators, provenance, values and loops on the real PyTorch."""

import pytest
import torch as real_torch

from tests.tracer.data_scenarios import TestFlow, TestValues, TestWhy  # noqa: F401
from tests.tracer.flow_scenarios import *  # noqa: F403
from tests.tracer.loop_scenarios import *  # noqa: F403
from tests.tracer.view_scenarios import *  # noqa: F403


@pytest.fixture
def torch():
    return real_torch
