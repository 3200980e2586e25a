"""What each function means to the recorder. Its handler is chosen once, when it is first seen."""

import inspect
from collections.abc import Sequence
from types import FrameType, FunctionType, ModuleType
from typing import Any

from tracer.capture import names, own_modules
from tracer.capture.backends import Backend
from tracer.capture.inspection import class_dict, class_name, is_subclass, mro, wraps_code
from tracer.capture.logger.functions import functionals, helpers, unrecorded
from tracer.capture.logger.functions.callee import Callee, Native, Role
from tracer.capture.logger.modules import hooks, methods
from tracer.capture.logger.tensors import backward, optimizers
from tracer.capture.origins import Origins, is_tracer_file
from tracer.trace.events import Kind

# Python 3.12 runs these without a frame, and both event sources must give the same trace.
_COMPREHENSIONS = {"<listcomp>", "<dictcomp>", "<setcomp>", "<genexpr>"}
_ASYNC = inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR


class FunctionClassifier:
    def __init__(self, origins: Origins, backends: Sequence[Backend], is_watching: bool) -> None:
        self._is_watching = is_watching
        self.origins = origins
        self.callees: dict[int, Callee] = {}
        # Builtins that are never events, and by id the classes whose builtin methods never are.
        self.idle_functions: set[object] = set()
        self.idle_classes: dict[int, type] = {}
        self._natives: dict[object, Native | None] = {}
        self._backends = backends

    def callee_of(self, frame: FrameType) -> Callee:
        code = frame.f_code
        callee = self.callees.get(id(code))
        if callee is None:
            file = code.co_filename
            callee = Callee(code, self.origins.of(file), self.origins.backend_of(file))
            if callee.is_models:
                _classify_by_package(callee, frame.f_globals, self._backends)
            _classify(callee, frame.f_globals)
            callee.is_unrecorded = unrecorded.is_unrecorded(callee.enter)
            callee.role = _role(callee)
            callee.always_traced = self._is_always_traced(callee)
            callee.is_idle = not (callee.enter or callee.role) and callee.origin in ("backend", "python")
            callee.is_ours = is_tracer_file(file)
            is_named_as_hook = callee.name == "__call__" or "hook" in callee.name
            callee.is_no_hook = callee.is_ours or (callee.backend is not None and not is_named_as_hook)
            self.callees[id(code)] = callee
        return callee

    def stop_watching(self) -> None:
        self._is_watching = False
        for callee in list(self.callees.values()):
            callee.always_traced = self._is_always_traced(callee)

    def _is_always_traced(self, callee: Callee) -> bool:
        is_watched = callee.kind in ("function", "backward") or callee.origin in ("user", "library")
        return bool(callee.role) or callee.is_unrecorded or (is_watched and self._is_watching)

    def native_function(self, builtin: Any) -> Native | None:
        """For a builtin that is bound to no object."""
        if builtin not in self._natives:
            self._natives[builtin] = next(
                filter(None, (_as_native(builtin, b) for b in self._backends)), None
            )
            if self._natives[builtin] is None:
                self.idle_functions.add(builtin)
        return self._natives[builtin]

    def native_method(self, name: str, cls: type) -> Native | None:
        for backend in self._backends:
            if is_subclass(backend.tensor_class, cls):
                if name not in self._natives:
                    is_op = name[0] != "_" and not is_query(name)
                    self._natives[name] = Native(name, names.TENSOR_NAMESPACE, backend) if is_op else None
                return self._natives[name]
        self.idle_classes[id(cls)] = cls
        return None

    def never_calls_an_op(self, caller: Callee, builtin: Any, owner: object) -> bool:
        """Of a place in the backend's code that has just called this builtin, or a class if it is None."""
        if caller.backend is None:
            return False
        if builtin is None or builtin in self.idle_functions:
            return True
        name = builtin.__name__
        is_method = owner is not None and type(owner) is not ModuleType
        return is_method and (is_query(name) or not hasattr(caller.backend.tensor_class, name))


