"""Calling several modules at once, each in a thread of its own."""

from __future__ import annotations

import sys
import threading
import warnings
from collections.abc import Sequence
from typing import Any

from minitorch import _device
from minitorch._device import DeviceLike
from minitorch._grad_mode import is_grad_enabled, set_grad_enabled
from minitorch._tensor import Tensor
from minitorch.nn.modules.module import Module

__all__ = ["parallel_apply"]

_HAS_THREADS = sys.platform != "emscripten"  # that is Python in a browser


def parallel_apply(
    modules: Sequence[Module],
    inputs: Sequence[Any],
    kwargs_tup: Sequence[dict[str, Any]] | None = None,
    devices: Sequence[DeviceLike | None] | None = None,
) -> list[Any]:
    """The outputs of `modules[i](*inputs[i], **kwargs_tup[i])`. If any fail, the first error is raised."""
    count = len(modules)
    keywords = [{}] * count if kwargs_tup is None else kwargs_tup
    places = [None] * count if devices is None else devices
    if not count == len(inputs) == len(keywords) == len(places):
        raise AssertionError(f"{count} modules need {count} inputs, and as many kwargs and devices if given")

    grad_enabled = is_grad_enabled()
    outputs: list[Any] = [None] * count
    errors: dict[int, BaseException] = {}

    def _worker(number: int) -> None:
        args = inputs[number] if isinstance(inputs[number], tuple | list) else (inputs[number],)
        device = places[number]
        if device is None:
            device = next((arg.device for arg in args if isinstance(arg, Tensor)), None)
        # Grad mode and the current device belong to a thread, so a new thread has to be told both.
        callers_index = _device.current.index
        try:
            device = _device.resolve(device)
            _device.current.index = device.index or 0
            with set_grad_enabled(grad_enabled):
                outputs[number] = modules[number](*args, **keywords[number])
        except BaseException as error:
            error.add_note(f"This happened in replica {number}, on {device}.")
            errors[number] = error
        finally:
            _device.current.index = callers_index

    if count == 1:
        _worker(0)
    elif not _HAS_THREADS:
        warnings.warn(f"a browser has no threads, so the {count} replicas run in turn", stacklevel=2)
        for number in range(count):
            _worker(number)
    else:
        threads = [threading.Thread(target=_worker, args=(n,), name=f"replica {n}") for n in range(count)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    if errors:
        raise errors[min(errors)]
    return outputs
