"""An Event: one call, from entry to return. This is the only place that lists its fields."""

from typing import Literal, NamedTuple

from tracer.trace.values import Argument, TensorValue, Value

Kind = Literal[
    "init", "setattr", "getattr", "add_module", "register", "call",
    "forward", "hook", "function", "kernel", "backward", "method",
]  # fmt: skip
HookKind = Literal[
    "forward_pre", "forward", "backward_pre", "backward", "state_dict_pre",
    "state_dict", "load_pre", "load_post", "registration", "tensor",
]  # fmt: skip
DATA = "data"  # the namespace of a Dataset's `__getitem__`


class SavedEntry(NamedTuple):
    key: str
    shape: tuple[int, ...] | None = None  # None for anything but a tensor


class Load(NamedTuple):
    """What `load_state_dict` was given, and which keys it could not match, even if it then raised."""

    entries: tuple[SavedEntry, ...] = ()
    missing: tuple[str, ...] = ()
    unexpected: tuple[str, ...] = ()


class RuleFacts(NamedTuple):
    """What single rules need to know of a few events. The file has these keys on the event itself."""

    stale: tuple[int, ...] = ()  # at an optimizer's step: the gradients that outlived its previous one
    input_from: tuple[str, ...] = ()  # the autograd nodes that made a classification loss's input
    computed_from: tuple[TensorValue, ...] = ()  # the leaves behind an assigned tensor that has a grad_fn
    discarded: bool | None = None  # an outermost call under no_grad whose result the program threw away


class Event(NamedTuple):
    """One call, from entry to return. Read its fields by name.

    A fact that only a few events have is no field here, but a table of `Trace` that is keyed by step.
    """

    step: int
    kind: Kind
    function: str
    parent: int | None = None
    end: int | None = None  # the last step entered before this call returned; None if it never did
    namespace: str | None = None  # how users spell where a function is from: "F", "nn.init", "Tensor", ...

    module: int | None = None  # the module concerned; for an op, the one that it ran in
    path: str | None = None
    name: str | None = None
    registry: str | None = None

    args: tuple[Argument, ...] = ()
    result: Value | None = None  # None where it was not seen, unlike a returned `values.NONE`
    error: str | None = None

    file: str | None = None  # a key of `Trace.files`; None for native code
    line: int | None = None
    return_line: int | None = None
    caller_file: str | None = None
    caller_line: int | None = None
    indirect: bool = False  # that line made this call through library code that is no event

    hook: HookKind | None = None
    scope: Literal["local", "global"] | None = None
    replaced: bool | None = None
    tensor: int | None = None  # the tensor that a tensor hook belongs to

    hooks: int | None = None  # how many hooks a module call found, or a direct `forward` passed by
    training: bool | None = None
    grad_enabled: bool | None = None

    graph: int | None = None  # an index into `Trace.graphs`
    node: int | None = None  # the node of that graph that a backward step ran

    optimizer: int | None = None  # an index into `Trace.optimizers`
    load: Load | None = None
    for_rules: RuleFacts = RuleFacts()

    thread: int = 0
    started_by: int | None = None  # for a thread's outermost call: the open step that started the thread

    @property
    def stale(self) -> tuple[int, ...]:
        return self.for_rules.stale

    @property
    def input_from(self) -> tuple[str, ...]:
        return self.for_rules.input_from

    @property
    def computed_from(self) -> tuple[TensorValue, ...]:
        return self.for_rules.computed_from

    @property
    def discarded(self) -> bool | None:
        return self.for_rules.discarded
