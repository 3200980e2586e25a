"""What the tests of minitorch's autograd expect is what PyTorch does."""

import importlib

import pytest

from tests.minitorch.test_autograd import *  # noqa: F403


@pytest.fixture
def torch():
    return importlib.import_module("torch")
