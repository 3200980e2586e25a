"""Rules that explain an exception from the tensors that met in it."""

from collections.abc import Iterator
from typing import NamedTuple

from tracer.analysis.origins import Place, is_backend_code
from tracer.analysis.phases import short_name
from tracer.analysis.words import shape_label
from tracer.diagnoses.evidence import Evidence, between
from tracer.diagnoses.finding import Mistake, Severity
from tracer.diagnoses.registry import rule
from tracer.diagnoses.shape_errors import Shape, layer_misfit, op_misfit
from tracer.trace.events import Event
from tracer.trace.tables import ATTRIBUTES
from tracer.trace.values import UNKNOWN, Argument, TensorValue, Value, tensors_in

_ERRORS = ("RuntimeError", "ValueError", "AssertionError")
_COPYING = {"to", "copy", "cuda", "cpu", "type_as", "load_state_dict"}  # these may mix devices
MAX_TRAIL = 7


class _Crash(NamedTuple):
    event: Event
    severity: Severity
    place: Place
    layer: Event | None  # the `forward` of the library's layer that failed
    operation: str
    operands: tuple[Argument, ...]


def _crashes(evidence: Evidence) -> Iterator[_Crash]:
    trace, failure = evidence.trace, evidence.trace.failure
    explained = False
    for innermost in evidence.failures:
        if innermost.error not in _ERRORS:
            continue
        inside_library = []
        for call in (innermost, *evidence.enclosing(innermost)):
            if not call.error or call.kind in ("call", "init") or not is_backend_code(trace, call):
                break
            inside_library.append(call)
        layer = next((event for event in inside_library if event.kind == "forward"), None)
        op = next((call for call in reversed(inside_library) if call.kind == "function"), None)
        if (event := layer or op) is None:
            continue
        operands = op.args if op else ()
        is_fatal = evidence.is_fatal(event)
        is_native = layer is None and event.file is None
        if failure and is_fatal and is_native and not _shows_its_operands(event):
            operands = failure.operands  # as the failing line names them
        explained |= is_fatal
        name = _plain_name(short_name(op)) if op else ""
        yield _Crash(event, "error" if is_fatal else "warning", evidence.place(event), layer, name, operands)
    # An operator that PyTorch refuses at once is no event, and a trace that was cut short lacks its last.
    if failure and failure.type in _ERRORS and failure.operation and trace.events and not explained:
        event = next((e for e in evidence.failures if evidence.is_fatal(e)), trace.events[-1])
        operands = _with_last_result(failure.operands, (failure.file, failure.line), event, evidence)
        yield _Crash(event, "error", (failure.file, failure.line), None, failure.operation, operands)


def _shows_its_operands(native: Event) -> bool:
    """One that fails before its main operator has run shows only its tensors, if any."""
    return len(native.args) > 1 and all(argument.name for argument in native.args)


def _plain_name(function: str) -> str:
    """`add` for `__iadd__` and `add_`."""
    name = function.strip("_")
    return name[1:] if function.startswith("__") and name[0] in "ir" else name


def _with_last_result(
    operands: tuple[Argument, ...], place: Place, around: Event, evidence: Evidence
) -> tuple[Argument, ...]:
    """In `x + self.block(x)`, the operand that has no name is what the line's last call returned."""
    calls = evidence.trace.children(around.step if around.error else None)
    last = next((event for event in reversed(calls) if event.kind != "getattr"), None)
    unknown = [operand for operand in operands if operand.value == UNKNOWN]
    if last is None or last.result is None or len(unknown) != 1 or not evidence.trace.complete:
        return operands
    if any(stretch.after >= last.step for stretch in evidence.trace.thinned):
        return operands
    if (last.caller_file, last.caller_line) != place or not (unknown[0].name or "").endswith(")"):
        return operands
    return tuple(Argument(last.result, a.name) if a is unknown[0] else a for a in operands)


@rule("shape-mismatch", lesson=1)
def shape_mismatch(evidence: Evidence) -> Iterator[Mistake]:
    reported: set[tuple[Place, Severity]] = set()
    for crash in _crashes(evidence):
        if (crash.place, crash.severity) in reported:
            continue
        trail = _trail(crash, evidence)
        misfit = crash.layer and layer_misfit(crash.layer, [shape for _, shape in trail], evidence)
        if misfit is None and (crash.layer is None or crash.operation not in ("linear", "matmul")):
            misfit = op_misfit(crash.operation, [operand.value for operand in crash.operands])
        if misfit is None:
            continue
        reported.add((crash.place, crash.severity))
        stops = [f"{name} {shape_label(shape)}" for name, shape in trail]
        if len(stops) > MAX_TRAIL:
            stops[1 : 2 - MAX_TRAIL] = ["…"]
        way = f" The shapes on the way: {' → '.join(stops)}." if len(stops) > 1 else ""
        yield evidence.mistake(
            crash.severity,
            crash.event,
            misfit.message + way,
            misfit.why,
            misfit.fix,
            crash.place,
        )


