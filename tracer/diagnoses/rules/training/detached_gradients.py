"""Where the gradient's path is cut between trainable parameters and the loss."""

import ast
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from tracer.analysis.dataflow.flow import results, version
from tracer.analysis.events import between, given
from tracer.analysis.ops import op_name
from tracer.analysis.origins import Place
from tracer.diagnoses.edits import Edit
from tracer.diagnoses.evidence import Evidence
from tracer.diagnoses.evidence.source import last_name, operands
from tracer.diagnoses.failures import failed_backward
from tracer.diagnoses.finding import Mistake
from tracer.diagnoses.registry import rule
from tracer.trace.events import Event
from tracer.trace.values import TensorValue, tensors_in

_NO_GRAD = r"no_grad|inference_mode|set_grad_enabled"
_MAX_EXITS = 8
_STAY = "Compute the loss from the tensor itself: setting requires_grad afterwards only starts a new graph."
_WHY = (
    "backward() follows the graph, and only ops on tensors that require gradients are in it. What comes "
    "before a cut gets no gradient, and so never learns."
)


class _Cut(NamedTuple):
    place: Place
    words: str
    fix: str
    before: list[Event]  # the ops that it cuts off
    may_be_meant: bool = False
    edits: tuple[Edit | None, ...] = ()


@rule("cut-gradient", lesson=12)
def cut_gradient(evidence: Evidence) -> Iterator[Mistake]:
    failed = failed_backward(evidence, "does not require grad")
    reached = evidence.training.reached(0, len(evidence.trace.events)) | evidence.health.differentiated
    for backward in (
        [failed] if failed else evidence.events.first_of_each_line(evidence.training.backward_passes)
    ):
        unreached = set[int]() if failed else _stepped_after(backward, evidence) - reached
        for cut in _cuts(backward, evidence) if failed or unreached else ():
            lost = [
                each.tensor
                for each in evidence.lineage.parameters(cut.before)
                if each.requires_grad and (failed or each.tensor in unreached)
            ]
            if lost and (
                not failed
                or not evidence.training.optimized
                or not evidence.training.optimized.isdisjoint(lost)
            ):
                is_partial = not reached.isdisjoint(evidence.training.optimized)
                yield (
                    evidence.mistake(
                        "error" if failed else "note" if cut.may_be_meant and is_partial else "warning",
                        backward,
                        f"{cut.words}, so no gradient gets back to {evidence.text.tensors(lost)}.",
                        _WHY,
                        cut.fix,
                    )
                    .caused_at(cut.place)
                    .mended_by(*cut.edits)
                )
                break
        else:
            yield from _all_frozen(backward, evidence) if failed or unreached else ()


def _stepped_after(backward: Event, evidence: Evidence) -> set[int]:
    """By the optimizers that step next. In a GAN, the other one has a pass of its own."""
    end = len(evidence.trace.events)
    steps = between(evidence.training.optimizer_steps, backward.step, end)
    following = between(evidence.training.backward_passes, steps[0].end or end, end) if steps else ()
    steps = between(steps, 0, following[0].step if following else end)
    steps = [*steps, *[e for e in evidence.events.enclosing(backward) if e.optimizer is not None]]
    return {
        t
        for number in {step.optimizer or 0 for step in steps}
        for t in evidence.trace.optimizers[number].parameters
    }


def _cuts(backward: Event, evidence: Evidence) -> Iterator[_Cut]:
    """The places where the graph is cut, from the loss backwards."""
    lineage, crossings = evidence.lineage, evidence.trace.crossings
    ops = lineage.behind(given(backward)[:1])
    since = max(
        [each.step for each in between(evidence.training.backward_passes, 0, backward.step - 1)], default=0
    )
    entries = {crossing.step for crossing in crossings if crossing.way.startswith("from")}
    calls = between(evidence.events.of_kind("call"), since, backward.step)
    made_anew = [op for op in ops if op.step in entries and calls and op.step > calls[0].step]
    entry = max(made_anew, key=lambda op: _any_gradient(tensors_in(op.result)), default=None)
    # The trace cannot follow numbers outside the tensors. Those that left just before are what it has.
    exits = [c.step for c in crossings if entry and c.way.startswith("to") and since < c.step < entry.step]
    for exit in map(lineage.op_of, exits[:-_MAX_EXITS:-1]):
        if any("float" in tensor.dtype for tensor in given(exit)):  # else it is a choice, such as an action
            ops += [exit, *lineage.behind(given(exit))]
    for op in [backward, *ops]:
        for maker, tensor in lineage.links(op):
            made = {each.tensor: each for each in tensors_in(maker.result)}
            if not tensor.requires_grad and tensor.tensor not in made and _any_gradient(made.values()):
                yield _by_data(op, tensor, evidence)
        is_kept = _any_gradient(tensors_in(op.result)) and op_name(op) != "tensor"
        if (
            op is not backward
            and op.result
            and not is_kept
            and _any_gradient([*given(op), *lineage.parameters([op])])
        ):
            cut = _by_op(op, entry, evidence)
            yield _with_detach_moved(cut, op, ops, evidence) if op_name(op) == "detach" else cut
    if entry is not None and entry.module is None and lineage.parameters(ops) == []:
        words = f"The graph is cut at {evidence.text.op(entry)}, which copies numbers and no graph"
        yield _Cut(
            evidence.places.of(entry), words, f"{_STAY} To join tensors, use torch.stack.", list(calls)
        )


