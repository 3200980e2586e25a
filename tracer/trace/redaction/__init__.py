"""A trace without its secrets. Everything that is saved is made from one: docs/sharing.md has the rules."""

import ast
import dataclasses
import re
from collections.abc import Callable
from typing import TypeVar

from tracer.gc_tuning import collector_paused
from tracer.trace import Trace
from tracer.trace.events import Event, Load
from tracer.trace.redaction.masking import Masker
from tracer.trace.redaction.messages import redact_message
from tracer.trace.redaction.sources import Sources
from tracer.trace.tables import Change, Failure, SourceFile, Unsaved
from tracer.trace.values import Argument, GroupValue, PlainValue, Value

Item = TypeVar("Item")

# Settings that native code takes, and that no Python source need spell.
_SETTING = re.compile(
    r"'(?:(?:cpu|cuda|mps|meta|xpu)(?::\d+)?|none|mean|batchmean|sum|same|valid|zeros|constant|reflect|replicate"
    r"|circular|nearest|(?:bi|tri)?linear|bicubic|area|floor|trunc|tanh|sigmoid|(?:leaky_)?relu|gelu(?:_new)?|silu"
    r"|swish|fan_in|fan_out|sdpa|eager|[a-z.]{1,6}(?: ?, ?[a-z.]{1,6})* ?-> ?[a-z.]{0,6})'"
)
_FOLDERS_OF_TARGET = re.compile(r"""^(["']?)(?:[A-Za-z]:|~|\.\.)?[/\\](?:[^:]*[/\\])?""")


def redact(trace: Trace) -> Trace:
    if not trace.redacted:
        with collector_paused():
            trace = _Redaction(trace).trace()
    target = trace.target and _without_folders(trace.target)
    return trace if target == trace.target else dataclasses.replace(trace, target=target)