def _trail(crash: _Crash, evidence: Evidence) -> list[tuple[str, Shape]]:
    """The pass's input, and each layer or op that changed the shape. For a loss, the pass before it."""
    trace, top = evidence.trace, evidence.outermost(crash.event)
    if top.kind not in ("call", "forward") or evidence.is_a(top.module, "_Loss"):
        before = between(evidence.of_kind("call"), 0, top.step - 1)
        operands = {tensor.tensor for operand in crash.operands for tensor in tensors_in(operand.value)}
        feeding = (e for e in reversed(before) if any(t.tensor in operands for t in tensors_in(e.result)))
        if (last := next(feeding, None)) is None:
            return []
        top = evidence.outermost(last)
    given = [tensor.shape for argument in top.args for tensor in tensors_in(argument.value)]
    trail = [("input", shape) for shape in given[:1] if shape is not None]
    pending = [top]
    while pending:
        event = pending.pop()
        is_layer = (
            event.kind == "call"
            and event.module is not None
            and not evidence.is_a(event.module, "Sequential")
            and trace.classes[trace.modules[event.module].cls].origin == "backend"
        )
        is_op = event.kind == "function" and bool(event.args or event.namespace == "F")
        if not (is_layer or is_op):
            pending += reversed(trace.children(event.step))
            continue
        shape = next((tensor.shape for tensor in tensors_in(event.result)), None)
        if shape is not None and (not trail or shape != trail[-1][1]) and _transforms(event):
            trail.append((_stop_name(event, evidence), shape))
    return trail


def _transforms(event: Event) -> bool:
    """False for `torch.zeros(3)` and `self.weight.t()`. A native function shows no arguments at all."""
    return not event.args or any(not t.parameter for a in event.args for t in tensors_in(a.value))


def _stop_name(event: Event, evidence: Evidence) -> str:
    if event.kind != "call" or event.module is None:
        return _plain_name(short_name(event)).replace("getitem", "indexing")
    name = evidence.labels.module(evidence.original(event.module), event.module)
    return evidence.labels.class_of(event.module) if name[:1].isdecimal() else name


@rule("device-mismatch", lesson=5)
def device_mismatch(evidence: Evidence) -> Iterator[Mistake]:
    for crash in _crashes(evidence):
        values: list[Value] = [operand.value for operand in crash.operands]
        if crash.layer and crash.layer.module is not None:
            moment = evidence.history.before(crash.layer.step)
            values += [argument.value for argument in crash.layer.args]
            values += evidence.history.tensors(crash.layer.module, "_parameters", moment).values()
        # A single number on the CPU may meet any tensor.
        tensors = [t for value in values for t in tensors_in(value) if t.shape != () or t.device != "cpu"]
        if len({tensor.device for tensor in tensors}) < 2 or crash.operation in _COPYING:
            continue
        behind = next((tensor for tensor in tensors if tensor.device == "cpu"), tensors[-1])
        device = next(tensor.device for tensor in tensors if tensor.device != behind.device)
        if crash.operation == "getitem" and behind is not tensors[0]:
            continue  # an index may stay on the CPU
        name, why, fix = _left_behind(behind, crash, evidence)
        message = f"{name} is on {behind.device}, and met a tensor on {device}."
        yield evidence.mistake(crash.severity, crash.event, message, why, fix, crash.place)


def _left_behind(tensor: TensorValue, crash: _Crash, evidence: Evidence) -> tuple[str, str, str]:
    """What the tensor is called, why it did not move, and the fix."""
    trace = evidence.trace
    source = _source(tensor, crash, evidence)
    for owner in evidence.owners.get(source, ())[:1]:
        name, root = evidence.labels.tensor_name(source) or "A parameter", trace.modules[owner].root
        if trace.modules[root].holder is not None or evidence.nearest(
            evidence.built.get(root, crash.event), "init"
        ):
            return (
                name,
                "to() walks _modules, and this layer is in none, so it stayed behind.",
                "Register the layer, for example in an nn.ModuleList, and it moves with the model.",
            )
        return (
            name,
            "to() moves the parameters and buffers that a model has at that moment. This one was made "
            "later, or its model was never moved.",
            f"Make every layer in __init__, then call {evidence.spelling(root)}.to(device).",
        )
    for change in reversed(trace.changes):
        if change.registry == ATTRIBUTES and any(t.tensor == source for t in tensors_in(change.value)):
            where = evidence.at(trace.event(change.step)) if change.step else ""
            return (
                f"self.{change.name} of {evidence.labels.class_of(change.module)}",
                "to() moves what is in _parameters and _buffers. This tensor is a plain attribute, so it "
                "stayed behind; a buffer would have moved.",
                f"Instead of assigning it{where}, write self.register_buffer({change.name!r}, ...).",
            )
    written = trace.failure.operands if trace.failure and crash.severity == "error" else ()
    spelled = next((a.name for a in written if tensor in tensors_in(a.value) and a.name), None)
    label = spelled or f"A tensor of {shape_label(tensor.shape)}"
    top = evidence.outermost(crash.event)
    if (
        top is crash.event
        and top.kind != "forward"
        or any(t.tensor == source for a in top.args for t in tensors_in(a.value))
    ):
        return (
            label if spelled else f"The data {shape_label(tensor.shape)}",
            "model.to(device) moves the model, but not the data. And unlike a module, a tensor is not moved "
            "in place: its to() returns a copy.",
            "Move the inputs and the targets, and keep the result: x = x.to(device).",
        )
    return (
        label,
        "A new tensor is made on the CPU unless it is told otherwise, and to() moves only a model's "
        "parameters and buffers.",
        "Make it where the data is, with device=x.device. If it is a constant, register it as a buffer in "
        "__init__, and it moves with the model.",
    )


def _source(tensor: TensorValue, crash: _Crash, evidence: Evidence) -> int:
    """The tensor that this one is a slice or a view of, as `self.table` is for `self.table[:n]`."""
    serial = tensor.tensor
    for event in reversed(between(evidence.of_kind("function"), 0, crash.event.step)[-200:]):
        given = [t for argument in event.args for t in tensors_in(argument.value)]
        if (
            given
            and any(t.tensor == serial for t in tensors_in(event.result))
            and given[0].device == tensor.device
        ):
            serial = given[0].tensor
    return serial
