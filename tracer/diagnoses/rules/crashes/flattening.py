"""The fix for `view(-1, n)` with a wrong n. The next layer was made for that n, so both must change."""

import ast

from tracer.analysis.events import between, first_size, given
from tracer.diagnoses.edits import Edit
from tracer.diagnoses.evidence import Evidence
from tracer.diagnoses.evidence.source import operands
from tracer.trace.events import Event
from tracer.trace.values import TensorValue


def flattening_fix(view: Event, evidence: Evidence) -> tuple[str, list[Edit | None]] | None:
    """None unless this op cuts a batch into rows of another length, for a Linear layer."""
    before, after, source = next(iter(given(view)), None), view.result, evidence.source
    if view.kind != "function" or before is None or not isinstance(after, TensorValue):
        return None
    calls = between(
        evidence.events.of_kind("call"), view.step, evidence.events.outermost(view).end or view.step
    )
    layer = next((call.module for call in calls if evidence.modules.is_a(call.module, "Linear")), None)
    if (
        layer is None
        or len(after.shape or ()) != 2
        or not (rows := first_size(before))
        or before.numel != after.numel
    ):
        return None
    width, node = before.numel // rows, source.node(view)
    made = source.call_named(evidence.places.of_module(layer) or (None, None), "Linear")
    fix = (
        f"Each sample has {width:,} numbers. Use flatten(1), and make {evidence.text.module(layer)}"
        f"{evidence.text.module_at(layer)} with in_features={width}."
    )
    is_method = (
        isinstance(node, ast.Call)
        and isinstance(node.func, ast.Attribute)
        and operands(node)[0] is node.func.value
    )
    flattened = source.text(node.func)[: -len(node.func.attr)] + "flatten(1)" if is_method else ""  # type: ignore[union-attr]
    return fix, [
        source.replace(node if flattened else None, flattened),
        source.replace(made.args[0] if made and made.args else None, str(width)),
    ]
