"""The trace file: versioned JSON whose keys are the field names of this folder's records."""

import json
import os
from pathlib import Path

from tracer.errors import TracerError
from tracer.gc_tuning import collector_paused
from tracer.output import write_whole
from tracer.trace import Trace, schema
from tracer.trace.events import Event, RuleFacts
from tracer.trace.values import ModuleValue, TensorValue, Value, leaves

FORMAT = "minitorch-trace"
VERSION = 1
MAX_BYTES = 2**30


def save(trace: Trace, path: str | os.PathLike[str]) -> None:
    with collector_paused():
        write_whole(path, dumps(trace))


def dumps(trace: Trace) -> str:
    """The JSON text, with one event on each line so that grep and diff work on it."""
    encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode
    document = {"format": FORMAT, "version": VERSION, "backend": trace.backend, "complete": trace.complete}
    document |= schema.encode_record(trace)
    del document["events"]
    lines = [f"{encode(key)}:{encode(value)}" for key, value in document.items()]
    lines.append('"events":[\n' + ",\n".join(map(encode, map(_event_data, trace.events))) + "\n]")
    return "{" + ",\n".join(lines) + "}\n"


def _event_data(event: Event) -> dict[str, object]:
    # `parent` is written even when null: every reader of an event needs it.
    data = schema.encode_record(event)
    facts = data.pop("for_rules", {})
    return {"step": event.step, "parent": event.parent, **data, **facts}


def _nest_rule_facts(events: object) -> None:
    for event in events if isinstance(events, list) else ():
        if isinstance(event, dict) and not event.keys().isdisjoint(RuleFacts._fields):
            event["for_rules"] = dict(event)


def load(path: str | os.PathLike[str]) -> Trace:
    """Read a saved trace. Raises TracerError, naming the cause, for anything else."""
    try:
        with collector_paused():
            return _load(path)
    except MemoryError:
        pass  # out of this block, what was read so far is freed
    raise TracerError(
        f"{os.fspath(path)} is too big for this machine's memory. Record it with a lower --max-events."
    )


def _load(path: str | os.PathLike[str]) -> Trace:
    name = os.fspath(path)
    document = _read_json(Path(path))
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise TracerError(
            f"{name} is JSON, but not a trace. Make one with: python -m tracer TARGET -o FILE.json"
        )
    version = document.get("version")
    if type(version) is int and version > VERSION:
        raise TracerError(
            f"{name} is a version {version} trace, and this release reads up to version {VERSION}. "
            "Upgrade minitorch-tracer."
        )
    try:
        if type(version) is not int or version < 1:
            raise schema.Mismatch("is not a version number", "version")
        _nest_rule_facts(document.get("events"))
        trace = schema.decode(Trace, document)
        _check_references(trace)
    except schema.Mismatch as mismatch:
        raise TracerError(f"{name} is damaged: {mismatch}. Record it again.") from None
    return trace


def _read_json(file: Path) -> object:
    try:
        if file.stat().st_size > MAX_BYTES:
            raise TracerError(f"{file} is larger than 1 GiB. Record it again with a lower --max-events.")
        data = file.read_bytes()
    except OSError as error:
        raise TracerError(f"cannot read {file}: {error.strerror}. Check the path.") from error
    try:
        return json.loads(data)  # from bytes, so that a BOM and UTF-16 are recognised
    except RecursionError:
        raise TracerError(f"{file} is nested too deeply to be a trace.") from None
    except ValueError as error:
        raise TracerError(f"{file} is cut short or is not JSON ({error}). Record it again.") from None


def _check_references(trace: Trace) -> None:
    """Every number that points somewhere must arrive, so that no view needs to check."""

    def check(where: str, limit: int, *indices: int | None, first: int = 0) -> None:
        if any(index is not None and not first <= index < limit for index in indices):
            raise schema.Mismatch("points to something that is not in the file", where)

    def check_values(where: str, *values: Value | None) -> None:
        for leaf in (leaf for value in values for leaf in leaves(value)):
            if isinstance(leaf, ModuleValue):
                check(where, modules, leaf.module)
            elif isinstance(leaf, TensorValue):
                check(where, steps, leaf.source, first=1)
                check(where, len(trace.summaries), leaf.summary)

    steps, modules, classes = len(trace.events) + 1, len(trace.modules), len(trace.classes)
    for index, event in enumerate(trace.events):
        where = f"events[{index}]"
        if event.step != index + 1:
            raise schema.Mismatch(f"has step {event.step} instead of {index + 1}", where)
        check(where, event.step, event.parent, event.started_by, first=1)
        check(where, steps, event.end, first=event.step)
        check(where, modules, event.module)
        check_values(where, event.result, *[argument.value for argument in event.args])
        check(where, len(trace.optimizers), event.optimizer)
        check(where, len(trace.graphs), event.graph)
        check(where, 0 if event.graph is None else len(trace.graphs[event.graph].nodes), event.node)
    for operand in trace.failure.operands if trace.failure else ():
        check_values("failure", operand.value)
    for index, change in enumerate(trace.changes):
        check(f"changes[{index}]", modules, change.module)
        check_values(f"changes[{index}]", change.value)
        check(f"changes[{index}]", steps, change.step, first=1)
    for index, module in enumerate(trace.modules):
        check(f"modules[{index}]", classes, module.cls, module.first_cls)
        check(f"modules[{index}]", modules, module.root, module.holder, module.replica_of)
    for index, cls in enumerate(trace.classes):
        check(f"classes[{index}]", classes, *cls.bases, *cls.mro)
    for index, graph in enumerate(trace.graphs):
        for node in graph.nodes:
            check(f"graphs[{index}]", len(graph.nodes), *node.inputs)
            check(f"graphs[{index}]", modules, node.module)
    for write in trace.writes:
        check("writes", steps, write.step, first=1)
        check_values("writes", write.before, write.after)
    for gradient in trace.gradients:
        check("gradients", steps, gradient.step, first=1)
        check("gradients", len(trace.summaries), gradient.summary)
    check("crossings", steps, *[crossing.step for crossing in trace.crossings], first=1)
    check("expressions", steps, *[step for each in trace.expressions for step in each.steps], first=1)
    check("unheard", steps, *[stretch.inside for stretch in trace.unheard], first=1)
    check("rounds", len(trace.losses) + 1, *[each.number for each in trace.rounds], first=1)
    check("rounds", steps, *[count for each in trace.rounds for count in (each.after, each.until)])
    for stretch in trace.thinned:
        check("thinned", steps, stretch.after)
        check("thinned", len(trace.losses) + 1, stretch.first_round, stretch.last_round, first=1)
        check("thinned", steps, *[repeat.like for repeat in stretch.repeats], first=1)
        check("thinned", modules, *stretch.modules)
    if trace.non_finite:
        check("non_finite", steps, trace.non_finite.after)
        check("non_finite", modules, trace.non_finite.module)
