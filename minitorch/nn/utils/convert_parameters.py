"""A model's parameters as one long vector, and back."""

from collections.abc import Iterable

import minitorch
from minitorch._tensor import Tensor

__all__ = ["parameters_to_vector", "vector_to_parameters"]


def parameters_to_vector(parameters: Iterable[Tensor]) -> Tensor:
    return minitorch.cat([parameter.view(-1) for parameter in parameters])


def vector_to_parameters(vec: Tensor, parameters: Iterable[Tensor]) -> None:
    """Afterwards the parameters share the vector's memory."""
    if not isinstance(vec, Tensor):
        raise TypeError(f"vector_to_parameters takes the values as a tensor, not a {type(vec).__name__}")
    start = 0
    for parameter in parameters:
        end = start + parameter.numel()
        parameter.data = vec[start:end].view(parameter.shape).data
        start = end
