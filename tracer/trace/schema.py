"""Records to JSON data and back, checked against their type annotations, which are the only schema."""

import dataclasses
import math
import types
import typing
from collections.abc import Callable, Iterable, Mapping
from functools import cache, lru_cache
from itertools import chain, compress, islice, repeat, starmap
from typing import Any, Literal, TypeVar

from tracer.trace.pictures import Thumbnail
from tracer.trace.training import Training
from tracer.trace.values import make

Record = TypeVar("Record")
# A speed trick: one field of all the records is decoded in one go, so that the loops are Python's own.
Column = list[Any]
Made = dict[type, list[Any]]
Decoder = Callable[[Column, int, Made], Column]  # also gets the depth

MAX_NESTING = 24
BLOCK = 1024  # records: few enough to stay in the processor's cache
_REQUIRED = object()
# JSON has no such numbers. One NaN stands for all, so that records which hold it can be equal.
_NOT_FINITE = {"NaN": math.nan, "Infinity": math.inf, "-Infinity": -math.inf}


class Mismatch(Exception):
    """The data does not fit. `where` grows as the exception travels outwards."""

    def __init__(self, problem: str, where: str = "") -> None:
        self.problem, self.where = problem, where

    def __str__(self) -> str:
        return f"{self.where.lstrip('.')[:120] or 'the file'} {self.problem}"


@cache
def _defaults(cls: Any) -> dict[str, object]:
    if dataclasses.is_dataclass(cls):
        missing = dataclasses.MISSING
        return {
            f.name: f.default if f.default is not missing else {} if f.default_factory is dict else _REQUIRED
            for f in dataclasses.fields(cls)
            if f.metadata.get("is_saved", True)
        }
    return {name: cls._field_defaults.get(name, _REQUIRED) for name in cls._fields}


def encode_record(record: object) -> dict[str, Any]:
    """A record as a dict, without the fields that hold their default."""
    defaults = _defaults(typing.cast(Any, type(record)))
    values = record if isinstance(record, tuple) else [getattr(record, name) for name in defaults]
    return {
        name: _encode(value)
        for (name, default), value in zip(defaults.items(), values, strict=True)
        if value is not default and value != default
    }


def _encode(value: object) -> object:
    if type(value) is tuple:
        return [_encode(item) for item in value]
    if isinstance(value, tuple):
        return encode_record(value)
    if isinstance(value, dict):
        return {str(key): _encode(item) for key, item in value.items()}
    if type(value) is float and not math.isfinite(value):
        return strict(value)
    return value


def decode(cls: type[Record], data: object, made: Made) -> Record:
    """`made` receives all the records inside, by class."""
    record: Record = _decoder(typing.cast(Any, cls))([data], 0, made)[0]
    return record


def decode_each(annotation: Any, column: Column, made: Made) -> Column:
    return _decoder(annotation)(column, 1, made)


@cache
def _decoder(annotation: Any) -> Decoder:
    origin, options = typing.get_origin(annotation), typing.get_args(annotation)
    if annotation in (int, str, bool):
        return _scalar(annotation)
    if annotation is float:
        return _numbers
    if origin is Literal:
        return _choice(options)
    if origin in (types.UnionType, typing.Union):
        decoder = _union([option for option in options if option is not types.NoneType])
        return _or_default(decoder, None) if types.NoneType in options else decoder
    if origin is tuple:
        return _sequence(_decoder(options[0]))
    if origin is Mapping:
        return _mapping(options[0], _decoder(options[1]))
    return _record(annotation)


def _expect(cls: type, column: Column, wanted: str) -> None:
    if not set(map(type, column)) <= {cls}:
        raise Mismatch(f"should be {wanted}")


def _or_default(decoder: Decoder, default: object) -> Decoder:
    def read(column: Column, depth: int, made: Made) -> Column:
        given = [item for item in column if item is not None]
        decoded = decoder(given, depth, made) if given else given
        if len(given) == len(column) or (decoded is given and default is None):
            return column if decoded is given else decoded
        take = iter(decoded).__next__
        return [default if item is None else take() for item in column]

    return read


def _scalar(cls: type) -> Decoder:
    wanted = {int: "a whole number", str: "text", bool: "true or false"}[cls]

    def read(column: Column, depth: int, made: Made) -> Column:
        _expect(cls, column, wanted)
        if cls is int and column and not 0 <= min(column) <= max(column) < 2**63:
            raise Mismatch(f"should be {wanted}")
        # Equal texts become one object: the trace is smaller, and its views are quicker.
        return list(map({}.setdefault, column, column)) if cls is str else column

    return read