def _as_native(builtin: Any, backend: Backend) -> Native | None:
    name, home = builtin.__name__, builtin.__module__
    # Python's own builtins, such as `len`, need not be searched for.
    functional = backend.namespace(names.FUNCTIONAL) if home != "builtins" else {}
    alias = next((key for key, value in functional.items() if value is builtin), None)
    if home == backend.name and builtin.__qualname__.startswith(names.NATIVE_OP_OWNER):
        is_op = True
    else:
        is_op = home in names.NATIVE_OP_MODULES and backend.is_native
    is_step = (is_op or alias) and not is_query(name) and not is_query(alias or "")
    return Native(name, str(home), backend, alias) if is_step else None


def is_query(name: str) -> bool:
    return name in names.QUERIES or name.startswith(names.QUERY_PREFIXES)


def _classify_by_package(callee: Callee, module_globals: dict[str, Any], backends: Sequence[Backend]) -> None:
    """einops is no part of the model's code: its functions are ops."""
    if module_globals.get("__package__") in (helpers.EINOPS, f"{helpers.EINOPS}.layers"):
        callee.is_models = callee.may_be_helper = False
        if callee.function in helpers.EINOPS_FUNCTIONS:
            callee.enter, callee.kind = helpers.enter_einops, "function"
    elif callee.origin == "library":
        helpers.classify_in_library(callee, module_globals, backends)


def _classify(callee: Callee, module_globals: dict[str, Any]) -> None:
    code, name = callee.code, callee.name
    if name == "<module>":
        # Importing a library builds tensors and modules of its own. A script that a library runs is not that.
        if callee.origin != "user" and module_globals.get("__name__") != "__main__":
            callee.enter = unrecorded.enter_silently
    elif name in _COMPREHENSIONS or code.co_flags & _ASYNC or not code.co_flags & inspect.CO_OPTIMIZED:
        return
    elif callee.origin == "python":
        if callee.function == "Thread.start":
            callee.enter = unrecorded.enter_thread_start
    elif callee.backend:
        _classify_backend_code(callee, callee.backend, module_globals)
    elif own_modules.MARKED and callee.positional and (known_as := own_modules.name_in_marked_class(code)):
        _as_own_modules_method(callee, known_as)
    elif callee.positional and (callee.owner or name in names.METHOD_KINDS):
        _as_method(callee)
    elif callee.may_be_helper:
        callee.enter = helpers.enter_helper


def _role(callee: Callee) -> Role | None:
    name = callee.name
    if callee.origin == "python" or callee.is_generator and callee.backend is None:
        return None
    if callee.function in names.FETCHERS:
        return "fetch"
    if callee.function == names.SCALE and callee.backend:
        return "scale"
    if callee.function in names.LOADER_METHODS and callee.backend:
        return "loader"
    if name in names.SCHEDULER_METHODS and callee.backend and names.SCHEDULERS in callee.code.co_filename:
        return "scheduler"
    if name == "__getitem__" and callee.owner and callee.namespace is None:
        return "sample"
    if callee.enter is None or callee.is_unrecorded:
        return None
    if callee.kind in ("call", "forward"):
        return "call"
    if callee.kind == "backward":
        return "backward" if callee.namespace and name == "backward" else None
    if callee.kind == "function":
        is_loss = name.endswith(names.LOSS_SUFFIXES)
        return "loss" if is_loss else "between_rounds" if callee.namespace == names.INITIALISERS else None
    if name == names.OPTIMIZER_STEP and callee.owner:
        return "step"
    if callee.backend is None:
        return "between_rounds" if callee.kind == "init" else None
    if name == names.CLEAR:
        return "clear"
    return None if name in names.READERS or callee.kind == "kernel" else "between_rounds"


def _as_method(callee: Callee, kind: Kind | None = None) -> None:
    callee.kind = kind or names.METHOD_KINDS.get(callee.name, "method")
    callee.calls_forward = callee.name in names.FORWARD_CALLERS
    callee.enter = methods.handler_for(callee)


