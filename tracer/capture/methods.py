"""A module's methods: what to note as each begins, and which registries to compare at its end."""

import copy
from types import FrameType
from typing import Any

from tracer.capture import hooks, names
from tracer.capture.arguments import ArgumentReader, variables_at_entry
from tracer.capture.describer import key_text
from tracer.capture.draft import Draft
from tracer.capture.inspection import (
    class_attribute,
    class_name,
    first_to_run,
    mro,
)
from tracer.capture.modules import Shadow
from tracer.capture.recorder import Recorder
from tracer.capture.routines import Role, Routine
from tracer.capture.stack import CallStack
from tracer.trace import REGISTRIES
from tracer.trace.values import GroupValue

_METHODS_WITH_CLUES = {"__setattr__", names.LOAD, names.LOAD_ONE}
_MAX_HOLDER_DISTANCE = 12  # open calls


class MethodRecorder(CallStack):
    def __init__(self, recorder: Recorder) -> None:
        super().__init__(recorder)
        self._modules = recorder.modules
        self._clues = recorder.clues
        self._describe = recorder.modules.describer.describe
        self._read_arguments = ArgumentReader(recorder.modules.describer).read

    def _enter_method(
        self, frame: FrameType, routine: Routine, top: Draft | None, variables: dict[str, Any]
    ) -> bool:
        """False if it turns out to be no method of a module."""
        module = variables.get(routine.positional[0])
        shadow = self._modules.find(module)
        kind, name = routine.kind, routine.name
        if shadow is None or (
            kind == "method" and not routine.backend and not _is_method_of(routine, module)
        ):
            return False
        if kind == "call":
            self._modules.look(shadow, module, top)
        elif name not in names.READERS:
            self._modules.glance(shadow, module, top)
        is_call_impl = name == names.CALL_IMPL and top is not None and top.kind == "call"
        args = top.args if top and is_call_impl else self._read_arguments(routine, variables, 1)
        draft = self._open(kind, routine.function, top, frame, routine)
        draft.shadow, draft.subject, draft.args = shadow, module, args

        if routine.is_generator:
            draft.result = GroupValue("generator", 0)
        elif name in _METHODS_WITH_CLUES and (routine.backend or name == names.LOAD_ONE):
            self._clues.enter_module_method(draft, name, variables)
        if name in names.NAMED_WRITERS or name == "__getattr__":
            if len(routine.positional) > 1:
                key = variables[routine.positional[1]]
                draft.name = key if type(key) is str else key_text(key)
            draft.may_run_hooks = name != "__getattr__" and hooks.has_registration_hooks(shadow.backend)
        elif kind == "call":
            self._note_call(draft, shadow, module)
        elif kind == "init" or name == names.SET_STATE:
            if shadow.first_init is None and (kind == "init" or _is_what_was_copied(frame)):
                shadow.first_init = draft
        elif kind == "forward":
            self._note_forward(draft, shadow, module, top)
        elif kind == "register":
            draft.hook, draft.scope = names.HOOK_REGISTRARS.get(name), "local"
        elif is_call_impl:
            draft.may_run_hooks = bool(top and top.hooks)
        else:
            draft.may_run_hooks = bool(routine.hook_kinds) or name == names.LOAD
            if top is not None and name == names.WORK_BETWEEN_HOOKS:
                top.did_its_work = True
        return True

    def _note_call(self, draft: Draft, shadow: Shadow, module: object) -> None:
        draft.hooks = hooks.count_call_hooks(shadow.backend, shadow.vars(module))
        draft.training = _mode(shadow, module)
        draft.grad_enabled = shadow.backend.is_grad_enabled()
        if shadow.first_call is None:
            shadow.first_call = draft
            self._look_for_holder(shadow, module)

    def _note_forward(self, draft: Draft, shadow: Shadow, module: object, top: Draft | None) -> None:
        draft.training = _mode(shadow, module)
        if top is not None:
            top.did_its_work = True
            if top.subject is module and top.routine and top.routine.name in names.FORWARD_CALLERS:
                return
        if not any(
            outer.subject is module and outer.kind in ("call", "forward") for outer in self.stack[:-1]
        ):
            # It was called directly, not through __call__ or super().
            draft.hooks = hooks.count_call_hooks(shadow.backend, shadow.vars(module)) or None
            draft.grad_enabled = shadow.backend.is_grad_enabled()
            self._look_for_holder(shadow, module)

    def _look_for_holder(self, shadow: Shadow, module: object) -> None:
        if not shadow.parents and shadow.holder is None:
            nearest = reversed(self.stack[-_MAX_HOLDER_DISTANCE:])
            self._modules.find_holder(
                shadow, module, [d.shadow for d in nearest if d.shadow and d.kind == "forward"]
            )

    def _enter_odd_forward(self, frame: FrameType, routine: Routine, top: Draft) -> bool:
        """A `forward` under another name: a lambda, a partial, or `forward = encode` in the class."""
        if top.routine is None or top.shadow is None or top.routine.name not in names.FORWARD_CALLERS:
            return False
        module = top.subject
        forward = top.shadow.vars(module).get("forward") or class_attribute(type(module), "forward")
        if type(forward) is type(_mode) and "__wrapped__" in vars(forward):
            return False  # a decorator: the real forward comes next
        if first_to_run(forward)[0] is not routine.code:
            return False
        variables = variables_at_entry(frame, routine)
        has_self = bool(routine.positional) and variables.get(routine.positional[0]) is module
        args = self._read_arguments(routine, variables, int(has_self))
        draft = self._open("forward", routine.function, top, frame, routine)
        draft.subject, draft.args, draft.training = module, args, _mode(top.shadow, module)
        top.did_its_work = True
        return True

    def _finish_method(self, draft: Draft, routine: Routine, shadow: Shadow) -> None:
        kind, name, module = draft.kind, draft.name, draft.subject
        if kind == "getattr":
            if draft.error is None:
                for registry in REGISTRIES:
                    if name in shadow.entries[registry]:
                        draft.registry = registry
        elif name is not None and kind != "hook" and routine.name in names.NAMED_WRITERS:
            place = self._modules.read_entry(shadow, module, name, draft)
            if draft.error is None and kind != "method":
                draft.registry = place
        elif kind == "register" or routine.role is Role.HANDLE:
            self._modules.compare(shadow, module, draft)
        elif kind == "call" or kind == "forward":
            self._modules.glance(shadow, module, draft)
        elif routine.name not in names.READERS:
            self._modules.look(shadow, module, draft)
            if routine.name == names.SET_STATE:
                self._modules.read_attributes(shadow, module, draft)
            elif kind == "init" and routine.backend is None:
                self._modules.read_filled_containers(shadow, module, draft)


def _is_method_of(routine: Routine, module: object) -> bool:
    """False for another class's static method that merely takes a module."""
    return routine.positional[0] == "self" or any(
        class_name(cls) == routine.owner for cls in mro(type(module))
    )


def _is_what_was_copied(frame: FrameType) -> bool:
    """In a `__setstate__`: whether deepcopy will return this module, and not something that contains it."""
    rebuilder = frame.f_back
    copier = rebuilder and rebuilder.f_back
    if copier is None or copier.f_back is None or copier.f_code is not copy.deepcopy.__code__:
        return False
    return copier.f_back.f_globals is not copier.f_globals


def _mode(shadow: Shadow, module: object) -> bool | None:
    training = shadow.vars(module).get("training")
    return training if type(training) is bool else None
