"""Turning a list of samples into one batch of the same structure."""

import copy
from collections.abc import Mapping, MutableMapping, Sequence
from typing import Any

import numpy as np

from minitorch import stack
from minitorch._creation import as_tensor, tensor
from minitorch._dtype import float64
from minitorch._tensor import Tensor

_NUMERIC_KINDS = "biufc"


def default_collate(batch: Sequence[Any]) -> Any:
    """Stack tensors, arrays and numbers along a new first dimension, inside any dicts, tuples and lists.

    So `[(image, label), (image, label)]` becomes `[images, labels]`. Strings are left as they are.
    """
    first = batch[0]
    if isinstance(first, Tensor):
        return stack(list(batch))
    if isinstance(first, np.ndarray) and first.dtype.kind in _NUMERIC_KINDS:
        return stack([as_tensor(array) for array in batch])
    if isinstance(first, np.number | np.bool_):
        return as_tensor(batch)
    if isinstance(first, float):
        return tensor(batch, dtype=float64)
    if isinstance(first, int):
        return tensor(batch)
    if isinstance(first, str | bytes):
        return batch
    if isinstance(first, Mapping):
        return _mapping_like(
            first, {key: default_collate([sample[key] for sample in batch]) for key in first}
        )
    if isinstance(first, Sequence):
        lengths = sorted({len(sample) for sample in batch})
        if len(lengths) > 1:
            raise RuntimeError(
                f"samples of lengths {lengths} cannot form a batch: pad them, or pass a collate_fn"
            )
        return _sequence_like(first, [default_collate(column) for column in zip(*batch, strict=True)])
    kind = f"an array of {first.dtype}" if isinstance(first, np.ndarray) else f"a {type(first).__name__}"
    raise TypeError(
        f"{kind} cannot be stacked into a batch: have the dataset return tensors, or pass a collate_fn"
    )


def default_convert(data: Any) -> Any:
    """Turn the numpy values of one sample into tensors. A DataLoader with `batch_size=None` uses it."""
    if isinstance(data, np.ndarray | np.generic):
        return as_tensor(data) if data.dtype.kind in _NUMERIC_KINDS else data
    if isinstance(data, Mapping):
        return _mapping_like(data, {key: default_convert(value) for key, value in data.items()})
    if isinstance(data, Sequence) and not isinstance(data, str | bytes):
        return _sequence_like(data, [default_convert(item) for item in data])
    return data


def _mapping_like(model: Mapping[Any, Any], entries: dict[Any, Any]) -> Any:
    if not isinstance(model, MutableMapping):
        return _rebuilt(type(model), entries)
    result = copy.copy(model)  # keeps what the constructor would want, such as a defaultdict's factory
    result.update(entries)
    return result


def _sequence_like(model: Sequence[Any], items: list[Any]) -> Any:
    """A named tuple stays one, but a plain tuple becomes a list."""
    if isinstance(model, tuple):
        return type(model)(*items) if hasattr(model, "_fields") else items
    return _rebuilt(type(model), items)


def _rebuilt(container: type, contents: object) -> Any:
    try:
        return container(contents)
    except TypeError:  # such as range, which cannot be made from its items
        return contents
