"""Pruning: some of a parameter's elements are held at zero by a mask.

    prune.l1_unstructured(layer, "weight", amount=0.3)

1. The parameter is renamed to `weight_orig`, and the buffer `weight_mask` joins it.
2. `weight` becomes a plain attribute, in no registry: `weight_orig * weight_mask`.
3. A forward pre-hook computes it anew before every call. Between calls it is stale.

The layer's forward reads `self.weight` as before, and never knows. Nothing gets smaller or faster.
"""

from __future__ import annotations

import numbers
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import minitorch
from minitorch._tensor import Tensor
from minitorch._unsupported import namespace_hooks
from minitorch.nn.modules.module import Module
from minitorch.nn.utils._computed_weight import _Layer
from minitorch.nn.utils.convert_parameters import parameters_to_vector

__all__ = [
    "BasePruningMethod", "CustomFromMask", "Identity", "L1Unstructured", "LnStructured", "PruningContainer",
    "RandomStructured", "RandomUnstructured", "custom_from_mask", "global_unstructured", "identity",
    "is_pruned", "l1_unstructured", "ln_structured", "random_structured", "random_unstructured", "remove",
]  # fmt: skip


class BasePruningMethod(ABC):
    """An instance is the hook. For a method of your own, write `compute_mask` and set `PRUNING_TYPE`.

    The type says what the method sees of a tensor that is pruned already: the elements that are left
    ("unstructured"), the channels along `self.dim` that are left ("structured"), or everything ("global").
    """

    PRUNING_TYPE: str
    _tensor_name: str

    def __call__(self, module: Module, inputs: object) -> None:
        """The forward pre-hook. The value is no Parameter, so `Module.__setattr__` simply stores it."""
        setattr(module, self._tensor_name, self.apply_mask(module))

    def apply_mask(self, module: Module) -> Tensor:
        mask: Tensor = getattr(module, self._tensor_name + "_mask")
        original: Tensor = getattr(module, self._tensor_name + "_orig")
        return mask.to(original.dtype) * original

    @abstractmethod
    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        """`default_mask`, with further zeros for those elements of `t` that are to go."""

    @classmethod
    def apply(
        cls, module: Module, name: str, *args: Any, importance_scores: Tensor | None = None, **kwargs: Any
    ) -> BasePruningMethod:
        """Prune with `cls(*args, **kwargs)`. It judges by `importance_scores`, or else by the values."""
        method = cls(*args, **kwargs)
        method._tensor_name = name
        tensor = getattr(module, name)
        scores = _scores(tensor, importance_scores)

        earlier_id = _hook_id(module, name)
        if earlier_id is None:
            module.register_parameter(name + "_orig", tensor)
            try:
                mask = method.compute_mask(scores, default_mask=minitorch.ones_like(tensor))
            except Exception:
                del module._parameters[name + "_orig"]
                raise
            del module._parameters[name]
        else:  # a tensor has one hook only, which holds all its methods
            earlier: Any = module._forward_pre_hooks[earlier_id]
            method = PruningContainer(
                *(earlier if isinstance(earlier, PruningContainer) else [earlier]), method
            )
            mask = method.compute_mask(scores, default_mask=_copy(getattr(module, name + "_mask")))
            del module._forward_pre_hooks[earlier_id]

        module.register_buffer(name + "_mask", mask)
        setattr(module, name, method.apply_mask(module))
        module.register_forward_pre_hook(method)
        return method

    def remove(self, module: Module) -> None:
        """Put the parameter back under its own name, with the zeros written into it."""
        name, pruned = self._tensor_name, self.apply_mask(module)
        delattr(module, name)
        parameter: Any = module._parameters.pop(name + "_orig")
        parameter.data = pruned.data  # the same object, which an optimizer may hold
        del module._buffers[name + "_mask"]
        setattr(module, name, parameter)

    def prune(
        self, t: Tensor, default_mask: Tensor | None = None, importance_scores: Tensor | None = None
    ) -> Tensor:
        """A pruned copy of any tensor, without a module or a hook."""
        mask = minitorch.ones_like(t) if default_mask is None else default_mask
        return t * self.compute_mask(_scores(t, importance_scores), default_mask=mask)


