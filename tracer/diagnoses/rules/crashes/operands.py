"""From a failing op back to where its operand went wrong: its dtype, or the range of its numbers."""

from collections.abc import Iterator

from tracer.analysis.dataflow.lineage import Link
from tracer.analysis.events import failing_calls, given
from tracer.analysis.labels.formatting import listed, number, shape_label, shorten, tensor_label
from tracer.analysis.ops import op_name
from tracer.analysis.origins import Place, is_backend_code
from tracer.diagnoses.evidence import Evidence
from tracer.diagnoses.failures import Crash, fatal_crash, link_of, says
from tracer.diagnoses.finding import Mistake
from tracer.diagnoses.registry import rule
from tracer.trace.events import Event
from tracer.trace.values import Summary, TensorValue

# Which of an op's tensors holds indices, and what is counted by them.
_INDEXED = {
    "cross_entropy": (1, "class"), "nll_loss": (1, "class"), "embedding": (0, "row"), "one_hot": (0, "class"),
    "getitem": (1, "place"), "gather": (1, "place"), "scatter": (1, "place"), "index_select": (1, "place"),
}  # fmt: skip
_IGNORED_LABEL = -100
_DTYPE_WORDS = (
    r"(?i)dtype|scalar type|\b(double|float|long|half|byte)(tensor|\d*)\b|int64|floating|as indices"
)
_UNREDUCED = r"scalar outputs|from a single number"
_GENERAL_ADVICE = "Compare its arguments with what it expects. `tracer why` on this step shows their sources."
# What to do about some exceptions, by their words on either backend.
_ADVICE = {
    r"numpy\(\)": (
        "Take the tensor out of the graph first: x.detach().numpy(). To compute a loss, stay in torch."
    ),
    r"leaf|in.place": "Change a parameter inside `with torch.no_grad():`, or make a new tensor instead.",
    _UNREDUCED: "Reduce the loss to one number, as with loss.mean().",
    r"empty parameter list|no parameters": (
        "Register the layers, and give the optimizer a fresh model.parameters()."
    ),
    r"more than (1|one) value": "Use drop_last=True, or call eval() for a single sample.",
    r"not compatible with|contiguous": "Use reshape(), which copies where view() cannot.",
}


@rule("dtype-mismatch", lesson=12)
def dtype_mismatch(evidence: Evidence) -> Iterator[Mistake]:
    crash = fatal_crash(evidence, _DTYPE_WORDS)
    if crash is None or (found := _wrong_dtype(crash, evidence)) is None:
        return
    tensor, wanted = found
    link = link_of(tensor, crash.op, evidence)
    origin = link and evidence.lineage.origin(link, lambda op, operand: operand.dtype == tensor.dtype)
    what = evidence.labels.tensor_name(tensor.tensor) or f"a tensor of {shape_label(tensor.shape)}"
    why = "An op does not convert between these types by itself. "
    if wanted == "int64":
        why += "Class numbers and indices are int64."
    elif tensor.dtype == "float64":
        why += "numpy and Python make float64, and a layer's parameters are float32."
    else:
        why += "A layer or a loss of real numbers takes float32, like the parameters."
    yield evidence.mistake(
        "error",
        crash.event,
        f"{_subject(crash, evidence)} takes {wanted}, and got {what} as {tensor.dtype}."
        + (f" It has had that type since {_made_by(origin, evidence)}." if origin else ""),
        why,
        f"Make it {wanted} where it is made, or convert it with "
        f".{'long' if wanted == 'int64' else 'float'}().",
        crash.place,
    ).caused_at(origin and _line_of(origin, evidence))


def _wrong_dtype(crash: Crash, evidence: Evidence) -> tuple[TensorValue, str] | None:
    tensors = crash.tensors + (given(crash.layer) if crash.layer else [])
    if crash.operation in _INDEXED and (index := _index(crash)) is not None:
        is_soft = crash.operation == "cross_entropy" and index.shape == tensors[0].shape
        if index.dtype != "int64" and (not is_soft or "float" not in index.dtype):
            return index, "int64"
        tensors = [tensor for tensor in tensors if tensor is not index or is_soft]
    odd = [tensor for tensor in tensors if tensor.dtype not in ("float32", "bool")]
    if len({tensor.dtype for tensor in tensors}) == 1 and "float" in tensors[0].dtype:
        return None
    odd = odd or [tensor for tensor in tensors[:2] if tensor.dtype == "bool"]
    return (min(odd, key=lambda tensor: tensor.parameter), "float32") if odd else None


