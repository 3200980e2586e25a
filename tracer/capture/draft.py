"""An event while it is being recorded."""

from __future__ import annotations

from dataclasses import dataclass
from types import CodeType, FrameType
from typing import TYPE_CHECKING, Any, Literal

from tracer.trace import HookKind, Kind, Load
from tracer.trace.values import Argument, TensorValue, Value

if TYPE_CHECKING:
    from tracer.capture.modules import Shadow
    from tracer.capture.routines import Routine

# A speed trick: `make(Argument, (value, name))` skips a named tuple's constructor, which is Python code.
# Every field must be given.
make = tuple.__new__


@dataclass(slots=True, eq=False, repr=False)
class Draft:
    """Most fields mean what they do in `Event`."""

    kind: Kind
    function: str
    parent: Draft | None
    frame: FrameType | None  # until the call is over
    routine: Routine | None  # None for native code

    step: int = 0  # given when the trace is assembled
    end: int | None = None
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
    thread: int = 0
    started_by: Draft | None = None

    # The call site: the code, the offset of the instruction in it, and whether it made the call itself.
    caller: CodeType | None = None
    caller_offset: int = 0
    called_directly: bool = False

    # Live objects, which `release` drops when the call is over.
    subject: Any = None  # the module whose method this is
    offered: Any = None  # what a hook's result would replace
    optimizer_object: Any = None
    key_lists: tuple[object, object] | None = None  # a load's missing and unexpected keys

    silent: bool = False  # nothing inside is recorded
    may_run_hooks: bool = False
    did_its_work: bool = False  # tells a pre-hook from a post-hook when one function is both
    hook_runs: dict[tuple[str, int, int], int] | None = None
    node_numbers: dict[int, int] | None = None

    def release(self) -> None:
        self.frame = self.subject = self.offered = self.optimizer_object = self.key_lists = None
