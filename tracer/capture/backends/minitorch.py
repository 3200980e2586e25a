"""minitorch's tensors, which are numpy arrays inside."""

from types import ModuleType
from typing import Any

import numpy as np

from tracer.capture import names
from tracer.capture.backends import Backend, Region, Signature

_VIEW_KEYS = (int, slice, type(None), type(...))


class Minitorch(Backend):
    def __init__(self, package: ModuleType) -> None:
        super().__init__(package)
        self._array, self._counter = self._getter("_array"), self._getter("_counter")
        self.next_node_number = self._find(names.NODE_CLOCK).__next__

    @property
    def simulated_devices(self) -> int:
        return int(self._find(names.DEVICE_COUNT)())

    def signature(self, tensor: Any) -> Signature | None:
        try:
            array = self._array(tensor)
        except AttributeError:  # a lazy parameter has none yet
            return None
        form = id(array), id(array.base), array.shape, array.dtype, id(self._device(tensor)), id(type(tensor))
        return self._counter(tensor).count, form, self._requires_grad(tensor)

    def memory(self, tensor: Any) -> Any:
        if self.signature(tensor) is None:
            return None
        array = self._array(tensor)
        while type(array.base) is np.ndarray:
            array = array.base
        return array

    def region(self, tensor: Any, key: Any = ...) -> Region:
        array, parts = self._array(tensor), key if type(key) is tuple else (key,)
        if all(type(part) in _VIEW_KEYS and _has_plain_bounds(part) for part in parts):
            array = array[parts if any(part is ... for part in parts) else (*parts, ...)]
        return Region(array.__array_interface__["data"][0], array.shape, array.strides, array.itemsize)

    def read(self, tensor: Any, keep_elements: bool) -> Any:
        array = self._array(tensor)
        return None if array.dtype.kind == "c" else array

    def elements(self, tensor: Any) -> Any:
        return self._array(tensor)

    def number(self, tensor: Any) -> float | None:
        array = self._array(tensor)
        return float(array.item()) if array.size == 1 and array.dtype.kind == "f" else None

    def is_finite(self, tensor: Any) -> bool:
        return self.signature(tensor) is None or bool(np.isfinite(self._array(tensor)).all())

    def node_number(self, node: Any) -> int:
        return int(node._time)

    def output_number(self, tensor: Any) -> int:
        return int(tensor._origin[1])

    def reshaped_base(self, tensor: Any) -> Any:
        if (base := tensor._base) is None:
            return None
        ours, theirs = self._array(tensor), self._array(base)
        return (
            base
            if ours.size == theirs.size and ours.flags.c_contiguous and theirs.flags.c_contiguous
            else None
        )

    def magnitude(self, tensor: Any) -> float:
        return float(abs(self._array(tensor)).sum(dtype="float64"))

    def _sample(self, tensor: Any, step: int) -> list[float]:
        return list(self._array(tensor).flat[::step].tolist())


def _has_plain_bounds(part: object) -> bool:
    bounds = (part.start, part.stop, part.step) if type(part) is slice else ()
    return all(bound is None or type(bound) is int for bound in bounds)
