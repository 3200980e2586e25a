"""One layer in several places, where each was meant to have its own."""

import ast
from collections.abc import Iterator

from tracer.analysis.dataflow.flow import version
from tracer.analysis.events import given
from tracer.analysis.labels.formatting import listed
from tracer.analysis.state.registries import changes_to
from tracer.diagnoses.evidence import Evidence
from tracer.diagnoses.evidence.source import called, operands
from tracer.diagnoses.finding import Mistake
from tracer.diagnoses.registry import rule
from tracer.trace.events import Event

_WHY = "A list that is multiplied, or filled from one variable, holds the same object several times."


@rule("repeated-layer", lesson=10)
def repeated_layer(evidence: Evidence) -> Iterator[Mistake]:
    source = evidence.source
    slots: dict[tuple[int, int], set[str]] = {}
    for change in changes_to(evidence.trace, "_modules"):
        child = getattr(change.value, "module", None)
        if child is not None and change.module in evidence.modules.built:
            slots.setdefault((change.module, child), set()).add(change.name)
    for (container, layer), names in slots.items():
        if len(names) < 2 or not evidence.modules.tensors_below(layer, "_parameters"):
            continue
        calls = [e for e in evidence.events.of_kind("call") if e.module == layer and not e.error]
        calls = [e for e in calls if evidence.events.outermost(e) is evidence.events.outermost(calls[0])]
        inputs = [tuple(map(version, given(call))) for call in calls]
        is_same = len(set(inputs)) < len(inputs)
        made, filled = (evidence.places.of_module(each) or (None, None) for each in (layer, container))
        if not evidence.modules.is_a(container, "ModuleList", "Sequential", "ModuleDict"):
            if is_same:
                yield from _chained_assignment(names, layer, evidence)
            continue
        product = next(
            (n for n in source.nodes(made) if isinstance(n, ast.BinOp) and _multiplies_a_layer(n)), None
        )
        scope = [s for n in source.statements(made) for s in (*source.around(n, ast.ClassDef), n)[:1]]
        text = " ".join(
            source.line((made[0], n)) for s in scope for n in range(s.lineno - 1, (s.end_lineno or 0) + 1)
        )
        if len(calls) < 2 or (
            not is_same and any(word in text.lower() for word in ("shar", "tied", "tying", "reuse"))
        ):
            continue
        fixed = product and _as_comprehension(product, evidence)
        yield evidence.mistake(
            "warning" if is_same or product else "note",
            evidence.modules.built[container],
            f"The {len(names):,} entries of {evidence.text.module(container)} are one "
            f"{evidence.labels.class_of(layer)}, with one set of weights."
            + " Given the same input, they all give the same output."
            * is_same,
            _WHY,
            "Build each layer anew: [make_layer() for _ in range(n)], or copy.deepcopy(layer).",
            made if product else filled,
        ).mended_by(source.replace(product, fixed) if fixed else None)
    yield from _repeated_model(evidence)
    yield from _shared_norm(evidence)


def _chained_assignment(names: set[str], layer: int, evidence: Evidence) -> Iterator[Mistake]:
    """`self.mu = self.logvar = nn.Linear(...)`, and both are then called on one input."""
    source = evidence.source
    used = sorted(names.intersection(map(called, source.all(ast.Call))))
    for each in source.statements(evidence.places.of_module(layer) or (None, None)):
        if isinstance(each, ast.Assign) and len(each.targets) > 1 and len(used) > 1:
            yield evidence.run.mistake(
                "warning",
                each,
                f"{listed(used)} are one {evidence.labels.class_of(layer)}, with one set of weights, and are "
                "given the same input.",
                "An assignment with several targets gives one object several names.",
                "Build one layer for each name.",
            )


def _repeated_model(evidence: Evidence) -> Iterator[Mistake]:
    """`[Net()] * 3` in a plain list, as for an ensemble."""
    for model in {feed.model for feed in evidence.run.training_feeds}:
        for node in evidence.source.nodes(evidence.places.of_module(model) or (None, None)):
            if (
                isinstance(node, ast.BinOp)
                and isinstance(evidence.source.parent(node), ast.Assign)
                and _multiplies_a_layer(node)
            ):
                message = "All the entries of this list are one model, with one set of weights."
                mistake = evidence.run.mistake("warning", node, message, _WHY, "Build each model anew.")
                yield mistake.mended_by(evidence.source.replace(node, _as_comprehension(node, evidence)))


def _multiplies_a_layer(node: ast.BinOp) -> bool:
    lists = [side for side in operands(node) if isinstance(side, ast.List)]
    return isinstance(node.op, ast.Mult) and any(
        isinstance(item, ast.Call) for each in lists for item in each.elts
    )


def _as_comprehension(product: ast.AST, evidence: Evidence) -> str:
    items, count = sorted(operands(product), key=lambda side: not isinstance(side, ast.List))
    assert isinstance(items, ast.List)
    text, loop = evidence.source.text, f"for _ in range({evidence.source.text(count)})"
    return f"[{text(items.elts[0])} {loop}]" if len(items.elts) == 1 else f"[m {loop} for m in {text(items)}]"


def _shared_norm(evidence: Evidence) -> Iterator[Mistake]:
    """One BatchNorm behind two layers keeps one mean for both, which fits neither in evaluation."""
    calls: dict[int | None, list[Event]] = {}
    for call in evidence.events.of_kind("call"):
        if evidence.modules.is_a(call.module, "_BatchNorm"):
            calls.setdefault(call.module, []).append(call)
    for first, *own in calls.values():
        again = [e for e in own if first.parent and e.parent == first.parent]
        if not (again and first.training and any(e.training is False for e in own)):
            continue
        makers = [evidence.lineage.maker(tensor) for e in (first, again[0]) for tensor in given(e)[:1]]
        if len(
            {tuple(evidence.lineage.parameters([m])) for m in makers if m}
        ) == 2 and evidence.modules.tensors_below(first.module or 0, "_buffers"):
            yield evidence.mistake(
                "warning",
                again[0],
                f"{evidence.text.module(first.module or 0)} normalises the outputs of two layers, here and "
                f"before{evidence.text.at(first)}.",
                "A BatchNorm keeps one running mean and variance. They mix both inputs, and so fit neither "
                "once the model is in eval mode.",
                "Give each place a BatchNorm of its own.",
            )
