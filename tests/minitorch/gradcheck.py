"""Compares autograd's gradients with finite differences."""

import importlib

import numpy as np

import minitorch
from minitorch._graph import Op


def sample(*shape, seed=0, low=-1.0, high=1.0):
    """A float64 leaf that requires grad. Its values are distinct, so that no kink or tie is met."""
    values = np.random.default_rng([seed, *shape]).uniform(low, high, shape)
    return minitorch.tensor(values, dtype=minitorch.float64, requires_grad=True)


def gradcheck(function, *inputs, step=1e-6, tolerance=1e-5):
    """Check `function(*inputs)` for each input that requires grad. Returns the Op classes in its graph."""
    before = [each.detach().numpy().copy() for each in inputs if minitorch.is_tensor(each)]
    outputs = _outputs(function, inputs)
    weights = [sample(*output.shape, seed=100 + place).detach() for place, output in enumerate(outputs)]
    variables = [each for each in inputs if minitorch.is_tensor(each) and each.requires_grad]
    analytic = minitorch.autograd.grad(outputs, variables, weights, materialize_grads=True)
    after = [each.detach().numpy() for each in inputs if minitorch.is_tensor(each)]
    assert all(map(np.array_equal, before, after)), "the op wrote to an input"

    def score():
        with minitorch.no_grad():
            pairs = zip(_outputs(function, inputs), weights, strict=True)
            return sum(float((output.numpy() * weight.numpy()).sum()) for output, weight in pairs)

    for variable, gradient in zip(variables, analytic, strict=True):
        values = variable.detach().numpy()
        numeric = np.zeros(values.shape)
        for index in np.ndindex(values.shape):
            original = values[index]
            values[index] = original + step
            above = score()
            values[index] = original - step
            numeric[index] = (above - score()) / (2 * step)
            values[index] = original
        np.testing.assert_allclose(gradient.numpy(), numeric, rtol=tolerance, atol=tolerance)
    return ops_behind(*outputs)


def _outputs(function, inputs):
    result = function(*inputs)
    results = result if isinstance(result, tuple | list) else [result]
    return [each for each in results if each.is_floating_point()]


def ops_behind(*tensors):
    """The classes of the nodes in these tensors' graph."""
    seen, pending = set(), [tensor.grad_fn for tensor in tensors]
    while pending:
        node = pending.pop()
        if node is not None and node not in seen:
            seen.add(node)
            pending.extend(source for source, _ in node.next_functions)
    return {type(node) for node in seen}


def ops_defined_in(*names):
    """The Op classes that have a backward, in the named files of minitorch/_ops."""
    modules = [importlib.import_module(f"minitorch._ops.{name}") for name in names]
    return {
        value
        for module in modules
        for value in vars(module).values()
        if isinstance(value, type)
        and issubclass(value, Op)
        and value.__module__ == module.__name__
        and value.backward is not Op.backward
    }
