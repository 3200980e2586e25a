"""PyTorch 2.1, where `untyped_storage()` gives a new object each time, which cannot stand for the memory."""

from types import ModuleType
from typing import Any

from tracer.capture.backends.pytorch import PyTorch

_FIRST_SWEEP = 1024


class _StandIn:
    """While it lives, no other storage gets this one's address. The elements are freed as usual."""

    def __init__(self, storage: Any) -> None:
        self._storages, self._reference = type(storage), storage._weak_ref()

    def resizable(self) -> bool:
        """2.1 cannot be asked. A size that no machine has fails either way, and the refusal tells."""
        storage = self._storages._new_with_weak_ptr(self._reference)
        try:
            if storage.device.type == "cpu":  # numpy's memory is nowhere else
                storage.resize_(2**62)
        except RuntimeError as refusal:
            return "not resizable" not in str(refusal)
        return True

    def has_expired(self) -> bool:
        return bool(self._storages._expired(self._reference))

    def __del__(self) -> None:
        self._storages._free_weak_ref(self._reference)


class PyTorch21(PyTorch):
    def __init__(self, package: ModuleType) -> None:
        super().__init__(package)
        self._stand_ins: dict[int, _StandIn] = {}  # by the storage's address
        self._next_sweep = _FIRST_SWEEP

    def pop_dispatch_mode(self) -> object:
        return self.native._pop_torch_dispatch_stack()

    def memory(self, tensor: Any) -> object:
        storage: Any = super().memory(tensor)
        if storage is None:
            return None
        if storage._cdata not in self._stand_ins:
            if len(self._stand_ins) >= self._next_sweep:
                self._sweep()
            self._stand_ins[storage._cdata] = _StandIn(storage)
        return self._stand_ins[storage._cdata]

    def _sweep(self) -> None:
        for address, stand_in in list(self._stand_ins.items()):
            if stand_in.has_expired():
                self._stand_ins.pop(address, None)
        self._next_sweep = max(_FIRST_SWEEP, 2 * len(self._stand_ins))
