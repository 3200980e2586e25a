"""What the recorder knows of a function. `classify` fills it in when the function is first seen."""

import inspect
from collections.abc import Callable
from types import CodeType, FrameType
from typing import Any, Literal, NamedTuple, TypeAlias

from tracer.capture.backends import Backend
from tracer.trace.events import HookKind, Kind
from tracer.trace.tables import Origin
from tracer.trace.values import Argument

Handler: TypeAlias = Callable[[Any, FrameType, "Callee"], object]  # first it gets the CallStack
Role = Literal[
    "call", "loss", "scale", "backward", "clear", "step", "fetch", "sample", "between_rounds",
    "loader", "scheduler",
]  # fmt: skip


class Callee:
    def __init__(self, code: CodeType, origin: Origin, backend: Backend | None) -> None:
        self.code = code  # held, so that its id stays its own
        self.origin = origin
        self.backend = backend
        self.name = code.co_name
        self.function = code.co_qualname
        self.is_generator = bool(code.co_flags & inspect.CO_GENERATOR)

        self.enter: Handler | None = None  # what to do when it is called
        self.kind: Kind = "method"
        self.namespace: str | None = None
        self.role: Role | None = None  # in the program's loops
        self.is_unrecorded = False
        self.always_traced = False  # also in thinned rounds
        self.is_idle = False  # it is never an event, unless it is called as a hook
        self.is_no_hook = False  # once it has been called as something else
        self.is_ours = False  # the tracer's own code
        self.is_models = origin in ("user", "library")  # the model's code, whose variables are logged
        self.calls_hooks: tuple[HookKind, ...] = ()
        self.calls_forward = False
        self.starts_engine = False  # PyTorch's native one, for a backward pass

        # "<string>" is code that namedtuple, dataclass and their like generate.
        self.may_be_helper = origin == "user" and code.co_filename != "<string>"
        self.was_busy = False  # as a helper, it has done something with a tensor or a module
        self.idle_calls = 0
        self.needs_a_tensor = False  # among its arguments, to be a helper

        owner = self.function.rpartition(".")[0].rpartition(".")[2]
        self.owner = None if owner in ("", "<locals>") else owner
        count = code.co_argcount + code.co_kwonlyargcount
        self.positional = code.co_varnames[: code.co_argcount]
        self.shared_arguments: list[tuple[str, dict[int, Argument]]] = [
            (name, {}) for name in self.positional
        ]
        self.keyword_only = code.co_varnames[code.co_argcount : count]
        rest = iter(code.co_varnames[count:])
        self.star_args = next(rest) if code.co_flags & inspect.CO_VARARGS else None
        self.star_kwargs = next(rest) if code.co_flags & inspect.CO_VARKEYWORDS else None
        self.is_all_positional = not (self.star_args or self.keyword_only or self.star_kwargs)


class Native(NamedTuple):
    """A builtin of the backend. One that nn.functional offers directly has a `functional` name too."""

    name: str
    namespace: str
    backend: Backend
    functional: str | None = None
