"""Copies of a module on several devices, made afresh for every call."""

from __future__ import annotations

from collections.abc import Sequence

from minitorch._device import DeviceLike
from minitorch._tensor import Tensor
from minitorch.nn.modules.module import Module

__all__ = ["replicate"]


def replicate(network: Module, devices: Sequence[DeviceLike], detach: bool = False) -> list[Module]:
    """One replica for each device.

    What a replica assigns to itself is lost with it. The first shares the original's buffers, being on the
    same device, so only the first piece of a batch updates BatchNorm's running statistics.
    """
    return [_replica_on(device, network, detach) for device in devices]


def _replica_on(device: DeviceLike, network: Module, detach: bool) -> Module:
    # Keyed by the originals, so that shared layers and tied weights stay shared within the replica.
    twins = {module: module._replicate_for_data_parallel() for module in network.modules()}
    copies: dict[Tensor, Tensor] = {
        tensor: (tensor.detach() if detach else tensor.view(tensor.shape)).to(device)
        for tensor in network.parameters()
    }
    copies |= {tensor: (tensor.detach() if detach else tensor).to(device) for tensor in network.buffers()}

    for module, twin in twins.items():
        for name, child in module._modules.items():
            if child is not None:
                setattr(twin, name, twins[child])
        for name, parameter in module._parameters.items():
            if parameter is None:
                twin._parameters[name] = None
            else:
                # The copy is the result of an op, not a Parameter: so a replica's parameters() is empty.
                setattr(twin, name, copies[parameter])
        for name, buffer in module._buffers.items():
            if buffer is not None:
                setattr(twin, name, copies[buffer])
    return twins[network]
