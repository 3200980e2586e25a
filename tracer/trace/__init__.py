"""A Trace: frozen data that says what a program did. docs/trace-format.md describes every field."""

import bisect
import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Literal, TextIO

from tracer.gc_tuning import collector_paused
from tracer.trace.events import Event
from tracer.trace.tables import (
    Change,
    Checkup,
    ClassInfo,
    Crossing,
    Expression,
    Failure,
    Gradient,
    Graph,
    ModuleInfo,
    NonFinite,
    OptimizerInfo,
    Round,
    SourceFile,
    Thinned,
    Unheard,
    Unsaved,
    Values,
    Write,
)
from tracer.trace.values import Summary, TensorValue

if TYPE_CHECKING:
    from tracer.ui.displays import Picture

Phase = Literal["build", "forward", "backward", "state"]
Detail = Literal["story", "calls", "all"]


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
    values: Values | None = None  # None for an older trace, which has none of the following
    summaries: tuple[Summary, ...] = ()
    writes: tuple[Write, ...] = ()
    gradients: tuple[Gradient, ...] = ()
    crossings: tuple[Crossing, ...] = ()
    expressions: tuple[Expression, ...] = ()
    unheard: tuple[Unheard, ...] = ()
    other_backend: str | None = None  # one that could import the program too, where it was recorded
    rounds: tuple[Round, ...] = ()  # those that have steps
    losses: tuple[float | None, ...] = ()  # one for each round, thinned or not
    evaluations: tuple[int, ...] = ()  # the rounds that had a loss and no backward pass
    checkups: tuple[Checkup, ...] = ()
    thinned: tuple[Thinned, ...] = ()
    non_finite: NonFinite | None = None  # only `check` looks for it
    batches_per_pass: int | None = None  # if --batches cut a pass over a DataLoader
    redacted: bool = field(default=False, compare=False)  # it holds only what may be shared
    unsaved: Unsaved = field(default=Unsaved(), compare=False, metadata={"is_saved": False})

    def __repr__(self) -> str:
        remark = "" if self.complete else ", incomplete"
        return f"<Trace of {len(self.events):,} events on {self.backend}{remark}>"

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
            show(focus(self._for_stream(file), Focus(phase, module, depth, detail)), ascii=ascii, file=file)

    def check(
        self,
        *,
        phase: Phase | None = None,
        module: str | None = None,
        depth: int | None = None,
        ascii: bool = False,
        file: TextIO | None = None,
    ) -> None:
        """Print the classic mistakes that the program made, as `tracer check` does."""
        from tracer.analysis.focus import Focus
        from tracer.ui.questions import show_findings

        show_findings(self._for_stream(file), Focus(phase, module, depth), ascii, file)

    def show_values(
        self,
        *,
        module: str | None = None,
        depth: int | None = None,
        detail: Detail = "story",
        ascii: bool = False,
        file: TextIO | None = None,
    ) -> None:
        """Print the loss curve, each layer's output and each parameter, as `tracer values` does."""
        from tracer.analysis.focus import Focus
        from tracer.ui.questions import show_values

        show_values(self._for_stream(file), Focus(None, module, depth, detail), ascii, file)

    def why(self, subject: str | int, *, ascii: bool = False, file: TextIO | None = None) -> None:
        """Print the history of a name such as "conv2.weight", or of a step's result, as `tracer why` does."""
        from tracer.ui.questions import show_history

        show_history(self._for_stream(file), str(subject), ascii, file)

    def draw(
        self,
        kind: Literal["sequence", "flow", "tree", "classes", "graph"] = "sequence",
        *,
        at: int | None = None,
        title: str | None = None,
        direction: Literal["down", "right"] | None = None,
        phase: Phase | None = None,
        module: str | None = None,
        depth: int | None = None,
        detail: Detail = "story",
        ascii: bool = False,
    ) -> "Picture":
        """A figure, as `tracer draw` makes it. It shows itself in a notebook, and has `save(path)`."""
        from tracer.analysis.focus import Focus, focus
        from tracer.ui.displays import Picture
        from tracer.views.diagrams.figure import Figure

        shown = focus(self._shareable, Focus(phase, module, depth, detail))
        return Picture(Figure(shown, kind, at, ascii, title, direction))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the whole trace as JSON, or as the stepper page if the name ends in .html.

        Secrets are left out, and a line says what the file reveals. An existing file is replaced whole or not
        at all.
        """
        from tracer.analysis.focus import Focus
        from tracer.ui.saving import save_trace, say_what_it_reveals

        save_trace(self._shareable, Focus(), path)
        say_what_it_reveals(self)

    def _repr_html_(self) -> str:
        """In a notebook, a trace shows itself as the stepper page and the story."""
        from tracer.analysis.focus import Focus
        from tracer.ui.displays import stepper_and_story

        return stepper_and_story(self._shareable, Focus())["text/html"]

    def _for_stream(self, file: TextIO | None) -> "Trace":
        """A terminal may show users their own data. What is printed in a notebook is saved with it."""
        return self._shareable if type(file or sys.stdout).__module__.startswith("ipykernel") else self

    @cached_property
    def _shareable(self) -> "Trace":
        from tracer.trace.redaction import redact

        return redact(self)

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
