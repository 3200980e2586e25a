"""Modules that hold other modules, or parameters.

A Python list or dict hides its contents from Module. These look like lists and dicts, but file each item in
a registry. Only Sequential has a forward.
"""

from __future__ import annotations

import operator
from collections import OrderedDict
from collections.abc import ItemsView, Iterable, Iterator, KeysView, Mapping, Sized, ValuesView
from itertools import groupby
from typing import Any, NoReturn, Self, cast, overload

from minitorch._tensor import Tensor
from minitorch.nn.modules import _text
from minitorch.nn.modules.module import Module
from minitorch.nn.parameter import Parameter

__all__ = ["ModuleDict", "ModuleList", "ParameterDict", "ParameterList", "Sequential"]


class Sequential(Module):
    """Calls its children in order, giving each the output of the one before.

    They are named "0", "1", ..., or by the keys of an OrderedDict.
    """

    _modules: dict[str, Any]

    def __init__(self, *args: Any) -> None:
        super().__init__()
        if len(args) == 1 and isinstance(args[0], OrderedDict):
            for name, module in args[0].items():
                self.add_module(name, module)
        else:
            for position, module in enumerate(args):
                self.add_module(str(position), module)

    def forward(self, input: Any) -> Any:
        for module in self:
            input = module(input)
        return input

    def __len__(self) -> int:
        return len(self._modules)

    def __iter__(self) -> Iterator[Module]:
        return iter(self._modules.values())

    @overload
    def __getitem__(self, idx: int) -> Module: ...
    @overload
    def __getitem__(self, idx: slice) -> Self: ...
    def __getitem__(self, idx: int | slice) -> Module:
        """A slice is a new Sequential of the same layers, under the same names."""
        if isinstance(idx, slice):
            return type(self)(OrderedDict(list(self._modules.items())[idx]))
        return cast(Module, self._modules[self._name_at(idx)])

    def __setitem__(self, idx: int, module: Module) -> None:
        setattr(self, self._name_at(idx), module)

    def __delitem__(self, idx: int | slice) -> None:
        """What is left is numbered afresh, even if it had names."""
        for name in list(self._modules)[idx] if isinstance(idx, slice) else [self._name_at(idx)]:
            delattr(self, name)
        self._modules = _numbered(self._modules.values())

    def _name_at(self, idx: int) -> str:
        return list(self._modules)[_position(self, idx)]

    def append(self, module: Module) -> Self:
        self.add_module(str(len(self)), module)
        return self

    def extend(self, sequential: Iterable[Module]) -> Self:
        for module in list(sequential):
            self.append(module)
        return self

    def insert(self, index: int, module: Module) -> Self:
        if not isinstance(module, Module):
            raise AssertionError(f"a Sequential holds modules, not a {type(module).__name__}")
        size = len(self._modules)
        if not -size <= index <= size:
            raise IndexError(f"cannot insert at {index} in a Sequential of {size}")
        _shift_in(self._modules, index + size if index < 0 else index, module)
        return self

    def pop(self, key: int | slice) -> Module:
        removed = self[key]
        del self[key]
        return removed

    def __add__(self, other: Sequential) -> Sequential:
        return Sequential().extend([*self, *_require_sequential(other)])

    def __iadd__(self, other: Sequential) -> Self:
        for position, module in enumerate(list(_require_sequential(other)), start=len(self)):
            self.add_module(str(position), module)
        return self

    def __mul__(self, other: int) -> Sequential:
        """The repeats are the same layers, not copies: they share their weights."""
        return Sequential(*list(self) * _require_repeats(other))

    def __rmul__(self, other: int) -> Sequential:
        return self * other

    def __imul__(self, other: int) -> Self:
        for position, module in enumerate(list(self) * (_require_repeats(other) - 1), start=len(self)):
            self.add_module(str(position), module)
        return self


