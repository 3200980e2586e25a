"""The events: each call's entry, exit and facts, joined with its place in the source."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import repeat
from types import CodeType
from typing import Any

from tracer.capture import names
from tracer.capture.build.excerpts import Excerpts
from tracer.capture.log import Entry, Exit, Log
from tracer.capture.syntax import Syntax, lines_at, position
from tracer.trace.events import Event, RuleFacts
from tracer.trace.tables import Expression
from tracer.trace.values import make

_RECOMPUTATION_DONE = "_StopRecomputationError"  # utils.checkpoint ends a recomputation early with it


def build_events(log: Log, paths: Sequence[str], excerpts: Excerpts, syntax: Syntax) -> tuple[Event, ...]:
    """A speed trick: one flat list is filled a field at a time, and then cut into events."""
    calls = log.calls.copy()  # another thread may be finishing its last callback
    count, width = len(calls), len(Event._fields)
    if not count:
        return ()
    cells: list[Any] = [*Event(0, "method", "")] * count
    for name, column in _columns(calls, log.exits, excerpts).items():
        if name in Event._fields:
            cells[Event._fields.index(name) :: width] = column
    discarded = dict.fromkeys(_discarded(log, syntax), RuleFacts(discarded=True))
    for name, facts in (*log.facts.items(), ("for_rules", discarded)):
        place = Event._fields.index(name) - width
        for step, fact in facts.copy().items():
            if step and step <= count:
                cells[step * width + place] = fact
    module, path, error, end = (
        slice(Event._fields.index(name), None, width) for name in ("module", "path", "error", "end")
    )
    cells[path] = map(dict(enumerate(paths)).get, cells[module])
    cells[error] = [None if name == _RECOMPUTATION_DONE else name for name in cells[error]]
    cells[end] = [step if step is None or step <= count else count for step in cells[end]]
    return tuple(map(make, repeat(Event), zip(*[iter(cells)] * width, strict=True)))


def _columns(calls: list[Entry], exits: dict[int, Exit], excerpts: Excerpts) -> dict[str, Iterable[Any]]:
    """By name: the fields of the entries and the exits, and the places in the source that they point to."""

    def home(code: CodeType, offset: int | None) -> tuple[str, int, int | None]:
        first = code.co_firstlineno
        return *excerpts.add(code, first, first), None if offset is None else position(code, offset)[0]

    def site(code: CodeType, offset: int) -> tuple[str, int]:
        return excerpts.add(code, *lines_at(code, offset))

    steps = range(1, len(calls) + 1)
    columns: dict[str, Any] = {"step": steps}
    columns |= _transposed(calls, Entry._fields)
    columns |= _transposed([*map(exits.get, steps, repeat(Exit()))], Exit._fields)
    homes = _for_each_site(home, columns["code"], columns["offset"], (None,) * 3)
    sites = _for_each_site(site, columns["caller"], columns["caller_offset"], (None,) * 2)
    columns |= _transposed(homes, ("file", "line", "return_line"))
    return columns | _transposed(sites, ("caller_file", "caller_line"))


def _transposed(rows: Sequence[Sequence[Any]], names: Sequence[str]) -> dict[str, Sequence[Any]]:
    return dict(zip(names, zip(*rows, strict=False), strict=True))


def _for_each_site(
    look_up: Callable[[CodeType, Any], Any], codes: Sequence[Any], offsets: Sequence[Any], without_code: Any
) -> list[Any]:
    """`look_up(code, offset)` for each pair. Many calls come from few sites, and each is looked up once."""
    ids = list(map(id, codes))  # hashing a code object is slow
    by_id = dict(zip(ids, codes, strict=True))
    found = cache(lambda key, offset: look_up(by_id[key], offset) if by_id[key] else without_code)
    return list(map(found, ids, offsets))


def _discarded(log: Log, syntax: Syntax) -> Iterable[int]:
    """The user's outermost calls under no_grad whose result was thrown away."""
    for step, grad_enabled in log.facts["grad_enabled"].items():
        if grad_enabled is False and step and step not in log.facts["indirect"]:
            call = log.calls[step - 1]
            is_outermost = call.parent is None or log.calls[call.parent - 1].kind not in ("call", "forward")
            site = users_site(log, step) if is_outermost else None
            if site and syntax.is_discarded(*site):
                yield step


def users_site(log: Log, step: int | None) -> tuple[CodeType, int] | None:
    """Where a call was made, if that is in the user's code."""
    call = log.calls[step - 1] if step else None
    if call is None or call.caller is None or log.files[call.caller.co_filename].origin != "user":
        return None
    return call.caller, call.caller_offset


def build_expressions(log: Log, syntax: Syntax) -> tuple[Expression, ...]:
    """How the source spells the program's own ops, and the operators of the backend's layers."""
    steps: dict[Expression, list[int]] = {}
    found: dict[tuple[int, int, str], Expression | None] = {}
    for step, op in enumerate(log.calls, 1):
        if op.kind == "function" and not op.is_inner and op.caller is not None:
            is_direct = step not in log.facts["indirect"]
            code, offset, is_direct = log.written_at.get(step) or (op.caller, op.caller_offset, is_direct)
            key = (id(code), offset, op.function)
            if key not in found:
                is_programs = log.files[code.co_filename].origin in ("user", "library")
                is_telling = is_programs or op.function in names.SPECIAL_METHODS
                found[key] = syntax.spelling(op, code, offset, is_direct) if is_telling else None
            if expression := found[key]:
                steps.setdefault(expression, []).append(step)
    return tuple(expression._replace(steps=tuple(own)) for expression, own in steps.items())