def _any_gradient(tensors: Iterable[TensorValue]) -> bool:
    return any(tensor.requires_grad for tensor in tensors)


def _by_data(user: Event, tensor: TensorValue, evidence: Evidence) -> _Cut:
    """`.data` is no op. It shows in a tensor that has its maker's numbers and no gradient."""
    return _Cut(
        evidence.places.matching_before(user, r"\.data\b") or evidence.places.of(user),
        f"{evidence.text.op(user)} got a tensor's numbers without its graph, as .data gives them",
        "Use the tensor itself.",
        evidence.lineage.behind([tensor]),
    )


def _by_op(op: Event, entry: Event | None, evidence: Evidence) -> _Cut:
    before, spelled = [op, *evidence.lineage.behind(given(op))], evidence.text.op(op)
    results, place = tensors_in(op.result), evidence.places.of(op)
    if not results or op_name(op) in ("detach", "tensor"):
        anew = (
            f", and {evidence.text.op(entry)}{evidence.text.at(entry)} makes a new tensor"
            if entry and entry.step > op.step
            else ""
        )
        return _Cut(
            place,
            f"{spelled} takes the numbers out of the graph{anew}",
            f"{_STAY} If that part is meant to stay fixed, leave it out of the optimizer.",
            before,
        )
    if "float" not in results[0].dtype:
        return _Cut(
            place,
            f"{spelled} gives {results[0].dtype}, which has no gradient",
            "Give the loss the scores themselves, as cross_entropy takes them. Keep such ops for reporting.",
            before,
        )
    calls = [
        call for call in (op, *evidence.events.enclosing(op)) if call is op or call.grad_enabled is not None
    ]
    switch = next(filter(None, (evidence.places.matching_before(call, _NO_GRAD) for call in calls)), None)
    fix = "Move the forward pass and the loss out of no_grad. It is for evaluation, and for updates by hand."
    return _Cut(
        switch or place, f"{spelled}{evidence.text.at(op)} ran with gradients switched off", fix, before, True
    )


def _with_detach_moved(cut: _Cut, detach: Event, own: list[Event], evidence: Evidence) -> _Cut:
    """If another loss takes the same tensor, as a GAN's discriminator's does, that one must stay detached."""
    source, made, steps = evidence.source, results([detach]), {op.step for op in own}
    node = source.node(detach)
    if node is None or not operands(node):
        return cut
    edits = [source.replace(node, source.text(operands(node)[0]))]
    users = [
        op
        for op in evidence.events.of_kind("function")
        if op.step in evidence.training.steps_in_graphs
        and op.step not in steps
        and evidence.lineage.op_of(op.step) is op
        if not made.isdisjoint(map(version, given(op)))
    ]
    if not users:
        return cut._replace(edits=tuple(edits))
    places = list(dict.fromkeys(evidence.places.of(evidence.events.outermost(op)) for op in users))
    name = last_name(next(iter(getattr(source.parent(node), "targets", ())), None))
    for place in places:
        uses = [n for n in source.nodes(place) if isinstance(n, ast.Name) and n.id == name]
        edits.append(source.append(uses[0] if len(uses) == 1 else None, ".detach()"))
    fix = (
        f"Move the detach() to where the other loss takes this tensor ({places[0][0]}:{places[0][1]}). "
        "Without one there, that loss's backward() would free the graph that this one needs."
    )
    return cut._replace(fix=fix, edits=tuple(edits))


def _all_frozen(backward: Event, evidence: Evidence) -> Iterator[Mistake]:
    used = evidence.lineage.parameters(evidence.lineage.behind(given(backward)[:1]))
    held = {parameter.tensor for parameter in used} | set(evidence.modules.owners)
    if (
        used
        and not _any_gradient(used)
        and (
            backward.error
            or evidence.training.optimized <= held
            and not evidence.training.in_graphs & evidence.training.optimized
        )
    ):
        freezes = evidence.places.matching(r"\.requires_grad(\s*=\s*False|_\(\s*False)")
        yield evidence.mistake(
            "error" if backward.error else "warning",
            backward,
            f"Every parameter behind the loss is frozen: {evidence.text.tensors([p.tensor for p in used])}.",
            _WHY,
            "Leave something to train: freeze first and then add the new head, or call "
            "requires_grad_() on it.",
        ).caused_at(freezes[-1] if freezes else None)