def _numbers(column: Column, depth: int, made: Made) -> Column:
    return column if set(map(type, column)) <= {float} else list(map(_number, column))


def _number(data: Any) -> Any:
    if type(data) is str and data in _NOT_FINITE:
        return _NOT_FINITE[data]
    if type(data) not in (float, int, bool) or (type(data) is int and abs(data) > 2**64):
        raise Mismatch("should be a number")
    return data


def _choice(options: tuple[str, ...]) -> Decoder:
    wanted, own = f"one of {', '.join(options)}", {option: option for option in options}

    def read(column: Column, depth: int, made: Made) -> Column:
        _expect(str, column, wanted)
        if not set(column).issubset(options):
            raise Mismatch(f"should be {wanted}")
        return list(map(own.get, column))

    return read


def _union(options: list[Any]) -> Decoder:
    """Records in a union are told apart by their required keys; the first that fits is taken."""
    if len(options) == 1:
        return _decoder(options[0])
    required = [{key for key, default in _defaults(cls).items() if default is _REQUIRED} for cls in options]

    @lru_cache(256)
    def option_for(keys: tuple[str, ...]) -> int:
        for place, wanted in enumerate(required):
            if wanted.issubset(keys):
                return place
        raise Mismatch("is not a recorded value")

    def read(column: Column, depth: int, made: Made) -> Column:
        _expect(dict, column, "a recorded value")
        places = list(map(option_for, map(tuple, column)))
        decoded = {
            place: iter(
                _decoder(options[place])(list(compress(column, map(place.__eq__, places))), depth, made)
            )
            for place in set(places)
        }
        return list(map(next, map(decoded.__getitem__, places)))

    return read


def _sequence(decoder: Decoder) -> Decoder:
    def read(column: Column, depth: int, made: Made) -> Column:
        _expect(list, column, "a list")
        items, decoded = list(chain.from_iterable(column)), []
        for start in range(0, len(items), BLOCK):
            try:
                decoded += decoder(items[start : start + BLOCK], depth, made)
            except Mismatch:
                for place in range(start, start + BLOCK) if len(column) == 1 else ():
                    _decode_alone(decoder, items, place, depth)
                raise
        return list(map(tuple, map(islice, repeat(iter(decoded)), map(len, column))))

    return read


def _decode_alone(decoder: Decoder, items: Column, place: int, depth: int) -> None:
    """To learn which item it is that does not fit."""
    try:
        decoder(items[place : place + 1], depth, {})
    except Mismatch as mismatch:
        mismatch.where = f"[{place}]{mismatch.where}"
        raise


def _mapping(key_type: type, decoder: Decoder) -> Decoder:
    def read(column: Column, depth: int, made: Made) -> Column:
        _expect(dict, column, "an object")
        if key_type is int and not all(key.isdecimal() and len(key) < 10 for data in column for key in data):
            raise Mismatch("should have line numbers as its keys")
        return [
            dict(zip(map(key_type, data), decoder(list(data.values()), depth, made), strict=True))
            for data in column
        ]

    return read


def _record(cls: Any) -> Decoder:
    defaults = _defaults(cls)
    decoders: dict[str, Decoder] = {}

    def read(column: Column, depth: int, made: Made) -> Column:
        if not decoders:  # filled late, because a GroupValue holds further values
            hints = typing.get_type_hints(cls, localns={"Thumbnail": Thumbnail, "Training": Training})
            for name, default in defaults.items():
                decoder, is_plain = _decoder(hints[name]), default is None or default is _REQUIRED
                decoders[name] = decoder if is_plain else _or_default(decoder, default)
        _expect(dict, column, "an object")
        if depth > MAX_NESTING:
            raise Mismatch("is nested too deeply")
        keys = set[str]().union(*column)  # unknown ones are a later release's additions
        fields: list[Iterable[Any]] = []
        for name, default in defaults.items():
            if name not in keys and default is not _REQUIRED:
                fields.append(repeat(default, len(column)))
                continue
            given = list(map(dict.get, column, repeat(name)))
            if default is _REQUIRED and None in given:
                raise Mismatch(f"lacks {name!r}")
            try:
                fields.append(decoders[name](given, depth + 1, made))
            except Mismatch as mismatch:
                mismatch.where = f".{name}{mismatch.where}"
                raise
        rows = zip(*fields, strict=True)
        records = list(map(make, repeat(cls), rows) if issubclass(cls, tuple) else starmap(cls, rows))
        made.setdefault(cls, []).extend(records)
        return records

    return read


def strict(value: object) -> object:
    """A number that is not finite is spelled as a string."""
    if not isinstance(value, float) or math.isfinite(value):
        return value
    return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
