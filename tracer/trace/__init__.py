"""A Trace: frozen data that says what a program did. docs/trace-format.md describes every field.

It knows no view. `tracer.Trace`, which users get, adds the methods that show and save it.
"""

import bisect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, wraps
from typing import TYPE_CHECKING, Literal, TypeVar

from tracer.trace.events import Event
from tracer.trace.lines import CallLines, Function
from tracer.trace.tables import (
    Change,
    ClassInfo,
    Crossing,
    Expression,
    Failure,
    Gradient,
    Graph,
    ModuleInfo,
    NonFinite,
    OptimizerInfo,
    ParameterStats,
    Round,
    SourceFile,
    Thinned,
    Unsaved,
    Untraced,
    Values,
    Write,
)
from tracer.trace.values import Summary, TensorValue

if TYPE_CHECKING:  # the default view has neither, and does not wait for their import
    from tracer.trace.pictures import Thumbnail
    from tracer.trace.training import Training

Phase = Literal["build", "forward", "backward", "state"]
Detail = Literal["story", "calls", "all"]
T = TypeVar("T")


@dataclass(frozen=True, repr=False)
class Trace:
    """Its tables refer to each other by index, and to events by step."""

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
    values: Values = "none"
    has_sources: bool = True  # False if it lacks the data flow: sources, writes, operators, backward nodes
    summaries: tuple[Summary, ...] = ()
    writes: tuple[Write, ...] = ()
    gradients: tuple[Gradient, ...] = ()
    crossings: tuple[Crossing, ...] = ()
    expressions: tuple[Expression, ...] = ()
    functions: tuple[Function, ...] = ()
    call_lines: tuple[CallLines, ...] = ()  # in the order of their steps
    unheard: tuple[Untraced, ...] = ()
    other_backend: str | None = None  # one that could import the program too, where it was recorded
    rounds: tuple[Round, ...] = ()  # those that have steps
    losses: tuple[float | None, ...] = ()  # one for each round, thinned or not
    evaluations: tuple[int, ...] = ()  # the rounds that had a loss and did not train
    checkups: tuple[ParameterStats, ...] = ()
    thinned: tuple[Thinned, ...] = ()
    non_finite: NonFinite | None = None  # `record()` does not look for it
    training: "Training | None" = None  # the default view does not record it
    batches_per_pass: int | None = None  # if --batches cut a pass over a DataLoader
    thumbnails: "tuple[Thumbnail, ...]" = ()  # pictures of tensors, if they were asked for
    redacted: bool = field(default=False, compare=False)  # it holds only what may be shared
    unsaved: Unsaved = field(default=Unsaved(), compare=False, metadata={"is_saved": False})

    def __repr__(self) -> str:
        remark = "" if self.complete else ", incomplete"
        return f"<Trace of {len(self.events):,} events on {self.backend}{remark}>"

    def __getstate__(self) -> dict[str, object]:
        """A pickle or a copy leaves out what was computed from the fields."""
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def event(self, step: int) -> Event:
        """The event with this step number."""
        return self._by_step[step]

    def children(self, step: int | None) -> list[Event]:
        """The events directly inside a step; the outermost ones for None."""
        return list(self._children.get(step, ()))

    def round_of(self, step: int) -> int | None:
        """The number of the round that a step is in, from 1; None outside any."""
        place = bisect.bisect_left(self._round_starts, step)
        return self.rounds[place - 1].number if place and step <= self.rounds[place - 1].until else None

    def summary(self, tensor: TensorValue) -> Summary | None:
        """What was in a tensor where the trace mentions it, if its numbers were read."""
        return None if tensor.summary is None else self.summaries[tensor.summary]

    def lines_of(self, step: int) -> CallLines | None:
        """The statements that a call ran; None if they were not recorded."""
        return self._lines_by_step.get(step)

    @cached_property
    def _lines_by_step(self) -> dict[int, CallLines]:
        return {each.step: each for each in self.call_lines}

    @cached_property
    def _round_starts(self) -> list[int]:
        return [each.after for each in self.rounds]

    @cached_property
    def _by_step(self) -> dict[int, Event]:
        return {event.step: event for event in self.events}

    @cached_property
    def _children(self) -> dict[int | None, list[Event]]:
        children: dict[int | None, list[Event]] = {}
        for event in self.events:
            children.setdefault(event.parent, []).append(event)
        return children


def once_per_trace(compute: Callable[[Trace], T]) -> Callable[[Trace], T]:
    """As `cached_property`, for a function of a trace. Its callers share the result, and never change it."""
    name = f"_{compute.__module__}.{compute.__name__}"

    @wraps(compute)
    def cached(trace: Trace) -> T:
        known: dict[str, T] = vars(trace)
        if name not in known:
            known[name] = compute(trace)
        return known[name]

    return cached
