"""DataParallel: one batch shared among several devices, in four steps.

    scatter          cut the batch into one piece for each device
    replicate        copy the module to each device
    parallel_apply   call each replica on its piece, in a thread of its own
    gather           join the outputs on one device

There is no fifth step for gradients. A replica's weights are *computed from* the original's, by a copy, so
backward() carries every replica's gradient to the original and adds them up, as for any tensor used twice.

minitorch has no real accelerator. To see the steps, call `minitorch.simulate_devices(n)` first.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from minitorch import _device
from minitorch._device import DeviceLike
from minitorch.nn.modules.module import Module
from minitorch.nn.parallel.parallel_apply import parallel_apply
from minitorch.nn.parallel.replicate import replicate
from minitorch.nn.parallel.scatter_gather import device_index, gather, scatter_kwargs

__all__ = ["DataParallel", "data_parallel"]


class DataParallel(Module):
    """Wraps a module as its child `module`, which is why every state_dict key gains "module."."""

    def __init__(
        self,
        module: Module,
        device_ids: Sequence[DeviceLike] | None = None,
        output_device: DeviceLike | None = None,
        dim: int = 0,
    ) -> None:
        super().__init__()
        self.module = module
        if not _device.device_count():
            self.device_ids: list[int] = []
            return
        self.device_ids = _indices(device_ids)
        self.output_device = self.device_ids[0] if output_device is None else device_index(output_device)
        self.src_device_obj = _device.resolve(self.device_ids[0])
        self.dim = dim
        if len(self.device_ids) == 1:
            module.to(self.src_device_obj)

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        if not self.device_ids:
            return self.module(*inputs, **kwargs)  # no accelerator: straight through

        _require_on_device(self.module, self.src_device_obj)
        pieces, keywords = self.scatter(inputs, kwargs, self.device_ids)
        if len(self.device_ids) == 1:
            return self.module(*pieces[0], **keywords[0])
        replicas = self.replicate(self.module, self.device_ids[: len(pieces)])  # a small batch needs fewer
        outputs = self.parallel_apply(replicas, pieces, keywords)
        return self.gather(outputs, self.output_device)

    def scatter(
        self, inputs: tuple[Any, ...], kwargs: dict[str, Any] | None, device_ids: Sequence[DeviceLike]
    ) -> tuple[tuple[Any, ...], tuple[dict[str, Any], ...]]:
        pieces, keywords = scatter_kwargs(inputs, kwargs, device_ids, self.dim)
        return pieces or ((),), keywords or ({},)  # a call without arguments still runs once

    def replicate(self, module: Module, device_ids: Sequence[DeviceLike]) -> list[Module]:
        return replicate(module, device_ids)

    def parallel_apply(
        self, replicas: Sequence[Module], inputs: Sequence[Any], kwargs: Sequence[dict[str, Any]]
    ) -> list[Any]:
        return parallel_apply(replicas, inputs, kwargs, self.device_ids[: len(replicas)])

    def gather(self, outputs: Sequence[Any], output_device: DeviceLike) -> Any:
        return gather(outputs, output_device, self.dim)


def data_parallel(
    module: Module,
    inputs: Any,
    device_ids: Sequence[DeviceLike] | None = None,
    output_device: DeviceLike | None = None,
    dim: int = 0,
    module_kwargs: dict[str, Any] | None = None,
) -> Any:
    """One call of a DataParallel, as a function."""
    if not _device.device_count():
        raise RuntimeError("data_parallel needs devices: call minitorch.simulate_devices(2) first")
    if not isinstance(inputs, tuple):
        inputs = () if inputs is None else (inputs,)
    _require_on_device(module, _device.resolve(_indices(device_ids)[0]))
    return DataParallel(module, device_ids, output_device, dim).forward(*inputs, **(module_kwargs or {}))


def _indices(device_ids: Sequence[DeviceLike] | None) -> list[int]:
    if device_ids is None:
        return list(range(_device.device_count()))
    if not device_ids:
        raise IndexError("device_ids is empty: name at least one device, or leave it out to use them all")
    return [device_index(device) for device in device_ids]


def _require_on_device(module: Module, device: _device.device) -> None:
    for name, tensor in (*module.named_parameters(), *module.named_buffers()):
        if tensor.device != device:
            raise RuntimeError(
                f"DataParallel copies the module from its first device, {device}, but {name} is on "
                f"{tensor.device}: call model.to('{device}')"
            )