def _as_own_modules_method(callee: Callee, name: str) -> None:
    kind = "register" if name in names.HOOK_REGISTRARS else names.OWN_METHOD_KINDS.get(name)
    if kind in ("setattr", "getattr") and len(callee.positional) < 2:
        kind = None
    if kind == "call" or (kind is None and name not in names.METHOD_KINDS):
        callee.calls_hooks = names.OWN_HOOKS  # any method may be the one to which __call__ leaves them
    _as_method(callee, kind)
    callee.calls_forward = callee.calls_forward or kind == "call"


def _classify_backend_code(callee: Callee, backend: Backend, module_globals: dict[str, Any]) -> None:
    name = callee.name
    callee.starts_engine = backend.is_native and names.RUN_ENGINE in callee.code.co_names
    callee.calls_hooks = ("tensor",) if callee.starts_engine else names.HOOK_CALLERS.get(callee.function, ())
    owner = module_globals.get(callee.owner or "")
    cls = owner if is_subclass(type, type(owner)) else None

    def inherits(base: type | None) -> bool:
        return cls is not None and base is not None and is_subclass(base, cls)

    is_tensor_method = any(
        wraps_code(class_dict(base).get(name), callee.code) for base in mro(backend.tensor_class)
    )
    if backend.is_native and (aside := unrecorded.handler_to_step_aside(callee, backend)):
        callee.enter = aside
    elif callee.function == names.REMOVE_HANDLE:
        callee.enter = hooks.enter_removal
    elif callee.function == names.SWAP_TENSORS:
        callee.enter = unrecorded.enter_swap
    elif is_tensor_method and name in names.SILENT_TENSOR_METHODS:
        callee.enter = unrecorded.enter_silently
    elif inherits(backend.op_class):
        if name == "forward":
            callee.enter, callee.kind = functionals.enter_kernel, "kernel"
        elif name == "backward":
            callee.enter, callee.kind = backward.enter_node, "backward"
    elif inherits(backend.optimizer_class):
        if name in optimizers.HANDLERS:
            callee.enter = optimizers.HANDLERS[name]
    elif cls is backend.module_class or (
        cls is None and wraps_code(class_dict(backend.module_class)["forward"], callee.code)
    ):
        _as_method(
            callee, "register" if name in names.HOOK_REGISTRARS else names.MODULE_METHOD_KINDS.get(name)
        )
    elif is_tensor_method or cls is None:
        _classify_function(callee, backend, module_globals, is_tensor_method)
    elif name == "__call__" or not callee.positional:
        return  # a compiled model's `__call__` only leads on to Module's
    elif inherits(backend.module_class) or class_name(cls).endswith(names.MIXIN_SUFFIX):
        _as_method(callee)


def _classify_function(
    callee: Callee, backend: Backend, module_globals: dict[str, Any], is_tensor_method: bool
) -> None:
    name = callee.name
    homes = [
        spelling
        for submodule, spelling in names.NAMESPACES.items()
        if wraps_code(backend.namespace(submodule).get(name), callee.code)
        and (submodule != names.FFT or module_globals is backend.namespace(submodule))
    ]
    if is_tensor_method and homes[:1] != ["F"]:
        homes = [names.TENSOR_NAMESPACE]
    if module_globals is backend.namespace(names.FUNCTIONAL):
        # PyTorch's F.max_pool2d is a dispatcher from another file, which passes on to `_max_pool2d`.
        public = module_globals.get(name[1:])
        if name[0] == "_" and type(public) is FunctionType and public.__globals__ is not module_globals:
            name = name[1:]
    if (
        not homes
        or is_query(name)
        or callee.is_generator
        or (name[0] == "_" and name not in names.SPECIAL_METHODS)
    ):
        return
    callee.namespace, callee.kind = homes[0], "function"
    if name != callee.name:
        callee.name = callee.function = name
    if (homes[0], name) in names.BACKWARD_ENTRIES:
        callee.enter, callee.kind = backward.enter_pass, "backward"
    elif (homes[0], name) in names.STATE_FUNCTIONS:
        callee.enter, callee.kind = functionals.enter_state_function, "method"
    elif name in names.HOOK_REGISTRARS:
        callee.enter, callee.kind = hooks.enter_registration, "register"
    else:
        callee.enter = functionals.handler_for_op(callee)
