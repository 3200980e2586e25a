"""An exception that the shapes explain, and the line on which the wrong size came about."""

from collections.abc import Iterator

from tracer.analysis.dataflow.lineage import Link
from tracer.analysis.events import argument, first_size, given, whole_number
from tracer.analysis.labels.formatting import named_shape, shape_label
from tracer.analysis.ops import op_facts, op_name
from tracer.analysis.origins import Place, is_called_by_program
from tracer.diagnoses.evidence import Evidence
from tracer.diagnoses.failures import Crash, crashes, link_of
from tracer.diagnoses.finding import Mistake, Severity
from tracer.diagnoses.registry import rule
from tracer.diagnoses.rules.crashes.collating import uneven_samples
from tracer.diagnoses.rules.crashes.flattening import flattening_fix
from tracer.diagnoses.rules.crashes.shape_mismatches import ShapeMismatch, layer_mismatch, op_mismatch
from tracer.diagnoses.rules.training.batch_axis import wrong_way_round
from tracer.trace.events import Event
from tracer.trace.values import Shape, TensorValue, tensors_in

MAX_TRAIL = 7


@rule("shape-mismatch", lesson=1)
def shape_mismatch(evidence: Evidence) -> Iterator[Mistake]:
    reported: set[tuple[Place, Severity]] = set()
    if uneven := uneven_samples(evidence):
        yield uneven
        return
    for crash in crashes(evidence):
        if (crash.place, crash.severity) in reported:
            continue
        data = [tensor for tensor in crash.tensors if not evidence.lineage.flow.is_state(tensor)]
        data = given(crash.layer)[:1] + data if crash.layer else data
        way = list(evidence.lineage.path(data[0])) if data else []
        trail = _trail(way, crash, evidence)
        mismatch = crash.layer and layer_mismatch(crash.layer, [shape for _, shape in trail], evidence)
        if mismatch is None and (crash.layer is None or crash.operation not in ("linear", "matmul")):
            mismatch = op_mismatch(crash.operation, [operand.value for operand in crash.operands])
        if mismatch is None:
            continue
        reported.add((crash.place, crash.severity))
        mismatch, cause = _with_its_cause(mismatch, crash, data, evidence)
        stops = [f"{name} {shape_label(shape)}" for name, shape in trail]
        if len(stops) > MAX_TRAIL:
            stops[1 : 2 - MAX_TRAIL] = ["…"]
        shapes = f" The shapes on the way: {' → '.join(stops)}." if len(stops) > 1 else ""
        shapes = _named_axes(data, crash, evidence) + shapes
        yield (
            evidence.mistake(
                crash.severity,
                crash.event,
                mismatch.message + shapes,
                mismatch.why,
                mismatch.fix,
                crash.place,
            )
            .caused_at(cause)
            .mended_by(*mismatch.edits)
        )


def _named_axes(data: list[TensorValue], crash: Crash, evidence: Evidence) -> str:
    """A sentence with the operands' shapes, if the program has names for some of their axes."""
    told: dict[str, int] = {}
    call = crash.op or crash.event
    scope = call.parent if call.kind in ("function", "kernel") else call.step
    operands = list({tensor.tensor: tensor for tensor in data}.values())[:2]
    shapes = [
        named_shape(each.shape, evidence.axes.names(each, scope or 0, call.end, implied=False), told)
        for each in operands
    ]
    return f" In the program's names: {' and '.join(shapes)}." if told else ""


def _with_its_cause(
    mismatch: ShapeMismatch, crash: Crash, data: list[TensorValue], evidence: Evidence
) -> tuple[ShapeMismatch, Place | None]:
    """An op that lost the batch's size; else the layer that has the wrong size, if that is the advice."""
    links = [link for tensor in data[:1] if (link := link_of(tensor, crash.op or crash.event, evidence))]
    way = [link for start in links for link in evidence.lineage.path(start.tensor)]
    call = crash.layer and evidence.events.nearest(crash.layer, "call")
    layers = [e for e in evidence.events.of_kind("call") if call and e.module == call.module and not e.error]
    if worked := layers or evidence.lineage.earlier_calls(crash.op or crash.event):
        return _worked_before(mismatch, crash, worked[-1], way, evidence)
    is_loss = crash.operation.endswith(("loss", "entropy", "logits")) and len(data) > 1
    if is_loss and (widening := _extra_axis(data[1], crash, evidence)):
        return mismatch, evidence.places.of(widening)
    size = first_size(data[-1] if is_loss else _entry(way, data))
    if data and size is not None and first_size(data[0]) != size:
        for op, result in way:
            before = evidence.lineage.flow.operands(op)[:1]
            if before and first_size(before[0]) == size and first_size(result) != size:
                if is_loss or op_facts(op).regroups:
                    return _lost_the_batch(mismatch, op, size, evidence)
                break
    return mismatch, evidence.places.of_module(
        crash.layer.module
    ) if mismatch.blames_layer and crash.layer else None


