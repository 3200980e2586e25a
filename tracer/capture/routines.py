"""What each function means to the recorder, decided once per code object or builtin."""

import enum
import inspect
from collections.abc import Sequence
from types import CodeType, FrameType, FunctionType
from typing import Any, NamedTuple

from tracer.capture import names
from tracer.capture.backend import Backend
from tracer.capture.inspection import class_dict, class_name, is_subclass, mro, wraps_code
from tracer.capture.origins import Origins
from tracer.trace import Kind, Origin

# Python 3.12 runs these without a frame, and both event sources must give the same trace.
_COMPREHENSIONS = {"<listcomp>", "<dictcomp>", "<setcomp>", "<genexpr>"}
_ASYNC = inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR


class Role(enum.Enum):
    METHOD = enum.auto()  # a module's method, if the first argument turns out to be a module
    HELPER = enum.auto()  # the user's plain function: recorded inside modules, if it does anything
    FUNCTION = enum.auto()  # a functional, a tensor op, an optimizer's method
    OP = enum.auto()  # minitorch's kernel or backward node
    SILENT = enum.auto()  # an import or the like: nothing inside is recorded
    HANDLE = enum.auto()
    SWAP = enum.auto()
    THREAD_START = enum.auto()


class Routine:
    def __init__(self, code: CodeType, origin: Origin, backend: Backend | None) -> None:
        self.code = code  # held, so that its id stays its own
        self.origin = origin
        self.backend = backend
        self.name = code.co_name
        self.function = code.co_qualname
        self.role: Role | None = None
        self.kind: Kind = "method"
        self.namespace: str | None = None
        self.is_generator = bool(code.co_flags & inspect.CO_GENERATOR)
        self.is_idle = False  # it is never an event, unless it is called as a hook
        self.hook_kinds = names.HOOK_CALLERS.get(self.function, ()) if backend else ()

        # "<string>" is code that namedtuple, dataclass and their like generate.
        self.may_be_helper = origin == "user" and not self.is_generator and code.co_filename != "<string>"

        owner = self.function.rpartition(".")[0].rpartition(".")[2]
        self.owner = None if owner in ("", "<locals>") else owner
        count = code.co_argcount + code.co_kwonlyargcount
        self.positional = code.co_varnames[: code.co_argcount]
        self.keyword_only = code.co_varnames[code.co_argcount : count]
        rest = iter(code.co_varnames[count:])
        self.star_args = next(rest) if code.co_flags & inspect.CO_VARARGS else None
        self.star_kwargs = next(rest) if code.co_flags & inspect.CO_VARKEYWORDS else None


class Native(NamedTuple):
    """A builtin of the backend. One that nn.functional offers directly has a `functional` name too."""

    name: str
    namespace: str
    backend: Backend
    functional: str | None = None


class Catalogue:
    def __init__(self, backends: Sequence[Backend]) -> None:
        self.origins = Origins(backends)
        self.routines: dict[int, Routine] = {}
        self.natives: dict[Any, Native | None] = {}
        # The ids of builtins, and of the classes that own builtin methods, that are never events. The
        # objects are held so that the ids stay theirs.
        self.idle_builtins: dict[int, object] = {}
        self._backends = backends

    def routine(self, frame: FrameType) -> Routine:
        code = frame.f_code
        routine = self.routines.get(id(code))
        if routine is None:
            file = code.co_filename
            routine = Routine(code, self.origins.of(file), self.origins.backend_of(file))
            _classify(routine, frame.f_globals)
            routine.is_idle = routine.role is None and routine.origin in ("backend", "python")
            self.routines[id(code)] = routine
        return routine

    def native_function(self, builtin: Any) -> Native | None:
        """For a builtin that is bound to no object."""
        self.natives[builtin] = None
        name, home = builtin.__name__, builtin.__module__
        for backend in self._backends:
            functional = backend.namespace(names.FUNCTIONAL)
            alias = next((key for key, value in functional.items() if value is builtin), None)
            if home == backend.name and builtin.__qualname__.startswith(names.NATIVE_OP_OWNER):
                is_op = True
            else:
                is_op = home in names.NATIVE_OP_MODULES and backend.op_class is None
            if (is_op or alias) and not is_query(name) and not is_query(alias or ""):
                self.natives[builtin] = Native(name, str(home), backend, alias)
        return self.natives[builtin]


