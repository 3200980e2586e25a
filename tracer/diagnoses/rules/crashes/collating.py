"""A DataLoader that cannot make one batch of its samples."""

import re

from tracer.analysis.events import failing_calls
from tracer.analysis.ops import op_name
from tracer.diagnoses.evidence import Evidence
from tracer.diagnoses.finding import Mistake

# A worker or a thinned round leaves no op in the trace, so the sizes are read from either backend's words.
_SHAPES = r"(?:stack expects each tensor to be equal size, but got|cannot stack) (\[.*?\]).*? and (\[.*?\])"
_LENGTHS = r"each element in list of batch should be of equal size|samples of lengths .* cannot form a batch"


def uneven_samples(evidence: Evidence) -> Mistake | None:
    trace, failure = evidence.trace, evidence.trace.failure
    if failure is None or not trace.events:
        return None
    if shapes := re.search(_SHAPES, failure.message):
        samples = " and ".join(shape.replace(" ", "") for shape in shapes.groups())
    elif re.search(_LENGTHS, failure.message):
        samples = "different lengths"
    else:
        return None
    # A stack of the program's own, or of a layer, has the same words.
    calls = failing_calls(trace)
    is_loaders = all(op_name(call) == "stack" and call.indirect for call in calls)
    if not is_loaders or failure.operation or "in __getitem__" in failure.message:
        return None
    own = [
        e
        for e in evidence.events.methods("__getitem__")
        if e.namespace == "data" and evidence.places.is_users(e.file)
    ]
    return evidence.mistake(
        "error",
        calls[-1] if calls else trace.events[-1],
        f"The DataLoader cannot stack samples of {samples} into one batch.",
        "A batch is one tensor, so all its samples must have the same shape.",
        "Resize, crop or pad each sample in the Dataset, or give the DataLoader a collate_fn that pads them.",
        (failure.file, failure.line),
    ).caused_at((own[0].file, own[0].return_line) if len({e.function for e in own}) == 1 else None)
