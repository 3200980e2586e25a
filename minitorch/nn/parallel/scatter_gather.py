"""Cutting a batch into pieces for several devices, and joining the results. Gradients flow through both."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Sequence
from typing import Any

import minitorch
from minitorch import _device
from minitorch._device import DeviceLike
from minitorch._tensor import Tensor

__all__ = ["gather", "scatter", "scatter_kwargs"]


def scatter(inputs: Any, target_gpus: Sequence[DeviceLike], dim: int = 0) -> Sequence[Any]:
    """One version of `inputs` for each device. Tensors are cut, at any depth; other values are shared.

    Pieces are as large as they need to be, so the last may be smaller, and some devices may get none.
    """
    if isinstance(inputs, Tensor):
        pieces = inputs.chunk(len(target_gpus), dim)
        return tuple(piece.to(device) for piece, device in zip(pieces, target_gpus, strict=False))
    if isinstance(inputs, tuple | list | dict) and inputs:
        items = inputs.values() if isinstance(inputs, dict) else inputs
        scattered = [scatter(item, target_gpus, dim) for item in items]
        return [_like(inputs, share) for share in zip(*scattered, strict=False)]
    return [inputs] * len(target_gpus)


def scatter_kwargs(
    inputs: tuple[Any, ...], kwargs: dict[str, Any] | None, target_gpus: Sequence[DeviceLike], dim: int = 0
) -> tuple[tuple[Any, ...], tuple[dict[str, Any], ...]]:
    """Scatter a call's arguments: a tuple and a dict for each device. The shorter list is padded."""
    pieces = list(scatter(inputs, target_gpus, dim)) if inputs else []
    keywords = list(scatter(kwargs, target_gpus, dim)) if kwargs else []
    pieces += [() for _ in keywords[len(pieces) :]]
    keywords += [{} for _ in pieces[len(keywords) :]]
    return tuple(pieces), tuple(keywords)


def gather(outputs: Sequence[Any], target_device: DeviceLike, dim: int = 0) -> Any:
    """The opposite of scatter: join the replicas' tensors, at any depth, on one device."""
    first = outputs[0]
    if first is None:
        return None
    if isinstance(first, Tensor):
        if dim == 0 and all(output.ndim == 0 for output in outputs):
            warnings.warn("each replica returned one number, so the result is a vector of them", stacklevel=2)
            outputs = [output.view(1) for output in outputs]
        target = "cpu" if target_device == -1 else target_device
        return minitorch.cat([output.to(target) for output in outputs], dim)
    if not isinstance(first, tuple | list | dict):
        raise TypeError(f"the replicas returned a {type(first).__name__}, but only tensors can be joined")
    if any(len(output) != len(first) for output in outputs):
        raise ValueError(f"the replicas returned {type(first).__name__}s of different lengths")
    keys = first if isinstance(first, dict) else range(len(first))
    return _like(first, [gather([output[key] for output in outputs], target_device, dim) for key in keys])


def device_index(device: DeviceLike) -> int:
    index = _device.resolve(device).index
    if index is None:
        raise ValueError(f"DataParallel shares work among 'cuda' devices, and {device!r} is not one")
    return index


def _like(container: Any, items: Iterable[Any]) -> Any:
    """A container of the same kind, with new items."""
    if isinstance(container, dict):
        return type(container)(zip(container, items, strict=True))
    if hasattr(container, "_fields"):  # a named tuple
        return type(container)(*items)
    return type(container)(items)
