"""Operators, provenance, values and loops on the real PyTorch."""

import pytest
import torch as real_torch

from tests.tracer.data_scenarios import TestFlow, TestValues, TestWhy  # noqa: F401
from tests.tracer.flow_scenarios import *  # noqa: F403
from tests.tracer.loop_scenarios import *  # noqa: F403
from tests.tracer.practice_scenarios import (  # noqa: F401
    TestBackToTheInput,
    TestClosure,
    TestEveryEdge,
    TestMeanOfNothing,
    TestValuesTable,
)
from tests.tracer.support import screen, trace_of_source
from tests.tracer.view_scenarios import *  # noqa: F403


@pytest.fixture
def torch():
    return real_torch


@pytest.mark.parametrize("is_reentrant", [False, True])
def test_a_checkpointed_call_is_recomputed_and_no_failure(is_reentrant):
    trace = trace_of_source(
        f"""
        from torch.utils.checkpoint import checkpoint
        net = nn.Sequential(nn.Linear(4, 4), nn.ReLU(), nn.Linear(4, 4))
        checkpoint(net, torch.ones(2, 4, requires_grad=True), use_reentrant={is_reentrant}).sum().backward()
        """,
        real_torch,
    )
    assert not any(event.error for event in trace.events if event.kind != "getattr")
    story = screen(trace)
    assert " ".join(story.split()).count("recomputed for the backward pass") == 1 and "✗" not in story
