"""Looking at objects without running any of their code: no dunder, property or metaclass method."""

import ctypes
import functools
import weakref
from collections import OrderedDict
from collections.abc import Callable, Iterator
from types import CodeType, FrameType, FunctionType, GetSetDescriptorType, MethodType, TracebackType
from typing import Any, Generic, TypeVar

from tracer.trace.tables import REGISTRIES

Entry = TypeVar("Entry")

MISSING = object()

mro: Callable[[type], tuple[type, ...]] = vars(type)["__mro__"].__get__
bases: Callable[[type], tuple[type, ...]] = vars(type)["__bases__"].__get__
class_name: Callable[[type], str] = vars(type)["__name__"].__get__
class_dict: Callable[[type], dict[str, Any]] = vars(type)["__dict__"].__get__
is_subclass: Callable[[type, type], bool] = type.__subclasscheck__  # (base, cls)


def class_attribute(cls: type, name: str) -> Any:
    for base in mro(cls):
        if name in class_dict(base):
            return class_dict(base)[name]
    return None


def instance_dict(obj: object) -> dict[str, Any]:
    """`vars(obj)`, which itself would go through the object's `__getattribute__`."""
    for base in mro(type(obj)):
        descriptor = class_dict(base).get("__dict__")
        if type(descriptor) is GetSetDescriptorType:
            attributes: dict[str, Any] = descriptor.__get__(obj)
            return attributes
    return {}


def dict_items(mapping: Any) -> list[tuple[Any, Any]]:
    """The items of a dict or of any subclass; nothing for other objects."""
    cls = type(mapping)
    if cls is dict or cls is OrderedDict:
        return [*mapping.items()] if mapping else []
    return [*dict.items(mapping)] if is_subclass(dict, cls) else []


def dict_size(mapping: Any) -> int:
    cls = type(mapping)
    if cls is dict or cls is OrderedDict:
        return len(mapping)
    return dict.__len__(mapping) if is_subclass(dict, cls) else 0


def stored_attribute(owner: object, name: str) -> object:
    """From an object's `__dict__` or a module's registries; MISSING if it is in none of them."""
    attributes = instance_dict(owner)
    holders: list[Any] = [attributes, *map(attributes.get, REGISTRIES)]
    for holder in holders:
        if is_subclass(dict, type(holder)) and (found := dict.get(holder, name, MISSING)) is not MISSING:
            return found
    return MISSING


def modules_in(model: object) -> Iterator[tuple[str, object, dict[str, Any]]]:
    """Each module of a tree once, as its prefix (such as "block.fc."), itself and its `__dict__`."""
    modules, seen = [("", model)], {id(model)}
    for prefix, module in modules:
        yield prefix, module, (attributes := instance_dict(module))
        for name, child in dict_items(attributes.get("_modules")):
            if child is not None and id(child) not in seen:
                seen.add(id(child))
                modules.append((f"{prefix}{name if type(name) is str else '?'}.", child))


def first_to_run(callee: Any) -> tuple[object, int]:
    """The code object or builtin that a call would start with, and how many arguments come pre-bound."""
    bound = 0
    for _ in range(16):
        cls = type(callee)
        if cls is FunctionType:
            return callee.__code__, bound
        if cls is MethodType:
            callee, bound = callee.__func__, bound + 1
        elif cls is functools.partial:
            callee, bound = callee.func, bound + len(callee.args)
        elif type(call := class_attribute(cls, "__call__")) is FunctionType:
            callee, bound = call, bound + 1
        elif is_subclass(type, cls) and type(init := class_attribute(callee, "__init__")) is FunctionType:
            callee, bound = init, bound + 1
        elif "__wrapped__" in instance_dict(callee):  # a native wrapper, such as lru_cache
            callee = instance_dict(callee)["__wrapped__"]
        else:
            break
    return callee, bound


def wraps_code(function: Any, code: CodeType) -> bool:
    """Whether this is the function with that code, under any decorators that use functools.wraps."""
    for _ in range(8):
        if type(function) is not FunctionType:
            return False
        if function.__code__ is code:
            return True
        function = vars(function).get("__wrapped__")
    return False


def callable_name(callee: Any) -> str:
    target, _ = first_to_run(callee)
    if type(target) is CodeType:
        return target.co_qualname + f" (line {target.co_firstlineno})" * (target.co_name == "<lambda>")
    if type(target) is type(len):
        return str(target.__name__)
    return class_name(type(target))


def refreshed_locals(frame: FrameType) -> dict[str, Any]:
    """`frame.f_locals` before Python 3.13, where it is a copy that stays in the frame.

    Python would write that copy back later, over what another thread has put in a closure since. So it is
    written back now, while nothing can have changed. After that, the caller may empty it.
    """
    reference, write_back = ctypes.py_object(frame), ctypes.pythonapi.PyFrame_LocalsToFast
    snapshot = frame.f_locals
    write_back(reference, 0)
    return snapshot


def traceback_entries(error: BaseException) -> list[TracebackType]:
    """Outermost first."""
    entries, entry = [], error.__traceback__
    while entry is not None:
        entries.append(entry)
        entry = entry.tb_next
    return entries


class WeakTable(Generic[Entry]):
    """Entries by object identity. It hashes nothing, keeps nothing alive, and survives a reused id().

    The references have no callback: that would be tracer code running in the middle of the program.
    """

    def __init__(self) -> None:
        self._entries: dict[int, tuple[weakref.ref[Any], Entry]] = {}

    def get(self, obj: object) -> Entry | None:
        found = self._entries.get(id(obj))
        return found[1] if found is not None and found[0]() is obj is not None else None

    def put(self, obj: object, entry: Entry) -> None:
        self._entries[id(obj)] = (weakref.ref(obj), entry)

    def remove(self, obj: object) -> None:
        self._entries.pop(id(obj), None)

    def clear(self) -> None:
        self._entries.clear()
