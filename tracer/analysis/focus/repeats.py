"""Folding repeats: the rounds of a loop, and runs of identical layers."""

import bisect
import operator
import re
from collections.abc import Hashable, Iterable
from functools import cache, lru_cache, partial
from typing import NamedTuple

from tracer.analysis.dataflow.flow import Flow, Version, results, version
from tracer.analysis.focus.outline import Node, all_nodes, fold_over, walk
from tracer.analysis.origins import is_backend_code
from tracer.analysis.state.registries import RegistryHistory
from tracer.analysis.state.settings import settings
from tracer.trace import Trace
from tracer.trace.events import Event
from tracer.trace.values import ModuleValue, PlainValue, TensorValue, Value, leaves, tensors_in

# A run of this many calls that were each shown before is folded, even if it has no rhythm.
IRREGULAR_RUN = 8
# How often something must repeat to be folded although its sizes change.
RESIZED_BLOCKS = 4
RESIZED_LAYERS = 8
_COMPUTING = {"call", "forward", "backward"}
_COMPARED = (
    "kind", "function", "registry", "hook", "scope", "replaced", "error", "hooks", "training", "grad_enabled",
)  # fmt: skip
_compared_fields = operator.itemgetter(*map(Event._fields.index, _COMPARED))


class _Repeat(NamedTuple):
    start: int  # of the block that repeats
    times: int
    length: int  # of all its repetitions together


def mark_structure(tops: list[Node], trace: Trace, history: RegistryHistory) -> None:
    """ "The same" means the same calls and operators, wired alike, in the same mode and frozen alike."""
    numbers: dict[Hashable, int] = {}
    emptied = {change.step: change.registry for change in trace.changes if change.value is None}
    distinctions = _Distinctions(trace, history)
    for node in reversed(all_nodes(tops)):
        event = node.event
        structure = [
            _compared_fields(event),
            event.name and _unnumbered(event.name),
            emptied.get(event.step),
            distinctions.of(node),
        ]
        sizes: list[Hashable] = [settings(event, trace, history)]
        for argument in event.args:
            if type(value := argument.value) is TensorValue:
                sizes.append(value.shape)
            elif argument.name == "training":
                structure.append(value)
        if isinstance(event.result, TensorValue):
            sizes.append(event.result.shape)
        node.failed = event.error is not None
        for child in node.children:
            structure += child.structure, _who(child.event, event, trace)
            sizes.append(child.shapes)
            node.failed |= child.failed
        node.structure = numbers.setdefault(tuple(structure), len(numbers))
        node.shapes = numbers.setdefault(tuple(sizes), len(numbers))


@lru_cache(maxsize=1024)
def _unnumbered(name: str) -> str:
    return re.sub(r"\d+", "#", name)


class _Distinctions:
    """What tells two calls of one function apart, for each kind of event."""

    def __init__(self, trace: Trace, history: RegistryHistory) -> None:
        self._trace, self._history, self._flow = trace, history, Flow(trace)
        numbers: dict[Hashable, int] = {}
        self._graphs = [
            numbers.setdefault(tuple([(node.name, node.inputs) for node in graph.nodes]), len(numbers))
            for graph in trace.graphs
        ]
        self._trainable = cache(partial(_trainable, history))

    def of(self, node: Node) -> Hashable:
        event = node.event
        kind, module = event.kind, event.module
        if kind == "call" and module is not None:
            return self._trace.modules[module].cls, self._trainable(module, self._history.before(event.step))
        if kind == "init" and module is not None:
            return self._trace.modules[module].cls
        # Where operators and nodes were not traced, only a forward's last line or a pass's graph may differ.
        if kind == "forward":
            # A layer of the backend's with one input has one way to wire the calls that it makes.
            is_fixed = len(event.args) == 1 and is_backend_code(self._trace, event)
            return event.return_line, is_fixed or _wire(node, self._flow)
        if kind == "backward" and event.namespace is not None and event.graph is not None:
            return self._graphs[event.graph]
        if kind == "hook":
            return event.line
        if kind == "setattr" and event.name == "training" and event.args:
            return event.args[-1].value
        return event.load and (event.load.missing, event.load.unexpected)


def _trainable(history: RegistryHistory, module: int, moment: int) -> frozenset[bool]:
    parameters = history.tensors(module, "_parameters", moment)
    return frozenset([parameter.requires_grad for parameter in parameters.values()])


def _wire(forward: Node, flow: Flow) -> Hashable:
    """For each operand of each call inside, and each result: the call or the input that it came from."""
    event, steps = forward.event, [child.event.step for child in forward.children]
    inputs = {version(t): -place for place, each in enumerate(event.args, 1) for t in tensors_in(each.value)}

    def origin(tensor: TensorValue) -> int | None:
        is_inside = tensor.source is not None and tensor.source > event.step
        return bisect.bisect_right(steps, tensor.source or 0) if is_inside else inputs.get(version(tensor))

    wiring, above, since = [], set(inputs), event.step
    parts: set[Version] = set()
    for child in forward.children:
        # By argument: a list that is longer in each block is a matter of size.
        values = [value for value, _ in child.event.args if not isinstance(value, PlainValue)]
        groups = list(filter(None, [[t for t in tensors_in(v) if not flow.is_state(t)] for v in values]))
        wiring.append(tuple([frozenset(map(origin, group)) for group in groups]))
        if len(steps) > 1:  # else it has no sibling to be compared with
            child.follows = tuple([any(flow.comes_from(t, above, since) for t in group) for group in groups])
            made, since = results([child.event]), child.event.end or child.event.step
            parts = made if len(made) > 1 else parts  # those of a split are each next in line
            above = made | parts
    return *wiring, tuple(map(origin, tensors_in(event.result)))


