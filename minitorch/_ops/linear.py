"""The two kernels that are little more than their weight matrix: multiply by it, or look rows up in it."""

import math

import numpy as np

from minitorch._graph import Array, Gradients, Op
from minitorch._ops.floating import widened


class Affine(Op):
    """x @ weight.T + bias, for an x of shape (..., in_features)."""

    promotion = "same"
    called = "linear"  # in error messages

    def forward(self, x: Array, weight: Array, bias: Array | None) -> Array:
        for_x, for_weight, _ = self.needs_input_grad
        # Each one's gradient is computed from the other, so keep one only if the other needs a gradient.
        self.save(x if for_weight else None, weight if for_x else None)
        output = (_as_rows(x) @ widened(weight).T).reshape(*x.shape[:-1], len(weight))
        if bias is not None:
            output += bias
        return np.asarray(output, x.dtype)

    def backward(self, grad: Array) -> Gradients:
        """For x it is grad @ weight, for the weight grad.T @ x, and for the bias grad itself."""
        x, weight = self.saved
        for_x, for_weight, for_bias = self.needs_input_grad
        rows = _as_rows(grad)
        return (
            (rows @ widened(weight)).reshape(*grad.shape[:-1], weight.shape[1]) if for_x else None,
            rows.T @ _as_rows(x) if for_weight else None,
            widened(grad) if for_bias else None,  # the walk sums it over the batch
        )


class Embedding(Op):
    """weight[indices]. A row that was looked up several times gets the sum of its gradients."""

    def __init__(self, padding_row: int | None, scale_by_frequency: bool) -> None:
        self.padding_row = padding_row
        self.scale_by_frequency = scale_by_frequency

    def forward(self, weight: Array, indices: Array) -> Array:
        self.save(indices)
        self.rows, self.columns = weight.shape
        return weight.take(indices, axis=0)

    def backward(self, grad: Array) -> Gradients:
        indices = self.saved[0].reshape(-1).astype(np.intp, copy=False)
        grad = widened(grad)
        table = np.zeros((self.rows, self.columns), grad.dtype)
        elements = indices[:, None] * self.columns + np.arange(self.columns)
        np.add.at(table.reshape(-1), elements.reshape(-1), grad.reshape(-1))  # it is fast only in 1-d
        if self.scale_by_frequency:
            table /= np.bincount(indices, minlength=self.rows).clip(min=1)[:, None]
        if self.padding_row is not None:
            table[self.padding_row] = 0
        return table, None


def _as_rows(array: Array) -> Array:
    """All leading dimensions as one, so that a single matrix product serves the whole batch."""
    return widened(array).reshape(math.prod(array.shape[:-1]), array.shape[-1])
