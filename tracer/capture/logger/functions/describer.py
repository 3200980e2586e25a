"""Live objects to the values of a trace."""

import functools
import itertools
import sys
from collections.abc import Callable, Sequence
from types import BuiltinFunctionType, FunctionType, MethodType
from typing import Any, Literal

from tracer.capture import own_modules
from tracer.capture.backends import Backend
from tracer.capture.inspection import (
    callable_name,
    class_dict,
    class_name,
    dict_items,
    instance_dict,
    is_subclass,
)
from tracer.capture.logger.tensors.provenance import Provenance, TensorState
from tracer.trace.values import NONE, GroupValue, PlainValue, Value, make, string_value

# How many items are kept at each level of nesting. This also ends a list that contains itself.
ITEMS_AT_DEPTH = (32, 8, 4, 2, 0)
MAX_TENSORS = 1024  # in a list of them, such as `cat` takes: each is a wire of the data flow
_ALL_ITEMS = 10_000

# How much to say of a tensor: its form; the same, noting that it is a module's state; all that is known
# of it; or its numbers too, which are read if need be.
Want = Literal["form", "state", "known", "numbers"]
Reader = Callable[[Any, Want, int], Value]
_ARRAY_CLASSES = (("numpy", "ndarray"), ("minitorch._higher_order.tracked", "Tracked"))


class Describer:
    def __init__(
        self, backends: Sequence[Backend], provenance: Provenance, snapshot_of: Callable[[Any], Any]
    ) -> None:
        self._backends = backends
        self._snapshot_of = snapshot_of
        self._provenance = provenance
        # By id, as a metaclass may define __hash__. The class is held so that its id stays its own.
        self._readers: dict[int, tuple[Reader, type, Backend | None]] = {}

    def describe(self, obj: object, want: Want = "known", depth: int = 0) -> Value:
        if obj is None:
            return NONE
        reader, _, backend = self._readers.get(id(type(obj))) or self._meet(type(obj))
        if backend is None:
            return reader(obj, want, depth)
        known = self._provenance.know(obj, backend)
        if want == "known":
            return known.value
        if want == "numbers":
            return self._provenance.read(known)
        return self._provenance.state(known) if want == "state" else known.form

    def know(self, obj: object) -> TensorState | None:
        """None for anything but a tensor."""
        backend = self.backend_of_tensor(obj)
        return None if backend is None else self._provenance.know(obj, backend)

    def backend_of_tensor(self, obj: object) -> Backend | None:
        return (self._readers.get(id(type(obj))) or self._meet(type(obj)))[2]

    def find_tensors(self, obj: Any, depth: int = 3) -> list[Any]:
        """The live tensors in a result of any structure."""
        if self.backend_of_tensor(obj):
            return [obj]
        inside = contents(obj, _ALL_ITEMS)[1] if depth and obj is not None else []
        return [tensor for item in inside for tensor in self.find_tensors(item, depth - 1)]

    def _meet(self, cls: type) -> tuple[Reader, type, Backend | None]:
        """How to read its objects; or the backend, if they are tensors."""
        backend = next((each for each in self._backends if is_subclass(each.tensor_class, cls)), None)
        found = self._readers[id(cls)] = self._reader_for(cls), cls, backend
        return found

    def _reader_for(self, cls: type) -> Reader:
        for backend in self._backends:
            if is_subclass(backend.module_class, cls):
                return self._module
            if any(cls is literal for literal in backend.literal_classes):
                return _library_literal
        if own_modules.MARKED and own_modules.is_marked(cls):
            return self._module
        if cls is bool or cls is int:
            return _shared_literal
        if any(cls is plain for plain in (float, complex, slice, range, type(...))):
            return _literal
        if cls is str:
            return _string
        if any(cls is kind for kind in (FunctionType, MethodType, BuiltinFunctionType, functools.partial)):
            return _function
        if is_subclass(type, cls):
            return _class
        if any(cls is getattr(sys.modules.get(home), name, None) for home, name in _ARRAY_CLASSES):
            return _array
        if _is_group(cls):
            return self._group
        opaque = PlainValue(class_name(cls))
        return lambda obj, want, depth: opaque

    def _module(self, module: object, want: Want, depth: int) -> Value:
        value: Value = self._snapshot_of(module).value
        return value

    def _group(self, group: Any, want: Want, depth: int) -> GroupValue:
        cls = type(group)
        if (cls is tuple or cls is list) and len(group) <= ITEMS_AT_DEPTH[depth]:
            for item in group:
                if type(item) is not int:
                    break
            else:
                return _sizes(class_name(cls), *group)
        keys, items, size = contents(group, ITEMS_AT_DEPTH[depth])
        if size > len(items) > 0 and depth < 2 and keys is None and self.backend_of_tensor(items[0]):
            items = contents(group, MAX_TENSORS)[1]
        return GroupValue(
            class_name(cls),
            size,
            tuple([self.describe(item, want, depth + 1) for item in items]),
            None if keys is None else tuple(map(key_text, keys)),
        )


