"""One imported library, minitorch or PyTorch, as capture needs to know it.

Tensors are read through Tensor's own descriptors, so that a subclass's property never runs.
"""

import os
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from tracer.capture import names
from tracer.capture.backends.statistics import summarise_array
from tracer.capture.inspection import class_attribute, is_subclass
from tracer.trace.values import Summary, TensorValue, make

_LARGE, _SAMPLE = 2**16, 512  # elements

Signature = tuple[int | None, *tuple[object, ...]]


class Region(NamedTuple):
    """Where a tensor's elements lie in its memory. All but the shape count bytes."""

    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    itemsize: int


class _ShortNames(dict[object, str]):
    """Of dtypes and devices."""

    def __missing__(self, key: object) -> str:
        return self.setdefault(key, str(key).rpartition(".")[2])


class Backend:
    is_native = False  # its operators and backward nodes run outside Python

    def __init__(self, package: ModuleType) -> None:
        self.name = package.__name__
        self.version = str(vars(package).get("__version__", ""))
        self.folder = os.path.dirname(package.__file__ or "") + os.sep
        self.package = package
        self.module_globals = self.namespace(names.MODULE_FILE)
        self.module_class: type = self.module_globals["Module"]
        self.registration_hooks = [self.module_globals.get(name) for name in names.REGISTRATION_HOOK_DICTS]
        self.parameter_class: type = self.namespace("nn")["Parameter"]
        self.tensor_class: type = package.Tensor
        self.literal_classes: tuple[type, ...] = (package.dtype, package.device)
        self.op_class = self._find(names.OP_BASE)
        self.is_grad_enabled: Callable[[], bool] = package.is_grad_enabled
        self.next_node_number: Callable[[], int]  # no node that is made from now on has a lower one
        self.used = False

        self._lazy_classes: list[type] = [self.namespace("nn")[name] for name in names.LAZY_TENSORS]
        self._lazy_dtype = class_attribute(self._lazy_classes[0], "dtype").__get__
        self._shape, self._dtype, self._device, self._requires_grad = map(
            self._getter, ("shape", "dtype", "device", "requires_grad")
        )
        self._grad_fn, self._grad, self._is_leaf = map(self._getter, ("grad_fn", "grad", "is_leaf"))
        self._texts = _ShortNames()

    def namespace(self, submodule: str) -> dict[str, Any]:
        """The globals of a submodule; empty if it is not imported."""
        module = sys.modules.get(f"{self.name}.{submodule}") if submodule else self.package
        return {} if module is None else vars(module)

    @property
    def optimizer_class(self) -> Any:
        return self._find(names.OPTIMIZER_BASE)

    @property
    def simulated_devices(self) -> int:
        return 0

    def gaps(self) -> list[str]:
        """What cannot be recorded on this release."""
        return []

    def form(self, tensor: object, serial: int) -> TensorValue:
        """What a tensor is like, without its origin and its numbers."""
        cls, texts = type(tensor), self._texts
        if cls is self.tensor_class or cls is self.parameter_class:
            is_lazy, is_parameter = False, cls is self.parameter_class
        else:
            is_lazy = any(is_subclass(lazy, cls) for lazy in self._lazy_classes)
            is_parameter = is_subclass(self.parameter_class, cls)
        dtype = texts[self._lazy_dtype(tensor) if is_lazy else self._dtype(tensor)]
        shape, device = None if is_lazy else self._known_shape(tensor), texts[self._device(tensor)]
        form = serial, dtype, shape, device, self._requires_grad(tensor), is_parameter
        return make(TensorValue, (*form, None, None, False))

    def requires_grad(self, tensor: object) -> bool:
        return is_subclass(self.tensor_class, type(tensor)) and self._requires_grad(tensor)

    def grad_fn(self, tensor: object) -> Any:
        return self._grad_fn(tensor)

    def grad(self, tensor: object) -> object:
        return self._grad(tensor) if self._is_leaf(tensor) else None

    def signature(self, tensor: Any) -> Signature | None:
        """Its version counter, and the rest of what changes with its form or its memory. It must be quick.

        None if that cannot be had so simply.
        """
        raise NotImplementedError

    def memory(self, tensor: Any) -> Any:
        """An object that lives as long as the tensor's memory, and stands for it. None if there is none."""
        raise NotImplementedError

    def region(self, tensor: Any, key: object = ...) -> Region:
        """Of a tensor that has a `memory`, or of `tensor[key]` where that is a view."""
        raise NotImplementedError

    def read(self, tensor: Any, keep_elements: bool) -> np.ndarray | Callable[[], Summary] | None:
        """A view of a tensor that has a `memory`, unseen by the program. None if it has no numbers to read.

        A device is not waited for: this then gives a function that fetches the summary.
        """
        raise NotImplementedError

    def elements(self, tensor: Any) -> Any:
        """A numpy array that may share the tensor's memory, unseen by the program. None if there is none.

        A sparse tensor is made dense, and a dtype that numpy lacks is widened.
        """
        raise NotImplementedError

    def summary(self, tensor: Any) -> Summary | None:
        """At once, even from a device."""
        reading = self.read(tensor, False) if self._has_elements(tensor) else None
        try:
            return reading() if callable(reading) else None if reading is None else summarise_array(reading)
        except RuntimeError:  # the device has failed
            return None

    def fingerprint(self, tensor: Any) -> object:
        """Of a large frozen parameter, which need not be read again while this is equal. None for any other.

        It has some elements too: a write through `.data`, as to a moving average, moves no version counter.
        """
        form = self.form(tensor, 0)
        if not form.parameter or form.requires_grad or form.device != "cpu" or form.numel < _LARGE:
            return None
        signature = self.signature(tensor)
        sample = (
            signature and self.memory(tensor) is not None and self._sample(tensor, form.numel // _SAMPLE | 1)
        )
        return (signature, sample) if sample else None

    def real_numbers(self, tensor: Any) -> Any:
        """A tensor with the same norm that has a summary: a sparse one's values, a complex one's parts."""
        return tensor

    def number(self, tensor: Any) -> float | Callable[[], float | None] | None:
        """The only element of a float tensor. A device is not waited for, as in `read`."""
        raise NotImplementedError

    def is_finite(self, tensor: Any) -> bool:
        """True too if that cannot be told."""
        raise NotImplementedError

    def node_number(self, node: Any) -> int:
        """A later op's node has a higher one."""
        raise NotImplementedError

    def output_number(self, tensor: Any) -> int:
        """Which of its node's outputs a tensor is."""
        raise NotImplementedError

    def reshaped_base(self, tensor: Any) -> Any:
        """For a view: its base, if that has the same elements in the same order. Else None."""
        raise NotImplementedError

    def magnitude(self, tensor: Any) -> float | None:
        """The sum of the absolute values, unseen by the program. None if it cannot be had."""
        raise NotImplementedError

    def _sample(self, tensor: Any, step: int) -> list[float] | None:
        raise NotImplementedError

    def _has_elements(self, tensor: object) -> bool:
        return self.memory(tensor) is not None and self.form(tensor, 0).numel > 0

    def _known_shape(self, tensor: object) -> tuple[int, ...] | None:
        return tuple(self._shape(tensor))

    def _getter(self, name: str) -> Callable[[object], Any]:
        getter: Callable[[object], Any] = class_attribute(self.tensor_class, name).__get__
        return getter

    def _find(self, place: tuple[str, str]) -> Any:
        return self.namespace(place[0]).get(place[1])