def fold_repeats(tops: list[Node], trace: Trace) -> list[Node]:
    tops = _fold_siblings(tops, trace)
    for node, _ in walk(tops):
        if len(node.children) > 1:
            node.children = _fold_siblings(node.children, trace)
    return tops


def _who(event: Event, outer: Event, trace: Trace) -> Hashable:
    """Which module ran, as the enclosing call sees it: equal for identical blocks, not for two branches."""
    if event.module == outer.module or event.module is None or event.kind not in _COMPUTING:
        return None
    info, context = trace.modules[event.module], None if outer.module is None else trace.modules[outer.module]
    if context is None or context.root != info.root:
        return _variable(event, trace), info.path
    if not context.path or info.path.startswith(context.path + "."):
        return info.path.removeprefix(context.path + ".")
    return info.path.rpartition(".")[2]  # a shared layer is named in its first parent


class _Keys:
    """A number for each sibling, equal for those that count as the same, and where the shown ones stand."""

    def __init__(self, keys: Iterable[Hashable]) -> None:
        numbers: dict[Hashable, int] = {}
        self.keys = [numbers.setdefault(key, len(numbers)) for key in keys]
        self.shown: dict[int, list[int]] = {}

    def show(self, index: int) -> None:
        self.shown.setdefault(self.keys[index], []).append(index)

    def repeat_at(self, index: int) -> _Repeat:
        """Of the blocks that end just before `index`, the one that repeats furthest from there."""
        keys, best = self.keys, _Repeat(index, 0, 0)
        for start in reversed(self.shown.get(keys[index], [])[-6:]):
            period, length = index - start, 0
            while index + length < len(keys) and keys[index + length] == keys[start + length]:
                length += 1
            if length // period * period > best.length:
                best = _Repeat(start, length // period, length // period * period)
        return best

    def familiar_until(self, index: int) -> int:
        while index < len(self.keys) and self.keys[index] in self.shown:
            index += 1
        return index


def _place(node: Node) -> Hashable:
    """The same calls, made from the same line, on operands that arrive in the same way."""
    return node.structure, node.follows, node.event.caller_file, node.event.caller_line


def _variable(event: Event, trace: Trace) -> str | None:
    """Two models that the program tells apart by name are never "the same"."""
    return None if event.module is None else trace.modules[trace.modules[event.module].root].variable


def _sizes(event: Event) -> Hashable:
    # A name or an index says which one is meant, and is no size.
    named = [argument.value for argument in event.args if argument.name not in ("name", "key", "idx")]
    return tuple([_size(leaf) for value in (*named, event.result) for leaf in leaves(value)])


def _size(value: Value) -> Hashable:
    if isinstance(value, TensorValue):
        return value.shape, value.device
    return None if isinstance(value, ModuleValue) else value.text if isinstance(value, PlainValue) else None


def _fold_siblings(siblings: list[Node], trace: Trace) -> list[Node]:
    places = list(map(_place, siblings))
    if len(set(places)) == len(places):
        return siblings
    sized = [
        (place, (_sizes(node.event), node.shapes), _variable(node.event, trace))
        for place, node in zip(places, siblings, strict=True)
    ]
    exact = _Keys(sized)
    loose = _Keys([(place, variable) for place, _, variable in sized])
    # In a loop over the same modules, each call stands for its first round, whatever the batch's size.
    first_rounds: dict[Hashable, Hashable] = {}
    subjects = [(node.event.module, node.event.name) for node in siblings]
    rounds = _Keys(
        [first_rounds.setdefault((key[0], who), key) for key, who in zip(sized, subjects, strict=True)]
    )
    shown: list[Node] = []
    index = 0
    while index < len(siblings):
        repeat = exact.repeat_at(index)
        if (other := rounds.repeat_at(index)).length > repeat.length:
            repeat = other
        if (other := loose.repeat_at(index)).length > repeat.length and _is_worth_it(other, siblings, trace):
            repeat = other
        if repeat.length == 1 and all(len(node.children) < 2 for node in all_nodes([siblings[index]])):
            repeat = _Repeat(index, 0, 0)  # it takes one line, and so would "once more"

        start, end, times = index, index + repeat.length, repeat.times or None
        if (familiar := rounds.familiar_until(end)) - end >= IRREGULAR_RUN:
            end, times = familiar, None
        if end == start:
            for keys in (exact, loose, rounds):
                keys.show(index)
            shown.append(siblings[index])
            index += 1
            continue
        if (earlier := shown[-1].fold) is not None:
            start, times = start - earlier.calls, None
        like = repeat.start if times else min(loose.shown[key][0] for key in set(loose.keys[start:end]))
        fold = fold_over(siblings[start:end], siblings[like].event.step, times)
        resized = times is not None and exact.keys[like:start] * times != exact.keys[start:end]
        seen = {node.event.module for node in (siblings[like:start] if times else shown)}
        others = tuple([module for module in fold.modules if module not in seen])
        shown[-1].fold, index = fold._replace(resized=resized, others=others), end
    return shown


def _is_worth_it(repeat: _Repeat, siblings: list[Node], trace: Trace) -> bool:
    """Folding layers of different sizes hides their shapes. Do so for whole blocks, or for very many."""
    block = siblings[repeat.start : repeat.start + repeat.length // repeat.times]
    is_composite = any(
        inner.event.kind in ("init", "forward") and not is_backend_code(trace, inner.event)
        for inner in all_nodes(block)
    )
    return repeat.times >= (RESIZED_BLOCKS if is_composite else RESIZED_LAYERS)