@functools.lru_cache(256)
def _sizes(name: str, *numbers: int) -> GroupValue:
    """A speed trick: a model has the same few kernel sizes, strides and shapes many times."""
    return GroupValue(name, len(numbers), tuple(map(_literal, numbers)))


def _is_group(cls: type) -> bool:
    return any(
        is_subclass(base, cls) for base in (tuple, list, dict)
    ) or "__dataclass_fields__" in class_dict(cls)


def contents(group: Any, limit: int = 1024) -> tuple[list[Any] | None, list[Any], int]:
    """The first keys (None for a sequence) and items of a group, and its size."""
    cls = type(group)
    if is_subclass(tuple, cls):
        fields = class_dict(cls).get("_fields")
        items = list(tuple.__getitem__(group, slice(limit)))
        return (list(fields[:limit]) if type(fields) is tuple else None), items, tuple.__len__(group)
    if is_subclass(list, cls):
        return None, list.__getitem__(group, slice(limit)), list.__len__(group)
    if not _is_group(cls):
        return None, [], 0
    mapping = group if is_subclass(dict, cls) else instance_dict(group)
    size = dict.__len__(mapping)
    pairs = dict_items(mapping)[:limit] if size < 256 else list(itertools.islice(dict.items(mapping), limit))
    return [key for key, _ in pairs], [item for _, item in pairs], size


def key_text(key: Any) -> str:
    if type(key) is str:
        return key
    if is_subclass(str, type(key)):
        return str.__str__(key)
    return _literal(key).text or f"<{class_name(type(key))}>"


def _literal(obj: Any, want: Want = "known", depth: int = 0) -> PlainValue:
    cls = type(obj)
    if cls is int:
        return make(PlainValue, ("int", repr(obj) if obj.bit_length() < 256 else None, None))
    if cls is slice:
        parts = [
            "" if part is None else _literal(part).text or "?" for part in (obj.start, obj.stop, obj.step)
        ]
        return PlainValue("slice", ":".join(parts if parts[2] else parts[:2]))
    safe = cls is bool or cls is float or cls is complex or cls is range or obj is ... or obj is None
    return make(PlainValue, (class_name(cls), repr(obj) if safe else None, None))


# A speed trick: the same few whole numbers, True and False come up all the time.
_shared_literal = functools.lru_cache(1024, typed=True)(_literal)


def _library_literal(obj: object, want: Want, depth: int) -> PlainValue:
    return PlainValue(class_name(type(obj)), str(obj))


def _string(text: str, want: Want, depth: int) -> PlainValue:
    return string_value(text)


def _array(array: Any, want: Want, depth: int) -> PlainValue:
    return PlainValue("ndarray", f"array[{','.join(map(str, array.shape))}]")


def _function(function: object, want: Want, depth: int) -> PlainValue:
    return PlainValue("function", callable_name(function))


def _class(cls: type, want: Want, depth: int) -> PlainValue:
    return PlainValue("type", class_name(cls))
