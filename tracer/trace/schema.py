"""Records to JSON data and back, checked against their type annotations, which are the only schema."""

import dataclasses
import math
import types
import typing
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, Literal, TypeVar

Record = TypeVar("Record")
Decoder = Callable[[Any, int], Any]

MAX_NESTING = 24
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
        return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
    return value


def decode(cls: type[Record], data: object) -> Record:
    record: Record = _decoder(typing.cast(Any, cls))(data, 0)
    return record


@cache
def _decoder(annotation: Any) -> Decoder:
    origin, options = typing.get_origin(annotation), typing.get_args(annotation)
    if annotation in (int, str, bool):
        return _scalar(annotation)
    if annotation is float:
        return _number
    if origin is Literal:
        return _choice(options)
    if origin in (types.UnionType, typing.Union):
        return _union([option for option in options if option is not types.NoneType])
    if origin is tuple:
        return _sequence(_or_null(options[0]))
    if origin is Mapping:
        return _mapping(options[0], _decoder(options[1]))
    return _record(annotation)


def _or_null(annotation: Any) -> Decoder:
    decoder = _decoder(annotation)
    if types.NoneType not in typing.get_args(annotation):
        return decoder
    return lambda data, depth: None if data is None else decoder(data, depth)


def _scalar(cls: type) -> Decoder:
    wanted = {int: "a whole number", str: "text", bool: "true or false"}[cls]

    def read(data: Any, depth: int) -> Any:
        if type(data) is not cls or (type(data) is int and not 0 <= data < 2**63):
            raise Mismatch(f"should be {wanted}")
        return data

    return read


def _number(data: Any, depth: int) -> Any:
    if type(data) is str and data in _NOT_FINITE:
        return _NOT_FINITE[data]
    if type(data) not in (float, int, bool) or (type(data) is int and abs(data) > 2**64):
        raise Mismatch("should be a number")
    return data


def _choice(options: tuple[str, ...]) -> Decoder:
    def read(data: Any, depth: int) -> Any:
        if data not in options:
            raise Mismatch(f"should be one of {', '.join(options)}")
        return data

    return read


def _union(options: list[Any]) -> Decoder:
    """Records in a union are told apart by their required keys; the first that fits is taken."""
    if len(options) == 1:
        return _decoder(options[0])
    required = [({k for k, v in _defaults(cls).items() if v is _REQUIRED}, _decoder(cls)) for cls in options]

    def read(data: Any, depth: int) -> Any:
        for keys, decoder in required:
            if isinstance(data, dict) and keys <= data.keys():
                return decoder(data, depth)
        raise Mismatch("is not a recorded value")

    return read


def _sequence(decoder: Decoder) -> Decoder:
    def read(data: Any, depth: int) -> Any:
        if not isinstance(data, list):
            raise Mismatch("should be a list")
        items: list[object] = []
        try:
            for item in data:
                items.append(decoder(item, depth))
        except Mismatch as mismatch:
            mismatch.where = f"[{len(items)}]{mismatch.where}"
            raise
        return tuple(items)

    return read


def _mapping(key_type: type, decoder: Decoder) -> Decoder:
    def read(data: Any, depth: int) -> Any:
        if not isinstance(data, dict):
            raise Mismatch("should be an object")
        if key_type is int and not all(key.isdecimal() and len(key) < 10 for key in data):
            raise Mismatch("should have line numbers as its keys")
        return {key_type(key): decoder(item, depth) for key, item in data.items()}

    return read


def _record(cls: Any) -> Decoder:
    required = [name for name, default in _defaults(cls).items() if default is _REQUIRED]
    decoders: dict[str, Decoder] = {}

    def read(data: Any, depth: int) -> Any:
        if not decoders:  # filled late, because a GroupValue holds further values
            decoders.update({name: _decoder(hint) for name, hint in typing.get_type_hints(cls).items()})
        if not isinstance(data, dict):
            raise Mismatch("should be an object")
        if depth > MAX_NESTING:
            raise Mismatch("is nested too deeply")
        fields = {}
        for name, item in data.items():
            if item is not None and name in decoders:  # unknown keys are a later release's additions
                try:
                    fields[name] = decoders[name](item, depth + 1)
                except Mismatch as mismatch:
                    mismatch.where = f".{name}{mismatch.where}"
                    raise
        for name in required:
            if name not in fields:
                raise Mismatch(f"lacks {name!r}")
        return cls(**fields)

    return read