def _extra_axis(target: TensorValue, crash: Crash, evidence: Evidence) -> Event | None:
    """The user's op that gave a target an axis of size 1, if it has one too many."""
    is_paired = crash.operation.startswith("binary")
    link = link_of(target, crash.op, evidence)
    if link is None or len(target.shape or ()) <= len(crash.tensors[0].shape or ()) - (not is_paired):
        return None
    for op, result in evidence.lineage.path(link.tensor):
        may_add_axis = op_facts(op).regroups or op_name(op) in ("unsqueeze", "getitem")
        is_own = may_add_axis and is_called_by_program(evidence.trace, op)
        if is_own and (result.shape or ()).count(1) > (given(op)[0].shape or ()).count(1):
            return op
    return None


def _lost_the_batch(
    mismatch: ShapeMismatch, op: Event, size: int, evidence: Evidence
) -> tuple[ShapeMismatch, Place]:
    if op.kind == "call" and evidence.modules.is_a(op.module, "RNNBase"):
        told = wrong_way_round(op, evidence)
        return ShapeMismatch(
            f"{mismatch.message} {told.message}", told.why, told.fix
        ), evidence.places.of_settings(op)
    message = f"{mismatch.message} The batch of {size:,} was lost in {evidence.text.op(op)}."
    if found := flattening_fix(op, evidence):
        mismatch = mismatch._replace(fix=found[0], edits=tuple(found[1]))
    return mismatch._replace(message=message), evidence.places.of_settings(op)


def _worked_before(
    mismatch: ShapeMismatch, crash: Crash, worked: Event, way: list[Link], evidence: Evidence
) -> tuple[ShapeMismatch, Place | None]:
    """For a call that succeeded earlier: find the op that assumes a fixed size, such as `view(64, -1)`."""
    ops = [*filter(None, [crash.op]), *[link.op for link in way]]
    fixed = next((op for op in ops if evidence.places.is_users(op.caller_file) and _assumes_a_size(op)), None)
    shapes_before = [tensor.shape for tensor in evidence.lineage.flow.operands(worked)]
    unchanged = [tensor for tensor in crash.tensors if tensor.shape in shapes_before and not tensor.parameter]
    links = filter(None, (link_of(tensor, crash.op, evidence) for tensor in unchanged))
    origins = [evidence.lineage.origin_of_numbers(link).op for link in links]
    # A Dataset makes one sample, which has no batch size.
    batched = [op for op in origins if not any(e.namespace == "data" for e in evidence.events.enclosing(op))]
    fixed = fixed or next((op for op in batched if op_facts(op).shape == "factory"), None)
    before = ", ".join(map(shape_label, shapes_before))
    message = f"{mismatch.message} It worked on {before} at step {worked.step}."
    if fixed is None:
        fix = "Find what is different about this input, before you change a layer."
        return ShapeMismatch(message, mismatch.why, fix), None
    if op_name(fixed) == "squeeze":
        fault, fix = "drops every size of 1", "Name the dimension: squeeze(-1)."
    else:
        fault = "has a size written into it"
        fix = "Take the batch size from the data, as x.size(0), and leave the layers as they are."
    why = "The last batch of an epoch is usually smaller, and an evaluation may use another size."
    return ShapeMismatch(f"{message} {evidence.text.op(fixed)} {fault}.", why, fix), evidence.places.of(fixed)


def _assumes_a_size(op: Event) -> bool:
    """A squeeze without a dimension, or a view that fails or does not keep the number of rows."""
    if op_name(op) == "squeeze":
        return whole_number(argument(op, "dim")) is None
    rows = [first_size(tensor) for tensor in (*given(op)[:1], *tensors_in(op.result))]
    return op_name(op) in ("view", "reshape") and (op.error is not None or len(set(rows)) > 1)


def _entry(way: list[Link], data: list[TensorValue]) -> TensorValue | None:
    """What the model was given."""
    return next((link.tensor for link in way if link.op.module is None), next(iter(data), None))


def _trail(way: list[Link], crash: Crash, evidence: Evidence) -> list[tuple[str, Shape]]:
    """The model's input, and each layer or op on the way that changed the shape."""
    last = next((link.op for link in way if link.op.module is not None), crash.event)
    top = evidence.events.outermost(last)
    inside = [link for link in way if link.op.step >= top.step]
    entry = evidence.lineage.flow.operands(inside[-1].op)[:1] if inside else crash.tensors[:1]
    trail = [("input", tensor.shape) for tensor in entry if tensor.shape is not None]
    for op, tensor in reversed(inside):
        if tensor.shape is not None and (not trail or tensor.shape != trail[-1][1]):
            trail.append((_stop_name(op, evidence), tensor.shape))
    return trail


def _stop_name(op: Event, evidence: Evidence) -> str:
    if op.module is None or (op.kind != "call" and is_called_by_program(evidence.trace, op)):
        return op_name(op).replace("getitem", "indexing")
    name = evidence.labels.module(evidence.modules.original(op.module), op.module)
    return evidence.labels.class_of(op.module) if name[:1].isdecimal() else name