class ModuleList(Module):
    """A list whose items are registered. It has no forward: your own forward loops over it."""

    _modules: dict[str, Any]

    def __init__(self, modules: Iterable[Module] | None = None) -> None:
        super().__init__()
        if modules is not None:
            self.extend(modules)

    def __len__(self) -> int:
        return len(self._modules)

    def __iter__(self) -> Iterator[Module]:
        return iter(self._modules.values())

    @overload
    def __getitem__(self, idx: int) -> Module: ...
    @overload
    def __getitem__(self, idx: slice) -> Self: ...
    def __getitem__(self, idx: int | slice) -> Module:
        if isinstance(idx, slice):
            return type(self)(list(self._modules.values())[idx])
        return cast(Module, self._modules[str(_position(self, idx))])

    def __setitem__(self, idx: int, module: Module) -> None:
        setattr(self, str(_position(self, idx)), module)

    def __delitem__(self, idx: int | slice) -> None:
        for position in range(len(self))[idx] if isinstance(idx, slice) else [_position(self, idx)]:
            delattr(self, str(position))
        self._modules = _numbered(self._modules.values())

    def append(self, module: Module) -> Self:
        self.add_module(str(len(self)), module)
        return self

    def extend(self, modules: Iterable[Module]) -> Self:
        _require_iterable(self, modules)
        for position, module in enumerate(list(self) if modules is self else modules, start=len(self)):
            self.add_module(str(position), module)
        return self

    def insert(self, index: int, module: Module) -> None:
        _shift_in(self._modules, index, module)

    def pop(self, key: int | slice) -> Module:
        removed = self[key]
        del self[key]
        return removed

    def __add__(self, other: Iterable[Module]) -> ModuleList:
        return ModuleList([*self, *other])

    def __iadd__(self, modules: Iterable[Module]) -> Self:
        return self.extend(modules)

    def __repr__(self) -> str:
        """Neighbours that print alike are folded: `(0-5): 6 x Block(...)`."""
        entries, first = [], 0
        for text, run in groupby(repr(module) for module in self):
            count = len(list(run))
            entries.append(
                (f"{first}-{first + count - 1}", f"{count} x {text}") if count > 1 else (str(first), text)
            )
            first += count
        return _text.layout(self._get_name(), "", entries)


class ModuleDict(Module):
    """A dict whose values are registered, in the order of insertion."""

    _modules: dict[str, Any]

    def __init__(self, modules: Mapping[str, Module] | Iterable[tuple[str, Module]] | None = None) -> None:
        super().__init__()
        if modules is not None:
            self.update(modules)

    def __getitem__(self, key: str) -> Module:
        return cast(Module, self._modules[key])

    def __setitem__(self, key: str, module: Module) -> None:
        self.add_module(key, module)

    def __delitem__(self, key: str) -> None:
        del self._modules[key]

    def __len__(self) -> int:
        return len(self._modules)

    def __iter__(self) -> Iterator[str]:
        return iter(self._modules)

    def __contains__(self, key: str) -> bool:
        return key in self._modules

    def keys(self) -> KeysView[str]:
        return self._modules.keys()

    def values(self) -> ValuesView[Module]:
        return self._modules.values()

    def items(self) -> ItemsView[str, Module]:
        return self._modules.items()

    def clear(self) -> None:
        self._modules.clear()

    def pop(self, key: str) -> Module:
        removed = self[key]
        del self[key]
        return removed

    def update(self, modules: Mapping[str, Module] | ModuleDict | Iterable[tuple[str, Module]]) -> None:
        for key, module in _pairs(self, modules):
            self[key] = module


