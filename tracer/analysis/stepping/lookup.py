"""What a name in the source stands for at a stop, as far as that was recorded."""

import re
from typing import NamedTuple

from tracer.analysis.dataflow.flow import operand_name
from tracer.analysis.events import enclosing, given
from tracer.analysis.labels.names import Labels
from tracer.analysis.stepping.cursor import Cursor
from tracer.analysis.stepping.stops import Stop
from tracer.errors import TracerError, near_misses
from tracer.trace.events import Event
from tracer.trace.tables import ATTRIBUTES, REGISTRIES
from tracer.trace.values import GroupValue, ModuleValue, TensorValue, Value


class Found(NamedTuple):
    value: Value
    remark: str = ""  # where or when it was seen


def look_up(cursor: Cursor, labels: Labels, stop: Stop, event: Event, name: str) -> Found:
    """`x`, `result`, `self.running_mean` or `self.conv1.weight`, from `event` outwards."""
    trace = cursor.trace
    head, *attributes = name.split(".")
    calls = [event, *enclosing(trace, event)]
    if name == "result" and event.step == stop.step and stop.returning and event.result is not None:
        return Found(event.result)
    known = ["self"]
    for call in calls:
        values: dict[str | None, Value] = {argument.name: argument.value for argument in call.args}
        if call.module is not None and call.kind not in ("function", "kernel"):
            values["self"] = ModuleValue(call.module)
        elif call.kind == "function" and head == "self" and attributes:
            continue
        if head in values and attributes:
            return _attribute(cursor, stop, values[head], attributes)
        if head in values:
            return Found(
                values[head], f"as {labels.function(call)} got it, at step {call.step}" * (head != "self")
            )
        if not attributes and (tensor := _spelled(call, name, labels)):
            return Found(tensor, f"as it was passed at step {call.step}")
        known += filter(None, values)
    for number, info in enumerate(trace.modules):
        if info.variable == head:
            return _attribute(cursor, stop, ModuleValue(number), attributes)
    advice = ", ".join(near_misses(head, known) or list(dict.fromkeys(known))[:6])
    raise TracerError(
        f"{head!r} was not recorded here. A trace has arguments, operands, results and the attributes of "
        f"modules, but no other variables. Try {advice}."
    )


def _spelled(call: Event, name: str, labels: Labels) -> TensorValue | None:
    """The operand that the calling line gives by this name: `out + x`, or `self.conv2(x)`."""
    if (
        call.kind == "call"
        and call.path
        and call.args
        and isinstance(first := call.args[0].value, TensorValue)
    ):
        layer = re.escape(call.path.rpartition(".")[2])
        return first if re.findall(rf"\.{layer}\(([^,)]*)", labels.caller_text(call)) == [name] else None
    return next((tensor for tensor in given(call) if operand_name(tensor, call, labels) == name), None)


def _attribute(cursor: Cursor, stop: Stop, value: Value, names: list[str]) -> Found:
    remark = ""
    for name in names:
        if not isinstance(value, ModuleValue):
            raise TracerError(f"Only a module's attributes are recorded, and {name!r} is not one.")
        registries = (*REGISTRIES, ATTRIBUTES)
        entries = {
            k: c for r in registries for k, c in cursor.history.entries(value.module, r, stop.moment).items()
        }
        if name in registries:
            own = {k: c.value for k, c in entries.items() if c.registry == name and c.value is not None}
            value = GroupValue(
                "dict", len(own), tuple([_latest(cursor, stop, v) for v in own.values()]), tuple(own)
            )
        elif name in entries and (held := entries[name].value) is not None:
            value, remark = held, f"in {entries[name].registry}"
        else:
            advice = "".join(f" Did you mean {close}?" for close in near_misses(name, entries))
            raise TracerError(f"At this stop the module has no {name!r}.{advice}")
    return Found(_latest(cursor, stop, value), remark)


def _latest(cursor: Cursor, stop: Stop, tensor: Value) -> Value:
    """A registry holds no numbers. They are those last seen before the stop, with nothing left out since."""
    if not isinstance(tensor, TensorValue):
        return tensor
    trace = cursor.trace
    now = (trace.event(stop.step).end or stop.step) if stop.returning else stop.step - 1
    since = max([span.after for span in trace.thinned if span.after <= now], default=0)
    seen = [(w.after.source or w.step, 1, w.after) for w in trace.writes if w.after.tensor == tensor.tensor]
    seen += [
        (e.step - 1, 0, t)
        for e in trace.events[since : now + 1]
        for t in given(e)
        if t.tensor == tensor.tensor
    ]
    earlier = [each for each in seen if since <= each[0] <= now and (each[1] or each[2].summary is not None)]
    return (
        tensor._replace(summary=max(earlier, key=lambda each: (each[0], -each[1]))[2].summary)
        if earlier
        else tensor
    )
