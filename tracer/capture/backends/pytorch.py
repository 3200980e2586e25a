"""PyTorch's tensors. Nothing that is done to them here reaches a subclass, a mode or autograd."""

import ctypes
import functools
import math
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np

from tracer.capture.backends import Backend, Region, Signature
from tracer.capture.backends.statistics import Part, summarise
from tracer.capture.inspection import class_attribute
from tracer.trace.values import Summary, TensorValue, make

_DEVICE_CHUNK = 2**24  # elements; it bounds the memory that reading needs
_MAX_DENSE = 2**28  # elements that a sparse tensor may be filled up to
_NUMPY_DTYPES = (
    "float16", "float32", "float64", "bool", "int8", "int16", "int32", "int64",
    "uint8", "uint16", "uint32", "uint64",
)  # fmt: skip
_NARROW_FLOATS = ("bfloat16", "float8_e4m3fn", "float8_e5m2")
_RELIED_ON = {  # private methods, and what is lost if a release renames them
    "_wrapped_call_impl": "the modules' calls",
    "_call_impl": "the forward hooks",
    "_save_to_state_dict": "parts of saving",
    "_load_from_state_dict": "parts of loading",
}


@functools.cache
def _numpy_dtype(dtype: object) -> np.dtype:
    return np.dtype(str(dtype).removeprefix("torch."))


class _Block(ctypes.c_char * sys.maxsize):  # type: ignore[misc]
    """The memory from an address on, as a buffer for numpy."""

    __slots__ = ("owner",)  # kept alive


