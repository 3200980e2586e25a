"""From the recorder's drafts to a frozen Trace that refers to no live object."""

import sys
from types import CodeType

from tracer.capture.draft import Draft, make
from tracer.capture.excerpts import Excerpts
from tracer.capture.inspection import bases, class_attribute, class_dict, class_name, is_subclass, mro
from tracer.capture.modules import Shadow
from tracer.capture.operands import OperandReader
from tracer.capture.paths import Place, place_modules
from tracer.capture.recorder import Recorder
from tracer.capture.routines import Routine
from tracer.capture.syntax import CallSites
from tracer.trace import Change, ClassInfo, Event, Failure, ModuleInfo, Trace

_NOWHERE = (None, None)


def assemble(recorder: Recorder, error: BaseException | None) -> Trace:
    return _Assembler(recorder).trace(error)


def _step_of(draft: Draft | None) -> int | None:
    """None also for a draft that did not become an event."""
    return draft.step if draft is not None and draft.step else None


def _message(error: BaseException) -> str:
    """`str(error)`, unless that could run the user's code."""
    is_builtin = type(class_attribute(type(error), "__str__")) is type(object.__str__)
    if is_builtin and all(type(argument) is str or type(argument) is int for argument in error.args):
        return str(error)
    return error.args[0] if error.args and type(error.args[0]) is str else ""