class PruningContainer(BasePruningMethod):
    """The methods that have pruned one tensor, in order. Each worked on what the earlier ones left."""

    def __init__(self, *args: BasePruningMethod) -> None:
        self._pruning_methods: tuple[BasePruningMethod, ...] = ()
        if args:
            self._tensor_name = args[0]._tensor_name
        for method in args:
            self.add_pruning_method(method)

    def add_pruning_method(self, method: BasePruningMethod) -> None:
        if not isinstance(method, BasePruningMethod):
            raise TypeError(f"a PruningContainer holds pruning methods, not a {type(method).__name__}")
        if method._tensor_name != self._tensor_name:
            raise ValueError(f"this container prunes {self._tensor_name!r}, not {method._tensor_name!r}")
        self._pruning_methods += (method,)

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        """Only the last method runs: the work of the others is in `default_mask`."""
        method: Any = self[-1]
        left: Any
        if method.PRUNING_TYPE == "unstructured":
            left = default_mask == 1
        elif method.PRUNING_TYPE == "structured":
            channels = default_mask.sum(_other_dims(t, method.dim)) != 0
            left = (*[slice(None)] * (method.dim % t.ndim), channels)
        elif method.PRUNING_TYPE == "global":
            left = ...
        else:
            raise ValueError(
                f"PRUNING_TYPE is 'unstructured', 'structured' or 'global', not {method.PRUNING_TYPE!r}"
            )
        mask = default_mask.to(t.dtype)
        mask[left] = method.compute_mask(t[left], default_mask=default_mask[left]).to(t.dtype)
        return mask

    def __len__(self) -> int:
        return len(self._pruning_methods)

    def __iter__(self) -> Iterator[BasePruningMethod]:
        return iter(self._pruning_methods)

    def __getitem__(self, idx: int) -> BasePruningMethod:
        return self._pruning_methods[idx]


# ---- The methods. An `amount` is a count if it is an int, and a share of what is left if it is a float. ----


class Identity(BasePruningMethod):
    """Prunes nothing. It gives a layer the keys that a pruned layer's checkpoint has."""

    PRUNING_TYPE = "unstructured"

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        return default_mask


class RandomUnstructured(BasePruningMethod):
    """Prunes elements by chance."""

    PRUNING_TYPE = "unstructured"

    def __init__(self, amount: float) -> None:
        self.amount = _checked(amount)

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        mask = _copy(default_mask)
        if count := _count(self.amount, t.numel()):
            mask.view(-1)[minitorch.rand_like(t).reshape(-1).topk(count).indices] = 0
        return mask


class L1Unstructured(BasePruningMethod):
    """Prunes the elements that are nearest to zero."""

    PRUNING_TYPE = "unstructured"

    def __init__(self, amount: float) -> None:
        self.amount = _checked(amount)

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        mask = _copy(default_mask)
        if count := _count(self.amount, t.numel()):
            mask.view(-1)[t.abs().reshape(-1).topk(count, largest=False).indices] = 0
        return mask

    @classmethod
    def apply(  # type: ignore[override]
        cls, module: Module, name: str, amount: float, importance_scores: Tensor | None = None
    ) -> BasePruningMethod:
        return super().apply(module, name, amount=amount, importance_scores=importance_scores)


class RandomStructured(BasePruningMethod):
    """Prunes whole channels along `dim` by chance."""

    PRUNING_TYPE = "structured"

    def __init__(self, amount: float, dim: int = -1) -> None:
        self.amount = _checked(amount)
        self.dim = dim

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        _other_dims(t, self.dim)
        channels = t.shape[self.dim]
        if count := _count(self.amount, channels):
            kept = minitorch.rand(channels).topk(channels - count).indices
            return _only_channels(t, self.dim, kept) * default_mask.to(t.dtype)
        return default_mask


class LnStructured(BasePruningMethod):
    """Prunes the channels along `dim` whose `n`-norm is smallest."""

    PRUNING_TYPE = "structured"

    def __init__(self, amount: float, n: float | str, dim: int = -1) -> None:
        self.amount = _checked(amount)
        self.n = n
        self.dim = dim

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        norms = t.norm(self.n, _other_dims(t, self.dim))
        if count := _count(self.amount, len(norms)):
            kept = norms.topk(len(norms) - count).indices
            return _only_channels(t, self.dim, kept) * default_mask.to(t.dtype)
        return default_mask

    @classmethod
    def apply(  # type: ignore[override]
        cls,
        module: Module,
        name: str,
        amount: float,
        n: float | str,
        dim: int,
        importance_scores: Tensor | None = None,
    ) -> BasePruningMethod:
        return super().apply(module, name, amount=amount, n=n, dim=dim, importance_scores=importance_scores)


class CustomFromMask(BasePruningMethod):
    """Prunes where the given mask is zero."""

    PRUNING_TYPE = "global"

    def __init__(self, mask: Tensor) -> None:
        self.mask = mask

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        if self.mask.shape != t.shape:
            raise AssertionError(f"the mask has the shape {list(self.mask.shape)}, not {list(t.shape)}")
        return default_mask * self.mask.to(default_mask.dtype)


# ---- The same as functions, which change the module and return it ------------------------------------------


def identity(module: _Layer, name: str) -> _Layer:
    Identity.apply(module, name)
    return module


def random_unstructured(module: _Layer, name: str, amount: float) -> _Layer:
    RandomUnstructured.apply(module, name, amount)
    return module


