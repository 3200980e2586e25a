"""Builds a frozen Trace, which refers to no live object, from what the logger has kept."""

import ast
import operator
import sys
from types import FunctionType
from typing import TYPE_CHECKING, Any

from tracer.capture import names
from tracer.capture.build.excerpts import Excerpts
from tracer.capture.build.messages import held_strings, message_of, raised_in
from tracer.capture.build.misspelled_methods import misspelled_methods
from tracer.capture.build.operands import OperandReader
from tracer.capture.build.paths import Place, place_modules
from tracer.capture.build.rounds import extend_rounds
from tracer.capture.build.syntax import CallSites
from tracer.capture.inspection import (
    bases,
    class_dict,
    class_name,
    is_subclass,
    mro,
    traceback_entries,
)
from tracer.capture.logger.calls import Call
from tracer.capture.logger.functions.callee import Callee
from tracer.capture.logger.modules.registries import ModuleSnapshot
from tracer.capture.logger.recorder import Recorder
from tracer.trace import Trace
from tracer.trace.events import Event, RuleFacts
from tracer.trace.tables import (
    ClassInfo,
    Expression,
    Failure,
    MisspelledMethod,
    ModuleInfo,
    NonFinite,
    Unsaved,
)
from tracer.trace.values import make

if TYPE_CHECKING:
    from tracer.capture.logger.loops.nonfinite import Cause

_NOWHERE = (None, None)
_RECOMPUTATION_DONE = "_StopRecomputationError"  # utils.checkpoint ends a recomputation early with it
_fields_of = operator.attrgetter(*Event._fields)


def build(recorder: Recorder, error: BaseException | None, rebuilt_after: int | None) -> Trace:
    trace, thinner = _Builder(recorder).trace(error, rebuilt_after), recorder.loops.thinner
    if thinner.is_on:
        from tracer.capture.build.dropping import drop

        trace = drop(trace, [(thinned.after, thinned.until) for thinned in thinner.ranges])
    return extend_rounds(trace)