class PyTorch(Backend):
    is_native = True

    def __init__(self, package: ModuleType) -> None:
        super().__init__(package)
        self.native = native = package._C
        self.next_node_number = native._autograd._get_sequence_nr
        self.is_profiling: Callable[[], bool] = native._autograd._profiler_enabled
        self._methods = package.Tensor.__base__
        # Even reading a shape would call a subclass's or a mode's __torch_function__.
        self._quietly = native.DisableTorchFunction
        # Under torch.jit.trace, reading a shape would add ops to the traced graph.
        self._is_jit_tracing = native._is_tracing
        self._no_dispatch = class_attribute(self.tensor_class, "__torch_dispatch__")
        self._version, self._layout = self._getter("_version"), self._getter("layout")
        self._is_cpu, self._is_cuda, self._is_nested = map(self._getter, ("is_cpu", "is_cuda", "is_nested"))
        self._has_function_mode = native._is_torch_function_mode_enabled
        # The dtypes that can be read, and whether numpy has each.
        known = dict.fromkeys(_NUMPY_DTYPES, True) | dict.fromkeys(_NARROW_FLOATS, False)
        self._readable = {getattr(package, name): known[name] for name in known if hasattr(package, name)}

    def gaps(self) -> list[str]:
        return [
            f"PyTorch {self.version} has no Module.{name}, which the recorder needs, so {lost} are missing"
            for name, lost in _RELIED_ON.items()
            if name not in vars(self.module_class)
        ]

    def pop_dispatch_mode(self) -> object:
        return self.native._pop_torch_dispatch_stack(None)

    def form(self, tensor: Any, serial: int) -> TensorValue:
        cls = type(tensor)
        is_usual = cls is self.tensor_class or cls is self.parameter_class
        if is_usual and not (self._has_function_mode() or self._is_jit_tracing() or tensor.is_nested):
            dtype, device = self._texts[tensor.dtype], self._texts[tensor.device]
            facts = tuple(tensor.shape), device, tensor.requires_grad, cls is self.parameter_class
            return make(TensorValue, (serial, dtype, *facts, None, None, False))
        with self._quietly():
            return super().form(tensor, serial)

    def requires_grad(self, tensor: object) -> bool:
        with self._quietly():
            return super().requires_grad(tensor)

    def grad_fn(self, tensor: object) -> Any:
        with self._quietly():
            try:
                return self._grad_fn(tensor)
            except RuntimeError:  # PyTorch refuses for some views that were changed in place
                return None

    def grad(self, tensor: object) -> object:
        with self._quietly():
            return super().grad(tensor)

    def signature(self, tensor: Any) -> Signature | None:
        cls = type(tensor)
        is_usual = cls is self.tensor_class or cls is self.parameter_class
        if is_usual and not (self._has_function_mode() or self._is_jit_tracing()):  # so nothing notices this
            try:
                return tensor._version, tensor.data_ptr(), tensor.shape, tensor.dtype, tensor.requires_grad
            except RuntimeError:
                pass
        if self._is_jit_tracing() or self.memory(tensor) is None:
            return None
        with self._quietly():
            version = None if self._methods.is_inference(tensor) else self._version(tensor)
            return version, self._methods.data_ptr(tensor), super().form(tensor, 0)

    def memory(self, tensor: Any) -> object:
        cls = type(tensor)
        is_usual = cls is self.tensor_class or cls is self.parameter_class
        if not is_usual and class_attribute(cls, "__torch_dispatch__") is not self._no_dispatch:
            return None  # it may only pretend to have one
        with self._quietly():
            try:
                if self._layout(tensor) is not self.package.strided or self._is_nested(tensor):
                    return None
                self._methods.data_ptr(tensor)
                return self._methods.untyped_storage(tensor)
            except RuntimeError:  # inside vmap and its like
                return None

    def region(self, tensor: Any, key: object = ...) -> Region:
        methods = self._methods
        with self._quietly():
            if (shape := self._known_shape(tensor)) is None:
                return Region(0, (2**40,), (1,), 1)  # all of it
            size = methods.element_size(tensor)
            strides = tuple([step * size for step in methods.stride(tensor)])
            return make(Region, (methods.storage_offset(tensor) * size, shape, strides, size))

    def read(self, tensor: Any, keep_elements: bool) -> np.ndarray | Callable[[], Summary] | None:
        try:
            with self._quietly():
                is_numpys = self._readable.get(self._dtype(tensor))
                if is_numpys is None or not self._methods.data_ptr(tensor) or self._is_watched(tensor):
                    return None
                if is_numpys and self._is_cpu(tensor) and not self._methods.is_neg(tensor):
                    return self._view(tensor)
                with self.native._DisableTorchDispatch():
                    plain = self._methods.detach(tensor)
                    if plain.is_cpu:
                        return self._view(plain.resolve_neg() if is_numpys else plain.float())
                    return self._read_on_device(plain.reshape(-1), keep_elements)
        except RuntimeError:  # a device that is full, or has failed
            return None

    def elements(self, tensor: Any) -> Any:
        torch = self.package
        if class_attribute(type(tensor), "__torch_dispatch__") is not self._no_dispatch:
            return None
        with self._quietly(), self.native._DisableTorchDispatch():
            try:
                if self._is_watched(tensor):
                    return None
                plain = self._methods.detach(tensor)
                if plain.layout is not torch.strided:
                    if plain.numel() > _MAX_DENSE:
                        return None
                    plain = plain.to_dense()
                plain = plain.dequantize() if plain.is_quantized else plain.resolve_conj().resolve_neg()
                if not (self._readable.get(plain.dtype) or plain.dtype is torch.complex128):
                    plain = plain.to(torch.complex64 if plain.is_complex() else torch.float32)
                return self._view(plain.cpu())
            except (RuntimeError, TypeError, BufferError):  # on the meta device or a failed one, or nested
                return None

    def real_numbers(self, tensor: Any) -> Any:
        if type(tensor) not in (self.tensor_class, self.parameter_class):
            return tensor
        with self._quietly(), self.native._DisableTorchDispatch():
            if not (tensor.is_sparse or tensor.is_complex()) or self._is_watched(tensor):
                return tensor
            plain = tensor.detach().coalesce().values() if tensor.is_sparse else tensor.detach()
            return self.package.view_as_real(plain.resolve_conj()) if plain.is_complex() else plain

    def number(self, tensor: Any) -> float | Callable[[], float | None] | None:
        with self._quietly(), self.native._DisableTorchDispatch():
            try:
                if self._is_watched(tensor) or self.memory(tensor) is None:
                    return None
                plain = self._methods.detach(tensor)
                if plain.numel() != 1 or not plain.is_floating_point() or not plain.data_ptr():
                    return None
                if plain.is_cpu:
                    return float(plain.item())
                return functools.partial(self._fetch_number, plain.clone())
            except RuntimeError:  # the device has failed
                return None

    def is_finite(self, tensor: Any) -> bool:
        if type(tensor) not in (self.tensor_class, self.parameter_class):
            return True
        if self._has_function_mode() or self.native._len_torch_dispatch_stack():
            with self._quietly(), self.native._DisableTorchDispatch():
                return self._is_finite(tensor)
        return self._is_finite(tensor)

    def _is_finite(self, tensor: Any) -> bool:
        try:
            if not tensor.is_floating_point() or self._is_watched(tensor):
                return True
            plain = tensor.detach() if tensor.requires_grad else tensor
            total = plain if plain.numel() == 1 else plain.sum()  # finite only if all its terms are
            return math.isfinite(total.item()) or bool(plain.isfinite().all())
        except (RuntimeError, TypeError):  # on the meta device or a failed one, or with another layout
            return True

    def node_number(self, node: Any) -> int:
        return int(node._sequence_nr())

    def output_number(self, tensor: Any) -> int:
        with self._quietly():
            return int(tensor.output_nr)

    def reshaped_base(self, tensor: Any) -> Any:
        with self._quietly():
            base = tensor._base
            is_whole = base is not None and base.numel() == tensor.numel() and base.dtype == tensor.dtype
            return base if is_whole and base.is_contiguous() and tensor.is_contiguous() else None

    def magnitude(self, tensor: Any) -> float | None:
        if type(tensor) not in (self.tensor_class, self.parameter_class):
            return None
        with self._quietly(), self.native._DisableTorchDispatch():
            try:
                if self._is_watched(tensor):
                    return None
                values = tensor.data._values() if tensor.is_sparse else tensor.data
                return float(values.abs().sum())
            except (RuntimeError, TypeError):  # on the meta device, or with another layout
                return None

    def _sample(self, tensor: Any, step: int) -> list[float] | None:
        with self._quietly(), self.native._DisableTorchDispatch():
            if self._is_watched(tensor) or self._dtype(tensor) not in self._readable:
                return None
            return list(self._methods.detach(tensor).reshape(-1)[::step].tolist())

    def _fetch_number(self, copy: Any) -> float | None:
        with self._quietly(), self.native._DisableTorchDispatch():
            try:
                if copy.is_cuda:  # it may have been made on another stream
                    self.package.cuda.synchronize(copy.device)
                return float(copy.item())
            except RuntimeError:  # the device has failed
                return None

    def _view(self, tensor: Any) -> np.ndarray:
        """Not through `numpy()`, after which the program could never resize this memory."""
        methods, shape, dtype = self._methods, (*self._shape(tensor),), _numpy_dtype(self._dtype(tensor))
        if not (address := methods.data_ptr(tensor)):
            return np.zeros(shape, dtype)
        block = _Block.from_address(address)
        block.owner = tensor
        strides = None if methods.is_contiguous(tensor) else self.region(tensor).strides
        array: np.ndarray = np.ndarray(shape, dtype, block, 0, strides)
        array.flags.writeable = False
        return array

    def _is_watched(self, tensor: Any) -> bool:
        """Whether something of the program's would notice an op of ours on this tensor."""
        if self.is_profiling() or self._is_jit_tracing() or self.native._are_functorch_transforms_active():
            return True
        return bool(self._is_cuda(tensor) and self.package.cuda.is_current_stream_capturing())

    def _read_on_device(self, flat: Any, keep_elements: bool) -> Callable[[], Summary]:
        torch = self.package
        precision = torch.float32 if flat.is_mps else torch.float64
        rows, sizes, elements = [], [], flat.clone() if keep_elements else None
        for chunk in flat.split(_DEVICE_CHUNK):
            numbers = chunk.to(precision)
            mean, variance = numbers.mean(), numbers.var(correction=0)  # var_mean makes NaN of an infinity
            counts = (numbers == 0).sum().to(precision), (~numbers.isfinite()).sum().to(precision)
            rows.append(torch.stack([mean, variance, *torch.aminmax(numbers), *counts]))
            sizes.append(len(chunk))

        def fetch() -> Summary:
            with self._quietly(), self.native._DisableTorchDispatch():
                if rows[0].is_cuda:  # the rows may have been made on another stream
                    torch.cuda.synchronize(rows[0].device)
                parts = [Part(size, *row.tolist()) for size, row in zip(sizes, rows, strict=True)]
                return summarise(parts, None if elements is None else elements.tolist())

        return fetch

    def _known_shape(self, tensor: object) -> tuple[int, ...] | None:
        try:
            shape = None if self._is_jit_tracing() else tuple(self._shape(tensor))
        except RuntimeError:  # a nested tensor has no one shape
            return None
        is_usual = type(tensor) is self.tensor_class or type(tensor) is self.parameter_class
        return shape if is_usual or all(type(size) is int for size in shape or ()) else None  # else symbolic
