"""The two kernels that are little more than their weight matrix: multiply by it, or look rows up in it."""

import math

import numpy as np

from minitorch._graph import Array, Gradients, Op


class Affine(Op):
    """x @ weight.T + bias, for an x of shape (..., in_features)."""

    promotion = "same"
    called = "linear"  # in error messages

    def forward(self, x: Array, weight: Array, bias: Array | None) -> Array:
        for_x, for_weight, _ = self.needs_input_grad
        # Each one's gradient is computed from the other, so keep one only if the other needs a gradient.
        self.save(x if for_weight else None, weight if for_x else None)
        self.has_bias = bias is not None
        output = _from_rows(_as_rows(x) @ weight.T, like=x)
        if bias is not None:
            output += bias
        return output

    def backward(self, grad: Array) -> Gradients:
        """For x it is grad @ weight, for the weight grad.T @ x, and for the bias grad itself."""
        x, weight = self.saved
        for_x, for_weight, for_bias = self.needs_input_grad
        rows = _as_rows(grad)
        return (
            _from_rows(rows @ weight, like=grad) if for_x else None,
            rows.T @ _as_rows(x) if for_weight else None,
            grad if for_bias else None,  # the walk sums it over the batch
        )

    def name(self) -> str:
        """PyTorch takes several steps here, and a printed tensor shows the last."""
        dims = len(self.output_shape)
        if self.has_bias:
            return "AddmmBackward0" if dims == 2 else "ViewBackward0"
        return {1: "SqueezeBackward4", 2: "MmBackward0"}.get(dims, "UnsafeViewBackward0")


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
    return array.reshape(math.prod(array.shape[:-1]), array.shape[-1])


def _from_rows(rows: Array, like: Array) -> Array:
    return rows.reshape(*like.shape[:-1], rows.shape[1])
