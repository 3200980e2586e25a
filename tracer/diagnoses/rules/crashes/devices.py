"""Tensors on different devices met: which one stayed behind, and why."""

from collections.abc import Iterator

from tracer.analysis.labels.formatting import shape_label
from tracer.analysis.state.registries import changes_to
from tracer.diagnoses.evidence import Evidence
from tracer.diagnoses.failures import Crash, crashes
from tracer.diagnoses.finding import Mistake
from tracer.diagnoses.registry import rule
from tracer.trace.tables import ATTRIBUTES
from tracer.trace.values import TensorValue, Value, tensors_in

_COPYING = {"to", "copy", "cuda", "cpu", "type_as", "load_state_dict"}  # these may mix devices


@rule("device-mismatch", lesson=5)
def device_mismatch(evidence: Evidence) -> Iterator[Mistake]:
    for crash in crashes(evidence):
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
        *_, whole = evidence.lineage.flow.before_rearranging(behind)
        maker = None if whole.tensor in evidence.modules.owners else evidence.lineage.maker(whole)
        mistake = evidence.mistake(crash.severity, crash.event, message, why, fix, crash.place)
        yield mistake.caused_at(evidence.places.of(maker) if maker and maker.module is not None else None)


def _left_behind(tensor: TensorValue, crash: Crash, evidence: Evidence) -> tuple[str, str, str]:
    """What the tensor is called, why it did not move, and the fix."""
    trace = evidence.trace
    *_, root_tensor = evidence.lineage.flow.before_rearranging(tensor)
    source = root_tensor.tensor
    for owner in evidence.modules.owners.get(source, ())[:1]:
        name, root = evidence.labels.tensor_name(source) or "A parameter", trace.modules[owner].root
        if trace.modules[root].holder is not None or evidence.events.nearest(
            evidence.modules.built.get(root, crash.event), "init"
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
            f"Make every layer in __init__, then call {evidence.text.variable(root)}.to(device).",
        )
    for change in reversed(changes_to(trace, ATTRIBUTES)):
        if any(t.tensor == source for t in tensors_in(change.value)):
            where = evidence.text.at(trace.event(change.step)) if change.step else ""
            return (
                f"self.{change.name} of {evidence.labels.class_of(change.module)}",
                "to() moves what is in _parameters and _buffers. This tensor is a plain attribute, so it "
                "stayed behind; a buffer would have moved.",
                f"Instead of assigning it{where}, write self.register_buffer({change.name!r}, ...).",
            )
    written = trace.failure.operands if trace.failure and crash.severity == "error" else ()
    spelled = next((a.name for a in written if tensor in tensors_in(a.value) and a.name), None)
    label = spelled or f"A tensor of {shape_label(tensor.shape)}"
    top = evidence.events.outermost(crash.event)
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
