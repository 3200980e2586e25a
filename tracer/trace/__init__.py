"""A Trace: frozen data that says what a program did. docs/trace-format.md describes every field."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple, TextIO

from tracer.gc_tuning import collector_paused
from tracer.trace.values import Argument, TensorValue, Value

Kind = Literal[
    "init", "setattr", "getattr", "add_module", "register", "call",
    "forward", "hook", "function", "kernel", "backward", "method",
]  # fmt: skip
HookKind = Literal[
    "forward_pre", "forward", "backward_pre", "backward", "state_dict_pre",
    "state_dict", "load_pre", "load_post", "registration", "tensor",
]  # fmt: skip
Origin = Literal["user", "library", "backend", "python"]
Phase = Literal["build", "forward", "backward", "state"]
Detail = Literal["story", "calls", "all"]

REGISTRIES = ("_parameters", "_buffers", "_modules")
ATTRIBUTES = "__dict__"


class SavedEntry(NamedTuple):
    key: str
    shape: tuple[int, ...] | None = None  # None for anything but a tensor


class Load(NamedTuple):
    """What `load_state_dict` was given, and which keys it could not match, even if it then raised."""

    entries: tuple[SavedEntry, ...] = ()
    missing: tuple[str, ...] = ()
    unexpected: tuple[str, ...] = ()


class Event(NamedTuple):
    """One call, from entry to return. Read its fields by name: new ones may come between them."""

    step: int
    kind: Kind
    function: str
    parent: int | None = None
    end: int | None = None  # the last step entered before this call returned; None if it never did
    namespace: str | None = None  # how users spell a function's home: "F", "nn.init", "Tensor", ...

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
    stale: tuple[int, ...] = ()  # at its step: the parameters whose gradients outlived its previous step
    input_from: tuple[str, ...] = ()  # the autograd nodes that made a classification loss's input
    computed_from: tuple[TensorValue, ...] = ()  # the leaves behind an assigned tensor that has a grad_fn
    discarded: bool | None = None  # an outermost call under no_grad whose result the program threw away
    load: Load | None = None

    thread: int = 0
    started_by: int | None = None  # for a thread's outermost call: the open step that started the thread


class Change(NamedTuple):
    """An entry of a module's registry, hook dict or `__dict__` was set, or removed if `value` is None."""

    module: int
    registry: str
    name: str
    after: int  # how many steps had been entered by then
    step: int | None = None  # the call that made the change; None outside any call
    value: Value | None = None
    persistent: bool = True  # False for a buffer that `state_dict` leaves out


class ModuleInfo(NamedTuple):
    """One module object, and where it stood when the recording ended."""

    cls: int  # an index into `Trace.classes`
    root: int
    path: str = ""
    variable: str | None = None  # what the program calls it from outside, such as "net"
    detached: bool = False  # it was replaced or deleted, and `path` is where it used to be
    holder: int | None = None  # the module that keeps it without registering it ...
    held_as: str | None = None  # ... and where, such as "layers[0]"
    replica_of: int | None = None
    first_cls: int | None = None  # a lazy layer's class before it became `cls` ...
    cls_since: int = 0  # ... which was after this many steps


class ClassInfo(NamedTuple):
    """A class from some module's chain. `bases` and `mro` index `Trace.classes`, and leave out `object`."""

    name: str
    module: str = ""
    origin: Origin = "user"
    bases: tuple[int, ...] = ()
    mro: tuple[int, ...] = ()


class SourceFile(NamedTuple):
    """The excerpts of one file that the events point into."""

    path: str
    origin: Origin
    lines: Mapping[int, str]
    functions: Mapping[int, int]  # first line -> last line


class GraphNode(NamedTuple):
    name: str
    inputs: tuple[int, ...] = ()
    shape: tuple[int, ...] | None = None
    tensor: int | None = None  # the leaf that an AccumulateGrad node fills
    module: int | None = None  # where the op ran; PyTorch does not tell
    sequence: int = 0  # on PyTorch: its place, from 1, in the order in which this graph's ops ran


class Graph(NamedTuple):
    """An autograd graph, outputs first."""

    nodes: tuple[GraphNode, ...]
    complete: bool = True


class OptimizerInfo(NamedTuple):
    name: str
    parameters: tuple[int, ...] = ()  # every tensor that it ever held


class Failure(NamedTuple):
    """The exception that ended the program, and the last line of the user's code that it passed."""

    type: str
    message: str = ""
    file: str | None = None
    line: int | None = None
    operation: str | None = None  # what failed on that line, such as "add" or "view", if it took tensors
    operands: tuple[Argument, ...] = ()  # named by their source text


@dataclass(frozen=True, repr=False)
class Trace:
    backend: str
    events: tuple[Event, ...]
    complete: bool = True
    gaps: tuple[str, ...] = ()  # why it is not complete
    backend_version: str = ""
    simulated_devices: int = 0
    target: str | None = None  # the command-line arguments that name the program
    flags: tuple[str, ...] = ()  # the others that decide how it runs: "--backend torch", "-- --epochs 1"
    failure: Failure | None = None
    exit_status: int = 0  # from the program's own sys.exit
    modules: tuple[ModuleInfo, ...] = ()
    classes: tuple[ClassInfo, ...] = ()
    changes: tuple[Change, ...] = ()
    graphs: tuple[Graph, ...] = ()
    optimizers: tuple[OptimizerInfo, ...] = ()
    updated_by_hand: tuple[int, ...] = ()  # parameters with gradients that changed, though in no optimizer
    files: Mapping[str, SourceFile] = field(default_factory=dict)

    def __repr__(self) -> str:
        remark = "" if self.complete else ", incomplete"
        return f"<Trace of {len(self.events):,} events on {self.backend}{remark}>"

    def event(self, step: int) -> Event:
        """The event with this step number."""
        return self._by_step[step]

    def children(self, step: int | None) -> list[Event]:
        """The events directly inside a step; the outermost ones for None."""
        return list(self._children.get(step, ()))

    def show(
        self,
        *,
        phase: Phase | None = None,
        module: str | None = None,
        depth: int | None = None,
        detail: Detail = "story",
        ascii: bool = False,
        file: TextIO | None = None,
    ) -> None:
        """Print the call trace and the module tree. The options are the command line's focus flags."""
        from tracer.analysis.focus import Focus, focus
        from tracer.ui.terminal import show

        with collector_paused():
            show(focus(self, Focus(phase, module, depth, detail)), ascii=ascii, file=file)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the whole trace as JSON, or as the stepper page if the name ends in .html.

        An existing file is replaced whole or not at all.
        """
        from tracer.analysis.focus import Focus
        from tracer.output import write_whole
        from tracer.trace.file import save

        if os.fspath(path).lower().endswith(".html"):
            from tracer.views.page import page

            with collector_paused():
                write_whole(path, page(self, Focus()))
        else:
            save(self, path)

    def _repr_html_(self) -> str:
        """In a notebook, a trace shows itself as the stepper page."""
        from tracer.analysis.focus import Focus
        from tracer.views.page import inline_page

        return inline_page(self, Focus())

    @cached_property
    def _by_step(self) -> dict[int, Event]:
        return {event.step: event for event in self.events}

    @cached_property
    def _children(self) -> dict[int | None, list[Event]]:
        children: dict[int | None, list[Event]] = {}
        for event in self.events:
            children.setdefault(event.parent, []).append(event)
        return children