class ParameterList(Module):
    """A list whose tensors become registered parameters. Other values are kept as plain attributes."""

    def __init__(self, values: Iterable[Any] | None = None) -> None:
        super().__init__()
        self._size = 0
        if values is not None:
            self.extend(values)

    def __len__(self) -> int:
        return self._size

    def __iter__(self) -> Iterator[Any]:
        return (self[position] for position in range(len(self)))

    def __getitem__(self, idx: int | slice) -> Any:
        if isinstance(idx, slice):
            return type(self)(list(self)[idx])
        return getattr(self, str(_position(self, idx)))

    def __setitem__(self, idx: int, param: Any) -> None:
        setattr(self, str(_position(self, idx)), _as_parameter(param))

    def append(self, value: Any) -> Self:
        self._size += 1
        self[-1] = value
        return self

    def extend(self, values: Iterable[Any]) -> Self:
        _require_iterable(self, values)
        for value in values:
            self.append(value)
        return self

    def __iadd__(self, parameters: Iterable[Any]) -> Self:
        return self.extend(parameters)

    def extra_repr(self) -> str:
        return "\n".join(_describe(position, value, typed=False) for position, value in enumerate(self))

    def __call__(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise RuntimeError("a ParameterList only holds parameters: index it instead of calling it")


class ParameterDict(Module):
    """A dict whose tensors become registered parameters. A plain dict's keys are taken in sorted order."""

    def __init__(self, parameters: Any = None) -> None:
        super().__init__()
        self._keys: dict[str, None] = {}
        if parameters is not None:
            self.update(parameters)

    def __getitem__(self, key: str) -> Any:
        return getattr(self, _require_string(key))

    def __setitem__(self, key: str, value: Any) -> None:
        setattr(self, _require_string(key), _as_parameter(value))
        self._keys[key] = None

    def __delitem__(self, key: str) -> None:
        del self._keys[key]
        delattr(self, key)

    def __len__(self) -> int:
        return len(self._keys)

    def __iter__(self) -> Iterator[str]:
        return iter(self._keys)

    def __reversed__(self) -> Iterator[str]:
        return reversed(self._keys)

    def __contains__(self, key: str) -> bool:
        return key in self._keys

    def keys(self) -> KeysView[str]:
        return self._keys.keys()

    def values(self) -> Iterator[Any]:
        return (self[key] for key in self)

    def items(self) -> Iterator[tuple[str, Any]]:
        return ((key, self[key]) for key in self)

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if key in self._keys else default

    def setdefault(self, key: str, default: Any = None) -> Any:
        if key not in self:
            self[key] = default
        return self[key]

    def pop(self, key: str) -> Any:
        removed = self[key]
        del self[key]
        return removed

    def popitem(self) -> tuple[str, Any]:
        if not self._keys:
            raise KeyError("the ParameterDict is empty")
        key = next(reversed(self))
        return key, self.pop(key)

    def clear(self) -> None:
        for key in list(self):
            del self[key]

    def copy(self) -> ParameterDict:
        return ParameterDict(self)

    def fromkeys(self, keys: Iterable[str], default: Any = None) -> ParameterDict:
        return ParameterDict((key, default) for key in keys)

    def update(self, parameters: Any) -> None:
        pairs: Iterable[tuple[str, Any]] = _pairs(self, parameters)
        if isinstance(parameters, Mapping) and not isinstance(parameters, OrderedDict):
            pairs = sorted(pairs, key=operator.itemgetter(0))
        for key, value in pairs:
            self[key] = value

    def __or__(self, other: ParameterDict) -> ParameterDict:
        merged = self.copy()
        merged.update(other)
        return merged

    def __ror__(self, other: ParameterDict) -> ParameterDict:
        merged = other.copy()
        merged.update(self)
        return merged

    def __ior__(self, other: ParameterDict) -> Self:
        self.update(other)
        return self

    def extra_repr(self) -> str:
        return "\n".join(_describe(key, value, typed=True) for key, value in self.items())

    def __call__(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise RuntimeError("a ParameterDict only holds parameters: index it instead of calling it")


def _position(container: Sized, idx: int) -> int:
    """An index counted from the front."""
    idx, size = operator.index(idx), len(container)
    if not -size <= idx < size:
        raise IndexError(f"there is no item {idx} in a {type(container).__name__} of {size}")
    return idx % size


def _numbered(modules: Iterable[Module]) -> dict[str, Module]:
    return OrderedDict((str(position), module) for position, module in enumerate(modules))


def _shift_in(modules: dict[str, Module], index: int, module: Module) -> None:
    """Write `_modules` directly, so add_module and its hooks do not see an insertion."""
    for position in reversed(range(index, len(modules))):
        modules[str(position + 1)] = modules[str(position)]
    modules[str(index)] = module


def _pairs(container: Module, source: Any) -> Iterator[tuple[str, Any]]:
    _require_iterable(container, source)
    for pair in source.items() if isinstance(source, Mapping | ModuleDict | ParameterDict) else source:
        if not isinstance(pair, Sized):
            raise TypeError(
                f"{type(container).__name__} takes (key, value) pairs, not a {type(pair).__name__}"
            )
        if len(pair) != 2:
            raise ValueError(f"{type(container).__name__} takes (key, value) pairs, not {len(pair)} items")
        yield cast(tuple[str, Any], pair)


def _as_parameter(value: Any) -> Any:
    return Parameter(value) if isinstance(value, Tensor) and not isinstance(value, Parameter) else value


def _describe(key: int | str, value: object, typed: bool) -> str:
    if not isinstance(value, Tensor):
        return f"  ({key}): Object of type: {type(value).__name__}"
    kind = "Parameter" if isinstance(value, Parameter) else "Tensor"
    size = "x".join(map(str, value.size()))
    place = "" if value.device.type == "cpu" else f" ({value.device})"
    return f"  ({key}): {kind} containing: [{value.type() if typed else value.dtype} of size {size}{place}]"


def _require_iterable(container: Module, items: object) -> None:
    if not isinstance(items, Iterable) or isinstance(items, Tensor):
        raise TypeError(
            f"{type(container).__name__} takes a collection of items, not one {type(items).__name__}"
        )


def _require_sequential(other: object) -> Sequential:
    if not isinstance(other, Sequential):
        raise ValueError(f"only a Sequential can be added to a Sequential, not a {type(other).__name__}")
    return other


def _require_repeats(count: object) -> int:
    if not isinstance(count, int):
        raise TypeError(f"a Sequential is repeated a whole number of times, not {count!r}")
    if count < 1:
        raise ValueError(f"a Sequential is repeated at least once, not {count} times")
    return count


def _require_string(key: object) -> str:
    if not isinstance(key, str):
        raise TypeError(f"the keys of a ParameterDict are strings, not {type(key).__name__}")
    return key
