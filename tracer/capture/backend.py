"""One imported library, minitorch or PyTorch, as capture needs to know it."""

import contextlib
import os
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from tracer.capture import names
from tracer.capture.inspection import class_attribute, is_subclass
from tracer.trace.values import TensorValue, make


class _ShortNames(dict[object, str]):
    """Of dtypes and devices."""

    def __missing__(self, key: object) -> str:
        return self.setdefault(key, str(key).rpartition(".")[2])


class Backend:
    def __init__(self, package: ModuleType) -> None:
        self.name = package.__name__
        self.version = str(vars(package).get("__version__", ""))
        self.folder = os.path.dirname(package.__file__ or "") + os.sep
        self.package = package
        self.module_globals = self.namespace(names.MODULE_FILE)
        self.module_class: type = self.module_globals["Module"]
        self.parameter_class: type = self.namespace("nn")["Parameter"]
        self._lazy_classes: list[type] = [self.namespace("nn")[name] for name in names.LAZY_TENSORS]
        self.tensor_class: type = package.Tensor
        self.literal_classes: tuple[type, ...] = (package.dtype, package.device)
        self.op_class = self._find(names.OP_BASE)
        self.is_grad_enabled: Callable[[], bool] = package.is_grad_enabled
        self.used = False

        # Tensor's own descriptors, so that a subclass's property never runs.
        self._shape, self._dtype, self._device, self._requires_grad, self._grad_fn = (
            class_attribute(self.tensor_class, name).__get__
            for name in ("shape", "dtype", "device", "requires_grad", "grad_fn")
        )
        self._grad, self._is_leaf = (
            class_attribute(self.tensor_class, n).__get__ for n in ("grad", "is_leaf")
        )
        self._lazy_dtype = class_attribute(self._lazy_classes[0], "dtype").__get__
        self._is_jit_tracing: Callable[[], bool] = self.namespace("_C").get("_is_tracing", bool)
        # On PyTorch even those would call a subclass's or a mode's __torch_function__.
        self._quietly = self.namespace("_C").get("DisableTorchFunction", contextlib.nullcontext)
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
        count = self._find(names.DEVICE_COUNT) if self.op_class else None
        return int(count()) if count else 0

    def describe_tensor(self, tensor: object, serial: int) -> TensorValue:
        cls = type(tensor)
        is_usual = cls is self.tensor_class or cls is self.parameter_class
        is_lazy = not is_usual and any(is_subclass(lazy, cls) for lazy in self._lazy_classes)
        with self._quietly():
            dtype = self._lazy_dtype(tensor) if is_lazy else self._dtype(tensor)
            device, requires_grad = self._device(tensor), self._requires_grad(tensor)
            # Under torch.jit.trace, reading a shape would add ops to the traced graph.
            try:
                shape = None if is_lazy or self._is_jit_tracing() else tuple(self._shape(tensor))
            except RuntimeError:  # a nested tensor has no one shape
                shape = None
        if shape and not is_usual and not all(type(size) is int for size in shape):
            shape = None  # symbolic sizes
        is_parameter = cls is self.parameter_class if is_usual else is_subclass(self.parameter_class, cls)
        texts = self._texts
        return make(TensorValue, (serial, texts[dtype], shape, texts[device], requires_grad, is_parameter))

    def grad_fn(self, tensor: object) -> Any:
        with self._quietly():
            try:
                return self._grad_fn(tensor)
            except RuntimeError:  # PyTorch refuses for some views that were changed in place
                return None

    def grad(self, tensor: object) -> object:
        with self._quietly():
            return self._grad(tensor) if self._is_leaf(tensor) else None

    def magnitude(self, tensor: Any) -> float | None:
        """The sum of the absolute values, unseen by autograd and by any mode. None if it has none."""
        cls = type(tensor)
        if cls is not self.tensor_class and cls is not self.parameter_class:
            return None
        if self.op_class is not None:
            return float(abs(tensor._array).sum(dtype="float64"))
        with self._quietly(), self.namespace("_C")["_DisableTorchDispatch"]():
            if self._is_jit_tracing():
                return None
            try:
                values = tensor.data._values() if tensor.is_sparse else tensor.data
                return float(values.abs().sum())
            except (RuntimeError, TypeError):  # on the meta device, or inside vmap
                return None

    def _find(self, place: tuple[str, str]) -> Any:
        return self.namespace(place[0]).get(place[1])
