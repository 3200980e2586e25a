"""What a trace remembers of a value: its form and its origin, never the object itself."""

import math
from collections.abc import Iterator
from typing import NamedTuple

# A speed trick: `make(Argument, (value, name))` skips a named tuple's constructor, which is Python code.
# Every field must be given.
make = tuple.__new__

MAX_TEXT = 80

Shape = tuple[int, ...]


class TensorValue(NamedTuple):
    """A tensor. `tensor` is a serial number, the same wherever that tensor object appears."""

    tensor: int
    dtype: str
    shape: tuple[int, ...] | None = None  # None for a lazy parameter that has no shape yet
    device: str = "cpu"
    requires_grad: bool = False
    parameter: bool = False
    source: int | None = None  # the step that last wrote it; None if that was not seen
    summary: int | None = None  # an index into `Trace.summaries`; None if its numbers were not read here
    exposed: bool = False  # numpy shares its memory, and may have written it since `source`

    @property
    def numel(self) -> int:
        return 0 if self.shape is None else math.prod(self.shape)


class Summary(NamedTuple):
    """What PyTorch's `mean()`, `std()`, `min()` and `max()` would give. All None if reading failed."""

    mean: float | None = None
    std: float | None = None  # None for a single element
    min: float | None = None
    max: float | None = None
    zeros: float | None = None  # a share, from 0 to 1
    nonfinite: int | None = None  # a count
    elements: tuple[float, ...] | None = None  # in reading order


class ModuleValue(NamedTuple):
    """A module, as its index in `Trace.modules`."""

    module: int


class GroupValue(NamedTuple):
    """A tuple, list, dict or the like, or what a generator yielded. `items` are the first of `size`."""

    type: str
    size: int
    items: "tuple[Value, ...]" = ()
    keys: tuple[str, ...] | None = None


class PlainValue(NamedTuple):
    """Anything else. `text` is the literal or the function's name, where reading it runs no user code."""

    type: str
    text: str | None = None
    length: int | None = None  # of a string whose `text` is cut, or is left out of a saved file


Value = TensorValue | ModuleValue | GroupValue | PlainValue

NONE = PlainValue("NoneType", "None")
UNKNOWN = PlainValue("?")  # an operand that could be found only by running code


class Argument(NamedTuple):
    """One argument of a call. Those that went into `*args` have no name."""

    value: Value
    name: str | None = None


def string_value(text: str) -> PlainValue:
    if len(text) <= MAX_TEXT:
        return make(PlainValue, ("str", repr(text), None))
    return PlainValue("str", repr(text[:MAX_TEXT] + "..."), len(text))


def unknown_text(value: PlainValue) -> str:
    """`<Namespace>`, or `<str of 12>` for a string that was left out."""
    return f"<{value.type}>" if value.length is None else f"<{value.type} of {value.length}>"


def leaves(value: Value | None) -> Iterator[Value]:
    """The value itself or, for a group, everything inside it."""
    if isinstance(value, GroupValue):
        for item in value.items:
            yield from leaves(item)
    elif value is not None:
        yield value


def tensors_in(value: Value | None) -> list[TensorValue]:
    if not isinstance(value, GroupValue):
        return [value] if isinstance(value, TensorValue) else []
    return [tensor for item in value.items for tensor in tensors_in(item)]


def named_tensors(value: Value | None, name: str) -> list[tuple[str, TensorValue]]:
    """The tensors in a value: `output`, or `output[0]`, or a dict's `logits`."""
    if not isinstance(value, GroupValue):
        return [(name, value)] if isinstance(value, TensorValue) else []
    names = value.keys or [f"{name}[{index}]" for index in range(len(value.items))]
    return [pair for own, item in zip(names, value.items, strict=False) for pair in named_tensors(item, own)]


def norm(summary: Summary | None, size: int) -> float | None:
    """The root of the sum of squares, for a tensor with so many elements."""
    if summary is None or summary.mean is None:
        return None
    if summary.nonfinite:
        return math.nan if math.isnan(summary.min or 0) else math.inf
    return math.hypot(summary.mean * math.sqrt(size), (summary.std or 0) * math.sqrt(size - 1))