@rule("out-of-range", lesson=12)
def out_of_range(evidence: Evidence) -> Iterator[Mistake]:
    crash = fatal_crash(
        evidence, r"out of (range|bounds)|numbered|[Cc]lass values|class(es)?\b|^IndexError(?!.*broadcast)"
    )
    if crash is None or crash.operation not in _INDEXED or (index := _index(crash)) is None:
        return
    table = next((tensor for tensor in crash.tensors if tensor is not index), None)
    if index.dtype != "int64" or (table is not None and not table.shape):
        return
    link = link_of(index, crash.op, evidence)
    origin = link and evidence.lineage.origin_of_numbers(link)
    seen = [evidence.trace.summary(each) for each in ([index, origin.tensor] if origin else [index])]
    numbers = next((each for each in reversed(seen) if each and each.min is not None), Summary())
    unit, size = _INDEXED[crash.operation][1], None
    if table is not None and table.shape and unit != "place":
        size = table.shape[min(unit == "class", len(table.shape) - 1)]
    if seen[0] and size is not None and numbers.min is not None and not _is_outside(numbers, size):
        return
    plural = {"class": "classes", "row": "rows"}.get(unit)
    limit = f"has {size:,} {plural}, numbered 0 to {size - 1:,}" if size else "got an index out of range"
    span = (
        "go beyond that"
        if numbers.min is None
        else f"run from {number(numbers.min)} to {number(numbers.max)}"
    )
    message = f"{_subject(crash, evidence)} {limit}, but the indices {span}."
    if origin:
        message += f" They were made by {_made_by(origin, evidence)}."
    if (layer := _layer_that_sets_size(crash, table, evidence) if size else None) is not None:
        message += f" {evidence.text.module(layer)}{evidence.text.module_at(layer)} sets that size."

    cause = origin and _line_of(origin, evidence)
    if layer is not None and ((unit == "row" and (numbers.min or 0) >= 0) or _are_classes(numbers)):
        needed = "more" if numbers.max is None else f"{numbers.max + 1:,.0f}"
        fix = (
            f"Give that layer {needed} {'rows' if unit == 'row' else 'outputs'}, if those numbers are right."
        )
        cause = evidence.places.of_module(layer)
    elif numbers.min == 1 and numbers.max == size:
        fix = "They start at 1. Subtract 1 from them."
    else:
        fix = "Map them to 0, 1, 2, ... where they are made. A mask of 0 and 255 needs a division by 255."
    why = "A label or a token is used as a position, and positions are counted from 0."
    yield evidence.mistake("error", crash.event, message, why, fix, crash.place).caused_at(cause)


def _is_outside(numbers: Summary, size: int) -> bool:
    return (numbers.max or 0) >= size or _IGNORED_LABEL != (numbers.min or 0) < 0


def _are_classes(numbers: Summary) -> bool:
    """They count up from 0, unlike a mask's 0 and 255, or labels from 1."""
    if numbers.min != 0 or not numbers.max or numbers.mean is None or numbers.zeros is None:
        return False
    is_two_valued = abs(numbers.mean / numbers.max + numbers.zeros - 1) < 1e-6
    return not is_two_valued and numbers.max != 255


def _layer_that_sets_size(crash: Crash, table: TensorValue | None, evidence: Evidence) -> int | None:
    """The embedding, or the last layer with parameters before the scores."""
    tensors = [table] if table and table.parameter else []
    if table and not tensors and (link := link_of(table, crash.op, evidence)):
        tensors = evidence.lineage.parameters(each.op for each in evidence.lineage.path(link.tensor))
    return next(
        (evidence.modules.owners[t.tensor][0] for t in tensors if t.tensor in evidence.modules.owners), None
    )


def _index(crash: Crash) -> TensorValue | None:
    tensors = [tensor for tensor in crash.tensors if not tensor.parameter or crash.operation != "embedding"]
    return next(iter(tensors[_INDEXED[crash.operation][0] :]), None)


@rule("failed-call", lesson=12, is_last_resort=True)
def failed_call(evidence: Evidence) -> Iterator[Mistake]:
    trace, failure = evidence.trace, evidence.trace.failure
    crash = fatal_crash(evidence, "")
    calls = [call for call in failing_calls(trace) if call.kind != "getattr"]
    inside = [
        c for c in calls if is_backend_code(trace, c) and (c.kind not in ("call", "method") or c.namespace)
    ]
    if failure is None or not (crash or (inside and is_backend_code(trace, calls[-1]))):
        return
    event = crash.event if crash else next((c for c in inside if c.kind != "forward"), inside[-1])
    tensors = [t for t in (crash.tensors if crash else given(event)) if not evidence.lineage.flow.is_state(t)]
    links = [(tensor, link_of(tensor, crash.op if crash else event, evidence)) for tensor in tensors[:3]]
    subject = _subject(crash, evidence) if crash else evidence.labels.function(event)
    words = shorten(failure.message.strip().partition("\n")[0], 300).rstrip(".")
    message = f"{subject} raised {failure.type}: {words}."
    if links:
        message += f" It was given {listed(_operand(tensor, link, evidence) for tensor, link in links)}."
    why = "An op checks its operands only when it runs, so the cause is often where one of them was made."
    fix = next((fix for pattern, fix in _ADVICE.items() if says(evidence, pattern)), _GENERAL_ADVICE)
    loss = links[0][1] if links and says(evidence, _UNREDUCED) else None
    mistake = evidence.mistake("error", event, message, why, fix, (failure.file, failure.line))
    yield mistake.caused_at(loss and evidence.places.of_settings(loss.op))


def _operand(tensor: TensorValue, link: Link | None, evidence: Evidence) -> str:
    label = "a single number" if tensor.shape == () else tensor_label(tensor)
    return f"{label} from {_made_by(link, evidence)}" if link else label


def _subject(crash: Crash, evidence: Evidence) -> str:
    if crash.layer is not None and crash.layer.module is not None:
        return evidence.text.module(crash.layer.module)
    return evidence.labels.function(crash.op) if crash.op else crash.operation


def _sample_behind(link: Link, evidence: Evidence) -> Event | None:
    """Where a DataLoader itself made the tensor, the user's `__getitem__` that gave it the numbers."""
    op = link.op
    if not op.indirect or op.parent is not None or op_name(op) not in ("tensor", "as_tensor", "to_copy"):
        return None
    samples = (
        e
        for e in reversed(evidence.events.methods("__getitem__"))
        if e.namespace == "data" and e.step < op.step
    )
    return next((sample for sample in samples if evidence.places.is_users(sample.file)), None)


def _line_of(link: Link, evidence: Evidence) -> Place:
    sample = _sample_behind(link, evidence)
    return (sample.file, sample.return_line) if sample else evidence.places.of(link.op)


def _made_by(link: Link, evidence: Evidence) -> str:
    sample, (file, line) = _sample_behind(link, evidence), _line_of(link, evidence)
    return (sample.function if sample else evidence.text.op(link.op)) + (f" ({file}:{line})" if file else "")