class _Assembler:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._origins = recorder.catalogue.origins
        self._excerpts = Excerpts(self._origins)
        self._sites = CallSites()
        self._known_sites: dict[tuple[int, int], tuple[str, int]] = {}
        self._homes: dict[Routine, tuple[str, int]] = {}
        self._class_numbers: dict[int, int] = {}
        self._classes: list[ClassInfo] = []

    def trace(self, error: BaseException | None) -> Trace:
        recorder = self._recorder
        drafts = list(recorder.events)
        for step, draft in enumerate(drafts, 1):
            draft.step = step
        self._find_native_results(drafts)
        failure = None if error is None else self._failure(error)  # first: it may meet a module
        recorder.clues.updates.look_for_changes()
        shadows = list(recorder.modules.shadows)
        places = place_modules(shadows)
        events = tuple([self._event(draft, places, len(drafts)) for draft in drafts])
        modules = tuple([self._module(shadow, places[shadow.number]) for shadow in shadows])
        changes = tuple(
            [
                make(Change, (shadow.number, registry, name, after, _step_of(by), value, persistent))
                for shadow, registry, name, after, by, value, persistent in recorder.modules.changes
            ]
        )
        used = [backend for backend in recorder.backends if backend.used] or recorder.backends[:1]
        return Trace(
            backend="+".join(backend.name for backend in used),
            events=events,
            complete=not recorder.gaps,
            gaps=tuple(recorder.gaps),
            backend_version="+".join(backend.version for backend in used if backend.op_class is None),
            simulated_devices=max(backend.simulated_devices for backend in used),
            failure=failure,
            modules=modules,
            classes=tuple(self._classes),
            changes=changes,
            graphs=tuple(recorder.graphs.graphs),
            optimizers=recorder.clues.updates.optimizers(),
            updated_by_hand=tuple(recorder.clues.updates.by_hand),
            files=self._excerpts.files(),
        )

    def _event(self, draft: Draft, places: list[Place], last_step: int) -> Event:
        routine, shadow, parent, caller = draft.routine, draft.shadow, draft.parent, draft.caller
        end, offset = draft.end, draft.caller_offset
        caller_file, caller_line = (
            self._known_sites.get((id(caller), offset)) or self._site(caller, offset) if caller else _NOWHERE
        )
        file, line = self._homes.get(routine) or self._home(routine) if routine else _NOWHERE
        is_discarded = draft.grad_enabled is False and self._is_discarded(draft)
        # In the order of Event's fields: so many keywords would take longer than all the rest of this.
        return make(Event, (
            draft.step, draft.kind, draft.function,
            parent and (parent.step or None), end if end is None or end < last_step else last_step,
            draft.namespace,
            shadow and shadow.number, shadow and places[shadow.number].path, draft.name, draft.registry,
            draft.args, draft.result, draft.error,
            file, line, draft.return_line, caller_file, caller_line, not draft.called_directly,
            draft.hook, draft.scope, draft.replaced, draft.tensor,
            draft.hooks, draft.training, draft.grad_enabled,
            draft.graph, draft.node,
            draft.optimizer, draft.stale, draft.input_from, draft.computed_from,
            is_discarded or None, None if end is None else draft.load,
            draft.thread, draft.started_by and _step_of(draft.started_by),
        ))  # fmt: skip

    def _is_discarded(self, draft: Draft) -> bool:
        is_outermost = draft.parent is None or draft.parent.kind not in ("call", "forward")
        return is_outermost and self._is_users(draft) and self._sites.is_discarded(draft)

    def _home(self, routine: Routine) -> tuple[str, int]:
        home = self._homes[routine] = self._excerpts.add_code(routine.code), routine.code.co_firstlineno
        return home

    def _site(self, code: CodeType, offset: int) -> tuple[str, int]:
        first, last = self._sites.lines(code, offset)
        site = self._known_sites[id(code), offset] = self._excerpts.add_lines(code, first, last), first
        return site

    def _find_native_results(self, drafts: list[Draft]) -> None:
        natives = [draft for draft in drafts if draft.routine is None]
        # By parent, nearest last. The outermost calls of a thread go by its number.
        later: dict[Draft | int, list[Draft]] = {
            draft.parent or draft.thread: [] for draft in natives if draft.kind == "function"
        }
        for draft in reversed(drafts):
            if (siblings := later.get(draft.parent or draft.thread)) is not None:
                if draft.routine is None and draft.kind == "function" and draft.error is None:
                    draft.result = self._sites.result_of_native(draft, siblings[:-16:-1])
                siblings.append(draft)
        for draft in natives:
            if draft.kind == "kernel" and draft.parent and draft.parent.routine is None:
                draft.result = draft.parent.result

    def _module(self, shadow: Shadow, place: Place) -> ModuleInfo:
        holder, held_as = shadow.holder if shadow.holder and not shadow.parents else (None, None)
        return ModuleInfo(
            cls=self._class(shadow.cls),
            root=place.root,
            path=place.path,
            variable=self._variable(shadow, is_root=place.root == shadow.number),
            detached=place.detached,
            holder=holder.number if holder else None,
            held_as=held_as,
            replica_of=shadow.replica_of.number if shadow.replica_of else None,
            first_cls=None if shadow.first_cls is None else self._class(shadow.first_cls),
            cls_since=shadow.cls_since,
        )

    def _variable(self, shadow: Shadow, is_root: bool) -> str | None:
        """The program's own name for a root, or for a model that it also uses outside its tree."""
        built, called = shadow.first_init, shadow.first_call
        if shadow.holder is not None and not shadow.parents:
            return None
        is_model = bool(shadow.entries["_modules"])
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

    def _is_users(self, draft: Draft) -> bool:
        return draft.caller is not None and self._origins.of(draft.caller.co_filename) == "user"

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
            number = self._class_numbers[id(cls)] = len(self._classes)
            self._classes.append(
                ClassInfo(class_name(cls), home, origin, tuple(direct), (number, *ancestors))
            )
        return self._class_numbers[id(cls)]

    def _failure(self, error: BaseException) -> Failure:
        file = line = last = None
        entry = error.__traceback__
        while entry is not None:
            code = entry.tb_frame.f_code
            if self._origins.of(code.co_filename) == "user":
                last, line = entry, entry.tb_lineno
                file = self._excerpts.add_lines(code, line, line)
            entry = entry.tb_next
        failure = Failure(class_name(type(error)), _message(error)[:2000], file, line)
        if last is None or is_subclass(RecursionError, type(error)):
            return failure
        expression = self._sites.expression(last.tb_frame.f_code, last.tb_lasti)
        operation, operands = OperandReader(last.tb_frame, self._recorder.modules.describer).read(expression)
        return failure._replace(operation=operation, operands=operands)