class _Redaction:
    def __init__(self, trace: Trace) -> None:
        self._trace, self._sources = trace, Sources(trace)
        self._mask = Masker(trace, self._sources)
        self._names = {change.name for change in trace.changes} | {cls.name for cls in trace.classes}
        self._names.update(event.name for event in trace.events if event.name)
        self._names.update(entry.key for event in trace.events if event.load for entry in event.load.entries)
        self._plain: dict[PlainValue, PlainValue] = {}
        self._hidden: set[str] = set()
        # With `--values none`, the numbers in `torch.tensor([41, 42])` are a tensor's contents too.
        made = (each.step for each in trace.crossings if each.way == "from_python")
        self._data_steps = set(made) if trace.values == "none" else set()

    def trace(self) -> Trace:
        trace, code, name = self._trace, self._mask.code, self._mask.name
        events, changes = tuple(map(self._event, trace.events)), tuple(map(self._change, trace.changes))
        birth = trace.non_finite
        return dataclasses.replace(
            trace,
            events=events,
            changes=changes,
            failure=trace.failure and self._failure(trace.failure),  # last: it needs all the hidden strings
            target=trace.target and code(_without_folders(trace.target)),
            flags=tuple(flag for flag in trace.flags if not flag.startswith("-- ")),
            gaps=tuple(map(code, trace.gaps)),
            modules=tuple(
                each._replace(path=name(each.path), held_as=each.held_as and self._held_as(each.held_as))
                for each in trace.modules
            ),
            files={key: self._file(key, file) for key, file in trace.files.items()},
            expressions=tuple(
                each._replace(text=code(each.text), operands=tuple(map(code, each.operands)))
                for each in trace.expressions
            ),
            non_finite=birth and birth._replace(text=birth.text and code(birth.text)),
            redacted=True,
            unsaved=Unsaved(),
        )

    def _event(self, event: Event) -> Event:
        name, path = event.name and self._mask.name(event.name), event.path and self._mask.name(event.path)
        args, result = _each(self._argument, event.args), event.result and self._value(event.result)
        if event.step in self._data_steps:
            args = tuple(each._replace(value=_without_numbers(each.value)) for each in args[:1]) + args[1:]
        if (
            args is event.args
            and result is event.result
            and (name, path, None) == (event.name, event.path, event.load)
        ):
            return event
        load = event.load and self._load(event.load)
        return event._replace(name=name, path=path, args=args, result=result, load=load)

    def _argument(self, argument: Argument) -> Argument:
        value, name = self._value(argument.value), argument.name and self._mask.name(argument.name)
        return argument if value is argument.value and name == argument.name else Argument(value, name)

    def _change(self, change: Change) -> Change:
        value, name = change.value and self._value(change.value), self._mask.name(change.name)
        return (
            change
            if value is change.value and name == change.name
            else change._replace(value=value, name=name)
        )

    def _load(self, load: Load) -> Load:
        name = self._mask.name
        entries = tuple(entry._replace(key=name(entry.key)) for entry in load.entries)
        return Load(entries, tuple(map(name, load.missing)), tuple(map(name, load.unexpected)))

    def _held_as(self, place: str) -> str:
        return re.sub(r"(?<=\[').*?(?='\])", lambda key: self._mask.name(key[0]), place)

    def _value(self, value: Value) -> Value:
        if type(value) is PlainValue:
            redacted = self._plain.get(value) or self._plain.setdefault(value, self._redact_plain(value))
            return value if redacted == value else redacted
        if type(value) is GroupValue:
            items, keys = (
                _each(self._value, value.items),
                value.keys and tuple(map(self._mask.name, value.keys)),
            )
            return (
                value
                if items is value.items and keys == value.keys
                else value._replace(items=items, keys=keys)
            )
        return value

    def _redact_plain(self, value: PlainValue) -> PlainValue:
        text = value.text or ""
        if value.type != "str" or not text:
            is_credential = value.type == "int" and len(text) > 3 and text in self._mask.credentials
            return PlainValue(value.type) if is_credential else value
        string = _evaluated(text)
        is_name = self._names.issuperset(string.strip(".").split(".")) or string in self._names
        if string not in self._mask.credentials and (
            text in self._sources.literals or _SETTING.fullmatch(text)
        ):
            is_cut_credential = value.length and any(
                c.startswith(string[:-3]) for c in self._mask.credentials
            )
            if not is_cut_credential:
                return value._replace(text=self._mask.code(text))
        elif string not in self._mask.credentials and (is_name or not string):
            return value._replace(text=repr(self._mask.name(string)))
        self._hidden.add(string)
        return PlainValue("str", None, value.length or len(string))

    def _file(self, key: str, file: SourceFile) -> SourceFile:
        path = key if re.match(r"[/\\]|[A-Za-z]:", file.path) else file.path  # an old file has whole paths
        if file.origin in ("backend", "python"):
            return file._replace(path=path)
        return file._replace(path=path, lines={n: self._mask.code(line) for n, line in file.lines.items()})

    def _failure(self, failure: Failure) -> Failure:
        operands = tuple(
            Argument(self._value(each.value), each.name and self._mask.code(each.name))
            for each in failure.operands
        )
        names = {name for name in self._names if self._mask.name(name) == name}
        message = redact_message(self._trace, failure, self._sources, self._mask, self._hidden, names)
        return failure._replace(message=message, operands=operands)


def _without_folders(target: str) -> str:
    """`"/home/ann/my work/train.py"` becomes `train.py`. A path below the current folder stays."""
    return re.sub(r"""^(["'])([\w.-]+)\1""", r"\2", _FOLDERS_OF_TARGET.sub(r"\1", target))


def _each(change: Callable[[Item], Item], items: tuple[Item, ...]) -> tuple[Item, ...]:
    """Gives the very same tuple if nothing in it changes, as is usual."""
    changed = tuple(map(change, items))
    return items if changed == items else changed


def _evaluated(text: str) -> str:
    try:
        return str(ast.literal_eval(text)) if "\\" in text else text[1:-1]
    except (SyntaxError, ValueError):  # a file that was edited
        return text


def _without_numbers(value: Value) -> Value:
    if isinstance(value, GroupValue):
        return value._replace(items=tuple(map(_without_numbers, value.items)))
    return PlainValue(value.type) if isinstance(value, PlainValue) else value
