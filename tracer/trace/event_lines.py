"""An event as a line of the trace file.

A speed trick for reading: the lines of a loop differ in a few numbers and values, and a value is mentioned by
several calls. So each line is cut into pieces, and a piece is decoded only once.
Parsing the lines with `json` alone takes twice as long, and misses the target in docs/performance.md.
"""

import json
import re
import typing
from itertools import repeat

from tracer.trace import schema
from tracer.trace.events import Event, RuleFacts
from tracer.trace.values import make

# What the optional groups do not find stays in the rest, which is decoded like any other event.
_LINE = re.compile(
    r"""^\{"step":(\d+),"parent":(\w+)
    (,"kind":"\w+","function":"[^"]*+") (?:,"end":(\d+))?
    ((?:,"\w++":(?:\d++|"[^"]*+"))*+)
    (?:(?:,"args":(\[.*\]))? (?:,"result":(\{.*\}))? (?=,"(?:error|file|caller_file)":))?
    (.*)\},$""",
    re.VERBOSE | re.MULTILINE,
)
_TYPES = typing.get_type_hints(Event)


def encode(event: Event) -> dict[str, object]:
    # `parent` is written even when null: every reader of an event needs it.
    data = schema.encode_record(event)
    facts = data.pop("for_rules", {})
    return {"step": event.step, "parent": event.parent, **data, **facts}


def nest_rule_facts(events: object) -> None:
    for event in events if isinstance(events, list) else ():
        if isinstance(event, dict) and not event.keys().isdisjoint(RuleFacts._fields):
            event["for_rules"] = dict(event)


def decode(lines: str, made: schema.Made) -> list[Event]:
    """Raises ValueError if they are not laid out as we write them."""
    pieces = _LINE.findall(lines + ",")
    if len(pieces) != lines.count("\n") + 1:
        raise ValueError("not one event on each line")
    steps, parents, calls, ends, subjects, args, results, rests = zip(*pieces, strict=True)
    remains = ['{"step":0' + "".join(each) + "}" for each in zip(calls, subjects, rests, strict=True)]
    distinct = list(dict.fromkeys(remains))
    nest_rule_facts(data := _parse(distinct))
    patterns = dict(zip(distinct, schema.decode_each(Event, data, made), strict=True))
    columns = dict(zip(Event._fields, zip(*map(patterns.get, remains), strict=True), strict=True))
    cut_out = {"step": steps, "parent": parents, "end": ends, "args": args, "result": results}
    for name, texts in cut_out.items():
        distinct = list(filter(None, dict.fromkeys(texts)))
        values = dict(zip(distinct, schema.decode_each(_TYPES[name], _parse(distinct), made), strict=True))
        columns[name] = tuple(map(values.get, texts, columns[name]))
    return list(map(make, repeat(Event), zip(*columns.values(), strict=True)))


def _parse(texts: list[str]) -> schema.Column:
    return list(json.loads(f"[{','.join(texts)}]"))
