"""Which forward pass of a trace to show: a model's call, and the calls of its round that it is wired to."""

from collections.abc import Collection, Iterator

from tracer.analysis.dataflow.wiring import Node, Wirer
from tracer.analysis.events import failing_calls, is_module_call
from tracer.analysis.origins import is_a
from tracer.trace import Trace
from tracer.trace.events import Event


def forward_pass(wirer: Wirer, modules: Collection[int] | None = None, at: int | None = None) -> list[Event]:
    """The calls, and the ops between them. `modules` narrows it to a part of a model.

    The pass is the one at step `at`; else the one that failed; else the first of the largest.
    """
    trace = wirer.trace
    units = wirer.units(None) if modules is None else _units_down_to(wirer, modules)
    calls = [event for event in units if _is_model_call(trace, event)]
    if not calls:
        return []
    failing = {event.step for event in failing_calls(trace)}
    if at is not None:
        main = next((call for call in reversed(calls) if call.step <= at), calls[0])
    else:
        main = max(calls, key=lambda call: (call.step in failing, _size(wirer, [call])))
    round, steps = trace.round_of(main.step), {call.step for call in calls}
    near = [e for e in units if trace.round_of(e.step) == round and (e.step in steps or e.kind == "function")]
    nodes = [node for node in wirer.wire(near, lambda call: False).nodes if node.event]
    groups = list(_connected(nodes))
    if at is not None or main.step in failing:
        return next(group for group in groups if main in group)
    return max(groups, key=lambda group: _size(wirer, group))


def others_of_round(wirer: Wirer, shown: list[Event]) -> list[Event]:
    """The calls of models in the same round that are no part of a pass."""
    trace, steps = wirer.trace, {event.step for event in shown}
    round = trace.round_of(shown[0].step)
    calls = (e for e in wirer.units(None) if _is_model_call(trace, e) and e.step not in steps)
    return [call for call in calls if round is not None and trace.round_of(call.step) == round]


def _is_model_call(trace: Trace, event: Event) -> bool:
    return is_module_call(event) and event.module is not None and not is_a(trace, event.module, "_Loss")


def _units_down_to(wirer: Wirer, modules: Collection[int]) -> list[Event]:
    found, pending = [], wirer.units(None)[::-1]
    while pending:
        event = pending.pop()
        if is_module_call(event) and event.module not in modules:
            pending += wirer.units(event)[::-1]
        else:
            found.append(event)
    return found


def _size(wirer: Wirer, events: list[Event]) -> int:
    """How many modules take part. Unlike a count of steps, that is the same in every round."""
    calls = list(filter(is_module_call, events))
    for outer in calls:
        calls += filter(is_module_call, wirer.units(outer))
    return len({each.module for each in calls})


def _connected(nodes: list[Node]) -> Iterator[list[Event]]:
    """Groups of calls, each with the ops that lead from one to another."""
    calls = {node for node in nodes if node.event and is_module_call(node.event)}
    after, before = set(calls), set(calls)
    for node in nodes:
        after.update([node] * any(wire.maker in after for wire in node.takes))
    for node in reversed(nodes):
        before.update(wire.maker for wire in node.takes if node in before)
    neighbours: dict[Node, list[Node]] = {node: [] for node in after & before}
    for node in neighbours:
        for maker in (wire.maker for wire in node.takes if wire.maker in neighbours):
            neighbours[node].append(maker)
            neighbours[maker].append(node)
    left = {node: place for place, node in enumerate(nodes) if node in neighbours}
    while left:
        first = next(iter(left))
        group = [(left.pop(first), first)]
        for _, node in group:
            group += [(left.pop(other), other) for other in neighbours[node] if other in left]
        yield [node.event for _, node in sorted(group) if node.event]