def l1_unstructured(
    module: _Layer, name: str, amount: float, importance_scores: Tensor | None = None
) -> _Layer:
    L1Unstructured.apply(module, name, amount, importance_scores)
    return module


def random_structured(module: _Layer, name: str, amount: float, dim: int) -> _Layer:
    RandomStructured.apply(module, name, amount, dim)
    return module


def ln_structured(
    module: _Layer,
    name: str,
    amount: float,
    n: float | str,
    dim: int,
    importance_scores: Tensor | None = None,
) -> _Layer:
    LnStructured.apply(module, name, amount, n, dim, importance_scores)
    return module


def custom_from_mask(module: _Layer, name: str, mask: Tensor) -> _Layer:
    CustomFromMask.apply(module, name, mask)
    return module


def global_unstructured(
    parameters: Iterable[tuple[Module, str]],
    pruning_method: type[BasePruningMethod],
    importance_scores: dict[tuple[Module, str], Tensor] | None = None,
    **kwargs: Any,
) -> None:
    """Prune several parameters as if they were one long vector, so that some may lose more than others."""
    if not isinstance(importance_scores, dict | None):
        raise TypeError("importance_scores must be a dict from (module, name) to a tensor")
    method = pruning_method(**kwargs)
    if method.PRUNING_TYPE != "unstructured":
        raise TypeError(f"{pruning_method.__name__} is {method.PRUNING_TYPE}: choose an unstructured method")
    method._tensor_name = "all"

    places = [(module, name, getattr(module, name)) for module, name in parameters]
    given = importance_scores or {}
    scores = [given.get((module, name), tensor) for module, name, tensor in places]
    masks = [getattr(module, name + "_mask", minitorch.ones_like(tensor)) for module, name, tensor in places]
    mask = PruningContainer(method).compute_mask(parameters_to_vector(scores), parameters_to_vector(masks))
    parts = mask.split([tensor.numel() for _, _, tensor in places])
    for (module, name, tensor), part in zip(places, parts, strict=True):
        custom_from_mask(module, name, part.view_as(tensor))


def remove(module: _Layer, name: str) -> _Layer:
    """Take away the mask and the hook. The zeros stay, but training can change them again."""
    key = _hook_id(module, name)
    if key is None:
        raise ValueError(f"{type(module).__name__}.{name} is not pruned, so there is nothing to remove")
    method: Any = module._forward_pre_hooks[key]
    method.remove(module)
    del module._forward_pre_hooks[key]
    return module


def is_pruned(module: Module) -> bool:
    """Whether any module in the tree has a pruning hook."""
    hooks = (hook for each in module.modules() for hook in each._forward_pre_hooks.values())
    return any(isinstance(hook, BasePruningMethod) for hook in hooks)


def _hook_id(module: Module, name: str) -> int | None:
    hooks = module._forward_pre_hooks.items()
    return next(
        (key for key, h in hooks if isinstance(h, BasePruningMethod) and h._tensor_name == name), None
    )


def _scores(tensor: Tensor, given: Tensor | None) -> Tensor:
    if given is not None and given.shape != tensor.shape:
        raise AssertionError(f"importance_scores has the shape {list(given.shape)}, not {list(tensor.shape)}")
    return tensor if given is None else given


def _copy(mask: Tensor) -> Tensor:
    return mask.detach().clone(memory_format=minitorch.contiguous_format)


def _checked(amount: float) -> float:
    if not isinstance(amount, numbers.Real):
        raise TypeError(f"amount is a count or a share, not a {type(amount).__name__}")
    if amount < 0 or (amount > 1 and not isinstance(amount, numbers.Integral)):
        raise ValueError(f"amount is an int from 0 up, or a float from 0.0 to 1.0; got {amount}")
    return amount


def _count(amount: float, available: int) -> int:
    count = int(amount) if isinstance(amount, numbers.Integral) else round(amount * available)
    if count > available:
        raise ValueError(f"cannot prune {count}: only {available} are left")
    return count


def _other_dims(t: Tensor, dim: int) -> list[int]:
    """The dimensions that one channel along `dim` spans."""
    if t.ndim < 2:
        raise ValueError(f"structured pruning needs two or more dimensions, not the shape {list(t.shape)}")
    if not -t.ndim <= dim < t.ndim:
        raise IndexError(f"a tensor of shape {list(t.shape)} has no dimension {dim}")
    return [other for other in range(t.ndim) if other != dim % t.ndim]


def _only_channels(t: Tensor, dim: int, kept: Tensor) -> Tensor:
    return minitorch.zeros_like(t).index_fill(dim, kept.to(t.device), 1)


if not TYPE_CHECKING:
    __getattr__, __dir__ = namespace_hooks(globals())