class _Builder:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._origins = recorder.classifier.origins
        self._excerpts = Excerpts(self._origins)
        self._sites = CallSites(self._origins)
        self._known_sites: dict[tuple[int, int], tuple[str, int]] = {}
        self._homes: dict[Callee, tuple[str, int]] = {}
        self._class_numbers: dict[int, int] = {}
        self._classes: list[ClassInfo] = []
        self._has_failed = False

    def trace(self, error: BaseException | None, rebuilt_after: int | None) -> Trace:
        recorder, metrics, thinner = (
            self._recorder,
            self._recorder.loops.metrics,
            self._recorder.loops.thinner,
        )
        calls, self._has_failed = list(recorder.calls), error is not None
        failure = None if error is None else self._failure(error)  # first: it may meet a module
        failure = failure and failure._replace(rebuilt_after=rebuilt_after)
        non_finite = metrics.fatal_cause and self._non_finite(metrics.fatal_cause)
        recorder.updates.look_for_changes()
        snapshots = list(recorder.registries.snapshots)
        places = place_modules(snapshots)
        events = tuple([self._event(call, places, len(calls)) for call in calls])
        modules = tuple([self._module(snapshot, places[snapshot.number]) for snapshot in snapshots])
        used = [backend for backend in recorder.backends if backend.used] or recorder.backends[:1]
        return Trace(
            backend="+".join(backend.name for backend in used),
            events=events,
            complete=not recorder.gaps,
            gaps=tuple(recorder.gaps),
            backend_version="+".join(backend.version for backend in used if backend.is_native),
            simulated_devices=max(backend.simulated_devices for backend in used),
            failure=failure,
            modules=modules,
            classes=tuple(self._classes),
            changes=tuple(recorder.registries.changes),
            graphs=tuple(recorder.graphs.graphs),
            optimizers=recorder.updates.optimizers(),
            updated_by_hand=tuple(recorder.updates.by_hand),
            files=self._excerpts.files(),
            values=recorder.values,
            summaries=recorder.summaries.all(),
            writes=tuple([write for write in recorder.provenance.writes if write.step]),
            gradients=tuple([gradient for gradient in recorder.gradients if gradient.step]),
            crossings=tuple([crossing for crossing in recorder.crossings if crossing.step]),
            expressions=self._expressions(calls),
            unheard=tuple(recorder.unheard),
            rounds=tuple(metrics.rounds),
            losses=metrics.losses(),
            evaluations=metrics.evaluations(),
            checkups=metrics.parameter_stats(),
            thinned=thinner.frozen(),
            non_finite=non_finite,
            unsaved=Unsaved(
                self._excerpts.sources(),
                self._excerpts.paths(),
                tuple(word for word in sys.argv[1:] if type(word) is str),
                held_strings(error, self._origins) if error is not None else (),
                raised_in(error, self._origins) if error is not None else None,
            ),
        )

    def _event(self, call: Call, places: list[Place], last_step: int) -> Event:
        """Add what is looked up only now, and freeze it."""
        snapshot, callee, caller = call.snapshot, call.callee, call.caller
        call.module, call.path = (
            _NOWHERE if snapshot is None else (snapshot.number, places[snapshot.number].path)
        )
        call.file, call.line = _NOWHERE if callee is None else self._homes.get(callee) or self._home(callee)
        site = _NOWHERE if caller is None else self._known_sites.get((id(caller), call.caller_offset))
        call.caller_file, call.caller_line = site or self._site(caller, call.caller_offset)
        if call.end is not None and call.end > last_step:
            call.end = last_step
        if call.grad_enabled is False and self._is_discarded(call):
            call.for_rules = RuleFacts(discarded=True)
        if call.error == _RECOMPUTATION_DONE:
            call.error = None
        return make(Event, _fields_of(call))

    def _is_discarded(self, call: Call) -> bool:
        is_outermost = call.outer.kind not in ("call", "forward")
        return is_outermost and self._is_users(call) and self._sites.is_discarded(call)

    def _home(self, callee: Callee) -> tuple[str, int]:
        home = self._homes[callee] = self._excerpts.add_code(callee.code), callee.code.co_firstlineno
        return home

    def _site(self, code: Any, offset: int) -> tuple[str, int]:
        first, last = self._sites.lines(code, offset)
        site = self._known_sites[id(code), offset] = self._excerpts.add_lines(code, first, last), first
        return site

    def _expressions(self, calls: list[Call]) -> tuple[Expression, ...]:
        """For the program's own ops, and for the operators of the backend's layers."""
        steps: dict[Expression, list[int]] = {}
        found: dict[tuple[int, int, str], Expression | None] = {}
        for call in [call for call in calls if call.kind == "function"]:
            if call.outer.op_detail and call.caller is not None:
                code, offset, is_direct = call.written_at or (
                    call.caller,
                    call.caller_offset,
                    not call.indirect,
                )
                key = (id(code), offset, call.function)
                if key not in found:
                    is_programs = self._origins.of(code.co_filename) in ("user", "library")
                    is_telling = is_programs or call.function in names.OPERATORS
                    found[key] = self._sites.spelling(call, code, offset, is_direct) if is_telling else None
                if expression := found[key]:
                    steps.setdefault(expression, []).append(call.step)
        return tuple(expression._replace(steps=tuple(own)) for expression, own in steps.items())

    def _module(self, snapshot: ModuleSnapshot, place: Place) -> ModuleInfo:
        holder, held_as = snapshot.holder if snapshot.holder and not snapshot.parents else (None, None)
        return ModuleInfo(
            cls=self._class(snapshot.cls),
            root=place.root,
            path=place.path,
            variable=self._variable(snapshot, is_root=place.root == snapshot.number),
            detached=place.detached,
            holder=holder.number if holder else None,
            held_as=held_as,
            replica_of=snapshot.replica_of.number if snapshot.replica_of else None,
            first_cls=None if snapshot.first_cls is None else self._class(snapshot.first_cls),
            cls_since=snapshot.cls_since,
        )

    def _variable(self, snapshot: ModuleSnapshot, is_root: bool) -> str | None:
        """The program's own name for a root, or for a model that it also uses outside its tree."""
        built, called = snapshot.first_init, snapshot.first_call
        if snapshot.holder is not None and not snapshot.parents:
            return None
        is_model = bool(snapshot.entries["_modules"])
        if not (built and self._is_users(built) and (is_root or (is_model and built.parent is None))):
            built = None
        if not (called and self._is_users(called) and (is_root or called.parent is None)):
            called = None
        assigned = self._sites.assigned_name(built) if built else None
        # Inside a factory function, every model that it makes has the same local name.
        if (
            built
            and built.caller
            and (built.caller.co_name == "<module>" or (called and called.caller is built.caller))
        ):
            return assigned or (self._sites.called_name(called) if called else None)
        return (self._sites.called_name(called) if called else None) or (assigned if is_root else None)

    def _is_users(self, call: Call) -> bool:
        return call.caller is not None and self._origins.of(call.caller.co_filename) == "user"

    def _class(self, cls: type) -> int:
        if id(cls) not in self._class_numbers:
            ancestors = [self._class(base) for base in mro(cls)[1:-1]]
            direct = [self._class(base) for base in bases(cls) if base is not object]
            home = class_dict(cls).get("__module__")
            home = home if type(home) is str else ""
            file = (
                vars(sys.modules[home]).get("__file__")
                if sys.modules.get(home) and home != "__main__"
                else None
            )
            origin = self._origins.of(file) if type(file) is str else "user"
            near = self._lookalikes(cls, home) if origin == "user" and self._has_failed else ()
            number = self._class_numbers[id(cls)] = len(self._classes)
            self._classes.append(
                ClassInfo(class_name(cls), home, origin, tuple(direct), (number, *ancestors), near)
            )
        return self._class_numbers[id(cls)]

    def _lookalikes(self, cls: type, home: str) -> tuple[MisspelledMethod, ...]:
        methods = (each for each in class_dict(cls).values() if type(each) is FunctionType)
        names = next(
            (method.__globals__ for method in methods), getattr(sys.modules.get(home), "__dict__", {})
        )
        return tuple(
            MisspelledMethod(wanted, code.co_name, where, self._excerpts.add_code(code), code.co_firstlineno)
            for wanted, where, code in misspelled_methods(cls, names)
        )

    def _non_finite(self, cause: "Cause") -> NonFinite:
        part = cause.pending.part if cause.pending else None
        record = cause.record._replace(round=part.number if part else None)
        if cause.site is None:
            return record
        (file, line), node = self._site(*cause.site), self._sites.expression(*cause.site)
        return record._replace(file=file, line=line, text=ast.unparse(node) if node else None)

    def _failure(self, error: BaseException) -> Failure:
        file = line = last = None
        for entry in traceback_entries(error):
            code = entry.tb_frame.f_code
            if self._origins.of(code.co_filename) == "user":
                last, line = entry, entry.tb_lineno
                file = self._excerpts.add_lines(code, line, line)
        failure = Failure(class_name(type(error)), message_of(error), file, line)
        if last is None or is_subclass(RecursionError, type(error)):
            return failure
        expression = self._sites.expression(last.tb_frame.f_code, last.tb_lasti)
        operation, operands = OperandReader(last.tb_frame, self._recorder.registries.describer).read(
            expression
        )
        return failure._replace(operation=operation, operands=operands)
