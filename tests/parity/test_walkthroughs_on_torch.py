"""The walkthroughs on the real PyTorch."""

import pytest
import torch as pytorch

pytest.register_assert_rewrite("tests.tracer.walkthroughs")

from tests.tracer.walkthroughs import (  # noqa: E402, F401
    TestDataParallel,
    TestFunctional,
    TestHooks,
    TestLeNet,
    TestRegistry,
    TestSequential,
    TestStateDict,
    TestTrainEval,
    TestTraining,
)


@pytest.fixture
def torch():
    return pytorch
