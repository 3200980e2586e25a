"""The walkthroughs on the real PyTorch."""

import pytest
import torch as pytorch

from tests.tracer.walkthroughs import (  # noqa: F401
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
