"""Entries and returns become events here, in the same way for every listener and backend."""

from types import FrameType, ModuleType
from typing import Any

from tracer.capture import hooks, names
from tracer.capture.arguments import positional_arguments, variables_at_entry
from tracer.capture.describer import ITEMS_AT_DEPTH
from tracer.capture.draft import Draft
from tracer.capture.inspection import (
    class_name,
    instance_dict,
    is_subclass,
)
from tracer.capture.methods import MethodRecorder
from tracer.capture.recorder import Recorder
from tracer.capture.routines import Native, Role, Routine, is_query
from tracer.trace.values import Argument, GroupValue, TensorValue, tensors_in


class ThreadRecorder(MethodRecorder):
    """The listeners call `enter`, `leave` and their like, on the thread that this belongs to."""

    def __init__(self, recorder: Recorder) -> None:
        super().__init__(recorder)
        self._routines = recorder.catalogue.routines
        self._suspended: dict[int, Draft] = {}  # generators, by the id of their frame

    # ---- Python functions

    def enter(self, frame: FrameType) -> None:
        routine = self._routines.get(id(frame.f_code)) or self._catalogue.routine(frame)
        top = self.stack[-1] if self.stack else None
        if top is not None:
            if top.silent:
                return
            if top.may_run_hooks and self._enter_hook(frame, routine, top):
                if routine.kind != "call":
                    return
                top = self.stack[-1]  # a module used as a hook is called, too
            elif (
                routine.backend is None
                and routine.kind != "forward"
                and self._enter_odd_forward(frame, routine, top)
            ):
                return
        role = routine.role
        if role is None:
            return
        if role is Role.METHOD:
            variables = variables_at_entry(frame, routine)
            if routine.is_generator:
                self._suspended.pop(id(frame), None)
            if not self._enter_method(frame, routine, top, variables):
                self._enter_other(frame, routine, top, variables)
        elif role is Role.FUNCTION:
            self._enter_function(frame, routine, top)
        elif role is Role.OP:
            self._enter_op(frame, routine, top)
        elif role is Role.HELPER:
            if top is not None:
                self._enter_other(frame, routine, top, variables_at_entry(frame, routine))
        else:
            self._enter_special(frame, routine, top)

    def leave(self, frame: FrameType, result: object, error: str | None = None) -> list[Draft]:
        """The frame on top of the stack returned or raised. Gives the calls that this ended."""
        ended = []
        while self.stack and self.stack[-1].frame is frame:
            draft = self.stack[-1]
            if draft.routine is not None and not draft.silent:
                draft.return_line, draft.error = frame.f_lineno, error
                self._finish(draft, draft.routine, result)
            draft.end = len(self._events)
            draft.release()
            ended.append(self.stack.pop())
        return ended

    def suspend(self, frame: FrameType, value: object) -> None:
        """A generator is one event, whose result is all that it yielded."""
        draft = self.stack[-1]
        if isinstance(so_far := draft.result, GroupValue):
            more = (self._describe(value, 1),) if so_far.size < ITEMS_AT_DEPTH[0] else ()
            draft.result = GroupValue(so_far.type, so_far.size + 1, so_far.items + more)
        draft.return_line, draft.end = frame.f_lineno, len(self._events)
        draft.release()
        self._suspended[id(frame)] = self.stack.pop()

    def resume(self, frame: FrameType) -> None:
        draft = self._suspended.pop(id(frame), None)
        if draft is not None and draft.routine is not None and draft.routine.code is frame.f_code:
            draft.frame = frame
            self.stack.append(draft)

    def _enter_function(self, frame: FrameType, routine: Routine, top: Draft | None) -> None:
        assert routine.backend is not None
        routine.backend.used = True
        variables = variables_at_entry(frame, routine)
        args = self._read_arguments(routine, variables, int(routine.namespace == names.OPTIMIZER_NAMESPACE))
        draft = self._open(routine.kind, routine.function, top, frame, routine)
        draft.namespace, draft.args = routine.namespace, args
        if routine.positional and (routine.kind != "function" or routine.name in names.CLASSIFICATION_LOSSES):
            self._clues.enter_function(draft, routine.name, variables.get(routine.positional[0]))
        if routine.kind == "backward":
            draft.may_run_hooks = True
            if top is not None and top.kind == "backward" and top.node is None:
                draft.graph, draft.node_numbers = top.graph, top.node_numbers
            elif graph := self.recorder.graphs.read(positional_arguments(routine, variables)[:1]):
                draft.graph, draft.node_numbers = graph
        elif routine.kind == "register":
            draft.hook = names.HOOK_REGISTRARS[routine.name]
            draft.scope = "local" if draft.hook == "tensor" else "global"
            if isinstance(owner := args[0].value, TensorValue):
                draft.tensor = owner.tensor
                self.recorder.tensor_hooks.add(variables.get("hook"), owner)

    def _enter_op(self, frame: FrameType, routine: Routine, top: Draft | None) -> None:
        variables = variables_at_entry(frame, routine)
        op = variables[routine.positional[0]]
        if top is not None and top.subject is op:
            return  # an op that extends another through super() is still one step
        args = self._read_arguments(routine, variables, 1)
        function = f"{class_name(type(op))}.{routine.name}"
        draft = self._open(routine.kind, function, top, frame, routine)
        draft.subject, draft.args = op, args
        op_modules = self.recorder.graphs.op_modules
        if routine.kind == "kernel":
            if draft.shadow is not None:
                op_modules.put(op, draft.shadow.number)
            return
        draft.name, draft.may_run_hooks = op.name(), True
        if (module := op_modules.get(op)) is not None:
            draft.shadow = self._modules.shadows[module]
        if top is not None and top.node_numbers and id(op) in top.node_numbers:
            draft.graph, draft.node = top.graph, top.node_numbers[id(op)]
        if draft.name == "AccumulateGrad" and isinstance(leaf := self._describe(op.variable), TensorValue):
            draft.shadow = self._modules.parameter_owners.get(leaf.tensor)

    def _enter_other(
        self, frame: FrameType, routine: Routine, top: Draft | None, variables: dict[str, Any]
    ) -> None:
        """A function or method that is not the backend's and belongs to no module."""
        owner = (
            variables.get(routine.positional[0]) if routine.name == "step" and routine.positional else None
        )
        bases = [backend.optimizer_class for backend in self.recorder.backends] if owner is not None else []
        if any(base is not None and is_subclass(base, type(owner)) for base in bases):
            draft = self._open("method", routine.function, top, frame, routine)
            draft.namespace, draft.optimizer_object = names.OPTIMIZER_NAMESPACE, owner
            draft.args = self._read_arguments(routine, variables, 1)
        elif top is not None and routine.may_be_helper:
            args = self._read_arguments(routine, variables, 0)
            self._open("method", routine.function, top, frame, routine).args = args

    def _enter_special(self, frame: FrameType, routine: Routine, top: Draft | None) -> None:
        if routine.role is Role.SILENT:
            # On the stack, but not among the events.
            self.stack.append(Draft("method", routine.function, top, frame, routine, silent=True))
            return
        given = positional_arguments(routine, variables_at_entry(frame, routine))
        if routine.role is Role.HANDLE:
            draft = self._open("method", routine.function, top, frame, routine)
            draft.shadow = self._modules.owner_of_hook(instance_dict(given[0]).get("id"))
            draft.subject = draft.shadow.reference() if draft.shadow else None
        elif routine.role is Role.SWAP:
            for tensor in given:
                self._modules.describer.tensors.discard(tensor)
        elif top is not None:
            self.recorder.thread_starters.put(given[0], top)

    def _enter_hook(self, frame: FrameType, routine: Routine, top: Draft) -> bool:
        caller = frame.f_back
        if caller is None or not (dispatcher := self._catalogue.routine(caller)).hook_kinds:
            return False
        if dispatcher.hook_kinds == ("tensor",) and routine.origin in ("backend", "python"):
            return False  # the library's own hooks on the graph are plumbing
        call = hooks.recognise(caller, dispatcher, routine.code, top, self._modules)
        if call is None:
            return False
        variables = variables_at_entry(frame, routine)
        args = self._read_arguments(routine, variables, call.bound_arguments)
        draft = self._open_hook(call, routine.function, top, frame, routine)
        draft.args, draft.offered = args, hooks.offered_value(call, positional_arguments(routine, variables))
        if call.kind == "tensor":
            draft.offered = next(
                iter(self._modules.describer.find_tensors(positional_arguments(routine, variables))), None
            )
            draft.tensor = self.recorder.tensor_hooks.owner(
                routine.code, variables, self._describe(draft.offered)
            )
        return True

    def _open_hook(
        self, call: hooks.HookCall, function: str, top: Draft, frame: FrameType, routine: Routine | None
    ) -> Draft:
        shadow = None if call.module is None else self._modules.shadow_of(call.module)
        draft = self._open("hook", function, top, frame, routine)
        draft.hook, draft.scope, draft.shadow, draft.subject = call.kind, call.scope, shadow, call.module
        if call.kind == "registration":
            draft.name = top.name or (top.parent.name if top.parent else None)
        return draft

    def _finish(self, draft: Draft, routine: Routine, result: object) -> None:
        kind, shadow = draft.kind, draft.shadow
        if draft.error is None and not routine.is_generator:
            draft.result = self._describe(result)
            if kind == "hook":
                draft.replaced = hooks.replaces(draft.hook, draft.offered, result)
            elif kind == "call" or (kind == "function" and routine.name.endswith(names.LOSS_SUFFIXES)):
                self._read_graph(draft, result)
            elif routine.name == names.REPLICATE and (replica := self._modules.find(result)):
                replica.replica_of = shadow
        if draft.load is not None:
            self._clues.leave_load(draft)
        if draft.optimizer_object is not None:
            self._clues.leave_optimizer(draft, routine.name)
        elif shadow is not None and draft.subject is not None and routine.role is not Role.OP:
            self._finish_method(draft, routine, shadow)
        elif kind == "method" and routine.may_be_helper:
            self._drop_if_idle(draft)

    def _drop_if_idle(self, draft: Draft) -> None:
        """The user's helper that touched no tensor and no module is no part of the story."""
        changes = self._modules.changes
        if tensors_in(draft.result) or (changes and changes[-1].after >= len(self._events)):
            return
        if draft.error and any(tensors_in(argument.value) for argument in draft.args):
            return
        if self._events[-1] is draft:
            del self._events[-1]

    def _read_graph(self, draft: Draft, result: object) -> None:
        """Behind the first outermost call of each module, and behind the first outermost loss function."""
        if not draft.grad_enabled and draft.kind == "call":
            return
        outer = draft.parent
        while outer is not None:
            if outer.kind == "call":
                return
            outer = outer.parent
        key = draft.shadow.number if draft.shadow and draft.kind == "call" else draft.function
        if key not in self.recorder.graphs.already_read and (graph := self.recorder.graphs.read(result)):
            self.recorder.graphs.already_read.add(key)
            draft.graph = graph[0]

    # ---- Builtins

    def enter_native(self, frame: FrameType, builtin: Any, owner: object) -> None:
        """`frame` calls a builtin function, or a builtin method of `owner`."""
        top = self.stack[-1] if self.stack else None
        if top is not None:
            if top.silent:
                return
            if top.may_run_hooks and self._enter_native_hook(frame, builtin, top):
                return
        natives = self._catalogue.natives
        args: tuple[Argument, ...] = ()
        if owner is None or type(owner) is ModuleType:
            native = natives[builtin] if builtin in natives else self._catalogue.native_function(builtin)
            if native is None:
                self._catalogue.idle_builtins[id(builtin)] = builtin
                return
        else:
            backend, name = self._modules.describer.backend_of_tensor(owner), builtin.__name__
            if backend is None:
                self._catalogue.idle_builtins[id(type(owner))] = type(owner)
            if backend is None or name[0] == "_" or is_query(name):
                return
            native = Native(name, names.TENSOR_NAMESPACE, backend)
            args = (Argument(self._describe(owner), "self"),)
        native.backend.used = True
        inside_function = top is not None and top.kind in ("function", "backward") and top.routine is not None
        if native.functional and not inside_function:
            top = self._open("function", native.functional, top, frame, None)
            top.namespace, inside_function = "F", True
        draft = self._open("kernel" if inside_function else "function", native.name, top, frame, None)
        draft.namespace, draft.args = native.namespace, args

    def _enter_native_hook(self, frame: FrameType, builtin: Any, top: Draft) -> bool:
        dispatcher = self._catalogue.routine(frame)
        if not dispatcher.hook_kinds or dispatcher.name == names.NATIVE_ENGINE:
            return False
        call = hooks.recognise(frame, dispatcher, builtin, top, self._modules)
        if call is not None:
            self._open_hook(call, builtin.__qualname__, top, frame, None)
        return call is not None
