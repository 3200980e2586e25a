"""Parametrizations: a layer's tensor becomes a function of another one, which is learnt in its place.

    register_parametrization(layer, "weight", Symmetric())

1. The parameter moves out of `layer._parameters`, to `layer.parametrizations.weight.original`.
2. `layer.weight` becomes a property, which runs `Symmetric()(original)` each time that it is read.
3. A property belongs to a class, so the layer gets a class of its own: `ParametrizedLinear`.

The layer's forward reads `self.weight` as before, and never knows. No hook takes part.
"""

from __future__ import annotations

import copy
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any, NoReturn

from minitorch._tensor import Tensor
from minitorch._unsupported import namespace_hooks
from minitorch.autograd import no_grad
from minitorch.nn.modules.container import ModuleDict, ModuleList
from minitorch.nn.modules.module import Module
from minitorch.nn.parameter import Parameter
from minitorch.nn.utils._computed_weight import _Layer

__all__ = [
    "ParametrizationList", "cached", "is_parametrized", "register_parametrization",
    "remove_parametrizations", "transfer_parametrizations_and_params", "type_before_parametrizations",
]  # fmt: skip


def register_parametrization(
    module: _Layer, tensor_name: str, parametrization: Module, *, unsafe: bool = False
) -> _Layer:
    """From now on, compute a parameter or buffer with `parametrization`. A second one runs after the first.

    It is tried once, to see that it keeps the shape and the dtype, unless it is `unsafe`. If it has a method
    `right_inverse`, which undoes its forward, then the tensor keeps its value and can be assigned to.
    """
    parametrization.train(module.training)
    if is_parametrized(module, tensor_name):
        if not unsafe:
            _try_out(parametrization, getattr(module, tensor_name))
        module.parametrizations[tensor_name].append(parametrization)
        module.parametrizations[tensor_name].unsafe |= unsafe
        return module

    if tensor_name not in module._parameters and tensor_name not in module._buffers:
        raise ValueError(f"{type(module).__name__} has no parameter or buffer called {tensor_name!r}")
    chain = ParametrizationList([parametrization], getattr(module, tensor_name), unsafe)
    delattr(module, tensor_name)
    if not is_parametrized(module):
        _inject_new_class(module)
        module.parametrizations = ModuleDict()
    _inject_property(module, tensor_name)
    module.parametrizations[tensor_name] = chain
    return module


def _inject_new_class(module: Module) -> None:
    """A subclass for this one layer: a property on Linear itself would change every Linear."""
    cls = type(module)
    methods: dict[str, Any] = {"__getstate__": _refuse_pickling}
    if not hasattr(cls, "__deepcopy__"):
        methods["__deepcopy__"] = _copy_without_pickling
    module.__class__ = type(f"Parametrized{cls.__name__}", (cls,), methods)


def _inject_property(module: Module, tensor_name: str) -> None:
    def get_parametrized(self: Module) -> Any:
        """`layer.weight` ends here: Python finds the property, so `Module.__getattr__` is never asked."""
        chain = self.parametrizations[tensor_name]
        if not _caches:
            return chain()
        if chain not in _caches[0]:
            _caches[0][chain] = chain()
        return _caches[0][chain]

    def set_original(self: Module, value: Tensor) -> None:
        """`layer.weight = value` ends here, by the last line of `Module.__setattr__`: no registry has it."""
        self.parametrizations[tensor_name].right_inverse(value)

    setattr(type(module), tensor_name, property(get_parametrized, set_original))


_caches: list[dict[Module, Tensor]] = []  # one for each open `cached()`; the outermost holds the results


@contextmanager
def cached() -> Iterator[None]:
    """Inside `with cached():`, each tensor is computed only once, however often it is read."""
    _caches.append({})
    try:
        yield
    finally:
        _caches.pop()


class ParametrizationList(ModuleList):
    """The parametrizations of one tensor, in order, and what they start from.

    That is `original`. If `right_inverse` gives several tensors, they are `original0`, `original1` ...
    """

    def __init__(self, modules: Sequence[Module], original: Tensor, unsafe: bool = False) -> None:
        if not modules:
            raise ValueError("a ParametrizationList needs at least one parametrization")
        super().__init__(modules)
        self.unsafe = unsafe
        before = original.detach()

        start: Any = original
        with no_grad():
            for module in reversed(list(self)):
                if hasattr(module, "right_inverse"):
                    with suppress(NotImplementedError):
                        start = module.right_inverse(start)
        parts = _as_tensors(start)
        self.is_tensor = isinstance(start, Tensor)
        self.ntensors = len(parts)

        if self.is_tensor:
            _set_values(original, start)
            _register_parameter_or_buffer(self, "original", original)
        else:
            for name, part in zip(self._original_names(), parts, strict=True):
                part = Parameter(part, original.requires_grad) if isinstance(original, Parameter) else part
                _register_parameter_or_buffer(self, name, part.requires_grad_(original.requires_grad))
        if not unsafe:
            _require_like(before, self(), "the parametrization")

    def forward(self) -> Any:
        first, *others = self
        result = first(*[getattr(self, name) for name in self._original_names()])
        for module in others:
            result = module(result)
        return result

    def right_inverse(self, value: Any) -> None:
        """Work backwards from `value`, and set the originals to what would give it."""
        with no_grad():
            for module in reversed(list(self)):
                if not hasattr(module, "right_inverse"):
                    raise RuntimeError(f"cannot assign: {type(module).__name__} has no right_inverse method")
                value = module.right_inverse(value)
        parts = _as_tensors(value)
        if (isinstance(value, Tensor), len(parts)) != (self.is_tensor, self.ntensors):
            expected = "one tensor" if self.is_tensor else f"a sequence of {self.ntensors} tensors"
            raise ValueError(f"right_inverse must return {expected}, as it did the first time")
        for name, part in zip(self._original_names(), parts, strict=True):
            _set_values(getattr(self, name), part)

    def _original_names(self) -> list[str]:
        return ["original"] if self.is_tensor else [f"original{index}" for index in range(self.ntensors)]


