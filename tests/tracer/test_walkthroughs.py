"""The walkthroughs on minitorch, and the stops that only minitorch can show on a CPU."""

import pytest

import minitorch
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
    name,
    walk_of,
)
from tracer.trace.values import tensors_in


@pytest.fixture
def torch():
    return minitorch


def test_data_parallel_takes_four_steps():
    walk = walk_of("data_parallel", minitorch)
    steps = ["scatter", "replicate", "parallel_apply", "gather"]
    forward = walk.first(function="DataParallel.forward")
    assert [name(e) for e in walk.trace.children(forward.step) if name(e) in steps] == steps
    replicas = walk.all(function="Linear.forward")
    pieces = sorted((piece.device, piece.shape) for e in replicas for piece in tensors_in(e.args[0].value))
    assert pieces == [("cuda:0", (3, 4)), ("cuda:1", (3, 4)), ("cuda:2", (2, 4))]
    assert len({e.thread for e in replicas} - {forward.thread}) == 3
    original = walk.history.children(forward.module)["module"]
    assert [walk.trace.modules[e.module].replica_of for e in replicas] == [original] * 3
    assert (forward.result.device, forward.result.shape) == ("cuda:0", (8, 2))
    walk.shows(*steps, "AccumulateGrad → module.")


def test_backward_is_shown_node_by_node():
    walk = walk_of("training", minitorch)
    backward = walk.first(function="Tensor.backward")
    ran = [e.node for e in walk.inside(backward) if e.node is not None]
    assert sorted(ran) == list(range(len(walk.trace.graphs[backward.graph].nodes)))
    walk.shows("AddmmBackward0", "AccumulateGrad → 3.weight.grad", "ConvolutionBackward0", "0.weight.grad")
