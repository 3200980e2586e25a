"""An event while it is being recorded."""

from __future__ import annotations

from types import CodeType, FrameType
from typing import TYPE_CHECKING, Any, Literal

from tracer.trace import HookKind, Kind, Load
from tracer.values import Argument, TensorValue, Value

if TYPE_CHECKING:
    from tracer.capture.modules import Shadow
    from tracer.capture.routines import Routine


class Draft:
    """Most fields mean what they do in `Event`. The defaults are on the class, as few are ever set."""

    step = 0  # given when the trace is assembled
    end: int | None = None
    routine: Routine | None = None  # None for native code
    namespace: str | None = None
    shadow: Shadow | None = None
    name: str | None = None
    registry: str | None = None
    args: tuple[Argument, ...] = ()
    result: Value | None = None
    error: str | None = None
    return_line: int | None = None
    hook: HookKind | None = None
    scope: Literal["local", "global"] | None = None
    replaced: bool | None = None
    tensor: int | None = None
    hooks: int | None = None
    training: bool | None = None
    grad_enabled: bool | None = None
    graph: int | None = None
    node: int | None = None
    optimizer: int | None = None
    stale: tuple[int, ...] = ()
    input_from: tuple[str, ...] = ()
    computed_from: tuple[TensorValue, ...] = ()
    load: Load | None = None
    thread = 0
    started_by: Draft | None = None

    # The call site: the code, the offset of the instruction in it, and whether it made the call itself.
    caller: CodeType | None = None
    caller_offset = 0
    called_directly = False

    # Live objects, which `release` drops when the call is over.
    frame: FrameType | None = None
    subject: Any = None  # the module whose method this is
    offered: Any = None  # what a hook's result would replace
    optimizer_object: Any = None
    key_lists: tuple[object, object] | None = None  # a load's missing and unexpected keys

    silent = False  # nothing inside is recorded
    may_run_hooks = False
    did_its_work = False  # tells a pre-hook from a post-hook when one function is both
    hook_runs: dict[tuple[str, int, int], int] | None = None
    node_numbers: dict[int, int] | None = None

    def __init__(self, kind: Kind, function: str, parent: Draft | None, frame: FrameType) -> None:
        self.kind = kind
        self.function = function
        self.parent = parent
        self.frame = frame

    def release(self) -> None:
        self.frame = self.subject = self.offered = None
        if self.optimizer_object is not None or self.key_lists:
            self.optimizer_object = self.key_lists = None