def is_parametrized(module: Module, tensor_name: str | None = None) -> bool:
    """Whether the named tensor, or else any of the module's own, is computed by a parametrization."""
    chains = getattr(module, "parametrizations", None)
    if not isinstance(chains, ModuleDict):
        return False
    return len(chains) > 0 if tensor_name is None else tensor_name in chains


def remove_parametrizations(module: _Layer, tensor_name: str, leave_parametrized: bool = True) -> _Layer:
    """Make it an ordinary tensor again: with the computed values, or else with those of the original."""
    if not is_parametrized(module, tensor_name):
        raise ValueError(f"{type(module).__name__}.{tensor_name} has no parametrization to remove")
    chain = module.parametrizations[tensor_name]
    if chain.is_tensor:
        tensor = chain.original
        if leave_parametrized:
            with no_grad():
                _set_values(tensor, getattr(module, tensor_name))
    elif leave_parametrized:
        tensor = getattr(module, tensor_name)
        tensor = Parameter(tensor) if tensor.requires_grad else tensor
    else:
        raise ValueError(f"{tensor_name!r} has several originals, so it needs leave_parametrized=True")

    delattr(type(module), tensor_name)
    del module.parametrizations[tensor_name]
    _register_parameter_or_buffer(module, tensor_name, tensor)
    if not is_parametrized(module):
        del module.parametrizations
        module.__class__ = type(module).__bases__[0]
    return module


def type_before_parametrizations(module: Module) -> type:
    return type(module).__bases__[0] if is_parametrized(module) else type(module)


def transfer_parametrizations_and_params(
    from_module: Module, to_module: _Layer, tensor_name: str | None = None
) -> _Layer:
    """Let `to_module` share the parametrizations and the originals: of one tensor, or of all."""
    if not is_parametrized(from_module):
        return to_module
    for name in list(from_module.parametrizations) if tensor_name is None else [tensor_name]:
        if not hasattr(to_module, name):
            setattr(to_module, name, Parameter(getattr(from_module, name)))
        chain = from_module.parametrizations[name]
        for parametrization in chain:
            register_parametrization(to_module, name, parametrization)
        for original in chain._original_names():
            setattr(to_module.parametrizations[name], original, getattr(chain, original))
    return to_module


def _register_parameter_or_buffer(module: Module, name: str, tensor: Tensor) -> None:
    if isinstance(tensor, Parameter):
        module.register_parameter(name, tensor)
    else:
        module.register_buffer(name, tensor)


def _set_values(original: Tensor, values: Tensor) -> None:
    """New contents in the same object, which an optimizer may hold already."""
    if (values.dtype, values.device) != (original.dtype, original.device):
        raise ValueError(
            f"the original is {original.dtype} on {original.device}, "
            f"and cannot take values that are {values.dtype} on {values.device}"
        )
    original.data = values
    original._counter.count += 1  # a graph that saved the old values is out of date


def _refuse_pickling(module: Module) -> NoReturn:
    raise RuntimeError(
        f"{type(module).__name__} is a class made for one layer, which no file can name: "
        "save the model's state_dict() instead"
    )


def _copy_without_pickling(module: Module, memo: dict[int, Any]) -> Module:
    duplicate = memo[id(module)] = module.__new__(type(module))
    vars(duplicate).update(copy.deepcopy(vars(module), memo))
    return duplicate


# ---- Checks ------------------------------------------------------------------------------------------------


def _try_out(parametrization: Module, tensor: Tensor) -> None:
    result = parametrization(tensor)
    _require_like(tensor, result, "the parametrization")
    if hasattr(parametrization, "right_inverse"):
        with suppress(NotImplementedError):
            _require_like(tensor, parametrization.right_inverse(result), "right_inverse")


def _require_like(tensor: Tensor, result: object, source: str) -> None:
    if not isinstance(result, Tensor):
        raise ValueError(f"{source} must return a tensor, not a {type(result).__name__}")
    if (result.dtype, result.shape) != (tensor.dtype, tensor.shape):
        raise ValueError(
            f"{source} turns {tensor.dtype} {list(tensor.shape)} into {result.dtype} {list(result.shape)}: "
            "if that is meant, register it with unsafe=True"
        )


def _as_tensors(result: Any) -> list[Tensor]:
    parts = list(result) if isinstance(result, Sequence) else [result]
    for part in parts:
        if not isinstance(part, Tensor):
            raise ValueError(f"right_inverse must return one or more tensors, not a {type(part).__name__}")
    return parts


if not TYPE_CHECKING:
    __getattr__, __dir__ = namespace_hooks(globals())
