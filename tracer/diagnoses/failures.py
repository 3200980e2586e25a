"""The exceptions of a trace, each with the op that raised it and the tensors that met there."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tracer.analysis.dataflow.lineage import Link
from tracer.analysis.events import given
from tracer.analysis.ops import op_name
from tracer.analysis.origins import Place, is_backend_code
from tracer.diagnoses.evidence import Evidence
from tracer.diagnoses.finding import Severity
from tracer.trace.events import Event
from tracer.trace.values import UNKNOWN, Argument, TensorValue, tensors_in

_ERRORS = ("RuntimeError", "ValueError", "AssertionError")  # others are explained only if they are fatal


class Crash(NamedTuple):
    event: Event
    severity: Severity
    place: Place
    layer: Event | None  # the `forward` of the library's layer that failed
    op: Event | None
    operation: str
    operands: tuple[Argument, ...]

    @property
    def tensors(self) -> list[TensorValue]:
        own = [tensor for operand in self.operands for tensor in tensors_in(operand.value)]
        return own or (given(self.layer) if self.layer else [])


def crashes(evidence: Evidence) -> Iterator[Crash]:
    trace, failure = evidence.trace, evidence.trace.failure
    explained = False
    for innermost in evidence.events.failures:
        inside_library = []
        for call in (innermost, *evidence.events.enclosing(innermost)):
            if not call.error or call.kind in ("call", "init") or not is_backend_code(trace, call):
                break
            inside_library.append(call)
        layer = next((event for event in inside_library if event.kind == "forward"), None)
        op = next((call for call in reversed(inside_library) if call.kind == "function"), None)
        if (event := layer or op) is None:
            continue
        operands = op.args if op else ()
        is_fatal = evidence.events.is_fatal(event)
        if not is_fatal and innermost.error not in _ERRORS:
            continue
        is_native = layer is None and event.file is None
        if failure and is_fatal and is_native and not _shows_its_operands(event) and failure.operands:
            operands = _with_recorded(failure.operands, event)
        explained |= is_fatal
        severity: Severity = "error" if is_fatal else "warning"
        yield Crash(
            event, severity, evidence.places.of(event), layer, op, op_name(op) if op else "", operands
        )
    # An operator that PyTorch refuses at once is no event, and a trace that was cut short lacks its last.
    if (
        failure
        and failure.operation
        and trace.events
        and not explained
        and failure.type in (*_ERRORS, "TypeError")
    ):
        event = next((e for e in evidence.events.failures if evidence.events.is_fatal(e)), trace.events[-1])
        operands = _with_last_result(failure.operands, (failure.file, failure.line), event, evidence)
        yield Crash(event, "error", (failure.file, failure.line), None, None, failure.operation, operands)


def fatal_crash(evidence: Evidence, pattern: str) -> Crash | None:
    """The crash that ended the program, if its message matches. The pattern must fit both backends."""
    if not says(evidence, pattern):
        return None
    return next((crash for crash in crashes(evidence) if crash.severity == "error"), None)


def failed_backward(evidence: Evidence, pattern: str) -> Event | None:
    passes = (event for event in evidence.events.of_kind("backward") if event.namespace and event.error)
    return next(filter(evidence.events.is_fatal, passes), None) if says(evidence, pattern) else None


def says(evidence: Evidence, pattern: str) -> bool:
    failure = evidence.trace.failure
    return failure is not None and re.search(pattern, f"{failure.type}: {failure.message}") is not None


def link_of(tensor: TensorValue, op: Event | None, evidence: Evidence) -> Link | None:
    """A tensor with its maker. If that was thinned, the same operand of an earlier call represents it."""
    lineage = evidence.lineage
    if maker := lineage.maker(tensor):
        return Link(maker, tensor)
    if op is None or tensor not in given(op):
        return None
    place = given(op).index(tensor)
    earlier_calls = (
        earlier_call for each in lineage.earlier_calls(op) for earlier_call in given(each)[place : place + 1]
    )
    return next(
        (
            Link(maker, earlier_call)
            for earlier_call in earlier_calls
            if (maker := lineage.maker(earlier_call))
        ),
        None,
    )


def _shows_its_operands(native: Event) -> bool:
    """Whether a native call's arguments are all known. If it failed early, only its tensors are."""
    return len(native.args) > 1 and all(argument.name for argument in native.args)


def _with_recorded(written: tuple[Argument, ...], native: Event) -> tuple[Argument, ...]:
    """As the failing line names them. A tensor that has no name there is one that the op was seen to take."""
    named = {
        tensor.tensor for each in written for tensor in tensors_in(each.value) if tensor.shape is not None
    }
    others = [tensor for tensor in given(native) if tensor.tensor not in named]
    blanks = [a for a in written if a.value == UNKNOWN or any(t.shape is None for t in tensors_in(a.value))]
    filled = dict(zip(blanks, others, strict=True)) if len(blanks) == len(others) else {}
    return tuple([Argument(filled[each], each.name) if each in filled else each for each in written])


def _with_last_result(
    operands: tuple[Argument, ...], place: Place, around: Event, evidence: Evidence
) -> tuple[Argument, ...]:
    """In `x + self.block(x)`, the operand that has no name is what the line's last call returned."""
    calls = evidence.trace.children(around.step if around.error else None)
    last = next((event for event in reversed(calls) if event.kind != "getattr"), None)
    unknown = [operand for operand in operands if operand.value == UNKNOWN]
    if last is None or last.result is None or len(unknown) != 1 or not evidence.trace.complete:
        return operands
    if any(span.after >= last.step for span in evidence.trace.thinned):
        return operands
    if (last.caller_file, last.caller_line) != place or not (unknown[0].name or "").endswith(")"):
        return operands
    return tuple(Argument(last.result, a.name) if a is unknown[0] else a for a in operands)
