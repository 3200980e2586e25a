"""Run one program, written as a function of `torch`, on both libraries, and compare all that it returns."""

import warnings

import numpy as np
import pytest
import torch

import minitorch
import minitorch.nn.utils.rnn
import minitorch.optim
import minitorch.utils.data


def assert_same(ours, theirs, tolerance=1e-5, where="result"):
    if isinstance(theirs, torch.Tensor):
        assert isinstance(ours, minitorch.Tensor), where
        assert (str(ours.dtype).split(".")[1], tuple(ours.shape), ours.requires_grad) == (
            str(theirs.dtype).split(".")[1],
            tuple(theirs.shape),
            theirs.requires_grad,
        ), where
        np.testing.assert_allclose(
            ours.detach().numpy(), theirs.detach().numpy(), rtol=10 * tolerance, atol=tolerance, err_msg=where
        )
    elif isinstance(theirs, dict):
        assert (type(ours), set(ours)) == (type(theirs), set(theirs)), where
        for key in theirs:
            assert_same(ours[key], theirs[key], tolerance, f"{where}[{key!r}]")
    elif isinstance(theirs, list | tuple):
        assert (type(ours).__name__, len(ours)) == (type(theirs).__name__, len(theirs)), where
        for index, (our_item, their_item) in enumerate(zip(ours, theirs, strict=True)):
            assert_same(our_item, their_item, tolerance, f"{where}[{index}]")
    elif isinstance(theirs, float):
        assert ours == pytest.approx(theirs, rel=1e-9, abs=1e-12), where
    else:
        assert ours == theirs, where


def run(program, library):
    """The result under a fixed seed, and the next random numbers, which show how many were used."""
    library.manual_seed(7)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return program(library), library.rand(2)


def assert_agree(program, tolerance=1e-5):
    theirs = run(program, torch)
    assert_same(run(program, minitorch), theirs, tolerance)


def assert_same_error(program):
    with pytest.raises(Exception) as theirs:  # noqa: B017
        run(program, torch)
    with pytest.raises(Exception) as ours:  # noqa: B017
        run(program, minitorch)
    assert ours.type is theirs.type, ours.value


def tensors_in(value):
    if isinstance(value, list | tuple):
        return [tensor for item in value for tensor in tensors_in(item)]
    return [] if value is None else [value]


def with_gradients(library, outputs, inputs):
    """The outputs, and the inputs' gradients for a loss that weighs every output element differently."""
    loss = sum(
        (output * library.rand(output.shape)).sum() for output in tensors_in(outputs) if output.requires_grad
    )
    loss.backward()
    return outputs, [tensor.grad for tensor in tensors_in(inputs)]


def observed(library, module, outputs, inputs):
    """All that one call of a module shows."""
    results = with_gradients(library, outputs, [inputs, list(module.parameters())])
    return repr(module), list(module.state_dict().items()), results