def is_query(name: str) -> bool:
    return name in names.QUERIES or name.startswith(names.QUERY_PREFIXES)


def _classify(routine: Routine, module_globals: dict[str, Any]) -> None:
    code, name = routine.code, routine.name
    if name == "<module>":
        # Importing a library builds tensors and modules of its own. A script that a library runs is not that.
        if routine.origin != "user" and module_globals.get("__name__") != "__main__":
            routine.role = Role.SILENT
    elif name in _COMPREHENSIONS or code.co_flags & _ASYNC or not code.co_flags & inspect.CO_OPTIMIZED:
        return
    elif routine.origin == "python":
        if routine.function == "Thread.start":
            routine.role = Role.THREAD_START
    elif routine.backend:
        _classify_backend_code(routine, routine.backend, module_globals)
    elif routine.positional and (routine.owner or name in ("__init__", "forward")):
        _as_method(routine)
    elif routine.may_be_helper:
        routine.role = Role.HELPER


def _as_method(routine: Routine) -> None:
    routine.role = Role.METHOD
    routine.kind = (
        "init" if routine.name == "__init__" else "forward" if routine.name == "forward" else "method"
    )


def _classify_backend_code(routine: Routine, backend: Backend, module_globals: dict[str, Any]) -> None:
    name = routine.name
    owner = module_globals.get(routine.owner or "")
    cls = owner if is_subclass(type, type(owner)) else None

    def inherits(base: type | None) -> bool:
        return cls is not None and base is not None and is_subclass(base, cls)

    is_tensor_method = any(
        wraps_code(class_dict(base).get(name), routine.code) for base in mro(backend.tensor_class)
    )
    if routine.function == names.REMOVE_HANDLE:
        routine.role = Role.HANDLE
    elif routine.function == names.SWAP_TENSORS:
        routine.role = Role.SWAP
    elif is_tensor_method and name in names.SILENT_TENSOR_METHODS:
        routine.role = Role.SILENT
    elif inherits(backend.op_class):
        if name in ("forward", "backward"):
            routine.role, routine.kind = Role.OP, "kernel" if name == "forward" else "backward"
    elif inherits(backend.optimizer_class):
        if name in names.OPTIMIZER_METHODS:
            routine.role, routine.namespace = Role.FUNCTION, names.OPTIMIZER_NAMESPACE
    elif cls is backend.module_class or (
        cls is None and wraps_code(class_dict(backend.module_class)["forward"], routine.code)
    ):
        _as_method(routine)
        routine.kind = "register" if name in names.HOOK_REGISTRARS else routine.kind
        routine.kind = names.MODULE_METHOD_KINDS.get(name, routine.kind)
    elif is_tensor_method or cls is None:
        _classify_function(routine, backend, module_globals, is_tensor_method)
    elif routine.positional and (
        inherits(backend.module_class) or class_name(cls).endswith(names.MIXIN_SUFFIX)
    ):
        _as_method(routine)


def _classify_function(
    routine: Routine, backend: Backend, module_globals: dict[str, Any], is_tensor_method: bool
) -> None:
    name = routine.name
    homes = [
        spelling
        for submodule, spelling in names.NAMESPACES.items()
        if wraps_code(backend.namespace(submodule).get(name), routine.code)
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
        or routine.is_generator
        or (name[0] == "_" and name not in names.OPERATORS)
    ):
        return
    routine.role, routine.namespace, routine.kind = Role.FUNCTION, homes[0], "function"
    if name != routine.name:
        routine.name = routine.function = name
    if (homes[0], name) in names.BACKWARD_ENTRIES:
        routine.kind = "backward"
    elif (homes[0], name) in names.STATE_FUNCTIONS:
        routine.kind = "method"
    elif name in names.HOOK_REGISTRARS:
        routine.kind = "register"
