"""`record`, `load`, and the Trace that they give: the frozen data, with methods that show and save it.

Each method imports its view when it is called, so that `import tracer` stays quick.
"""

from __future__ import annotations

import dataclasses
import os
import sys
from functools import cached_property
from typing import TYPE_CHECKING, Literal, TextIO

from tracer import trace as frozen
from tracer.errors import TracerError
from tracer.gc_tuning import collector_paused
from tracer.running import recording
from tracer.running.recording import BACKENDS, DEFAULT_MAX_EVENTS, VALUES, BackendName
from tracer.trace import Detail, Phase
from tracer.trace.tables import Values

if TYPE_CHECKING:
    from tracer.ui.displays import Picture


def record(
    backend: BackendName | None = None,
    max_events: int | None = DEFAULT_MAX_EVENTS,
    values: Values = "summary",
) -> Recording:
    """Record what modules do inside a `with` block. Afterwards, also after an exception, read `.trace`.

    It records whichever of minitorch and PyTorch are imported, unless `backend` names one. A run of more than
    `max_events` (None for no limit) is thinned: rounds that repeat are left out. If that is still too
    much, the rest goes unrecorded, and the trace says that it is incomplete. `values` is what to keep of
    tensors' contents: "none", a "summary", or in "full" also the elements of small ones.
    """
    if backend is not None and backend not in BACKENDS:
        raise TracerError(f"there is no backend {backend!r}. Choose 'minitorch' or 'torch'.")
    if max_events is not None and (type(max_events) is not int or max_events < 1):
        raise TracerError(f"max_events must be a whole number from 1 up, or None, not {max_events!r}.")
    if values not in VALUES:
        raise TracerError(f"values must be 'none', 'summary' or 'full', not {values!r}.")
    return Recording(backend, sys.maxsize if max_events is None else max_events, values)


def load(path: str | os.PathLike[str]) -> Trace:
    """Read a saved trace. Raises TracerError, naming the cause, for anything else."""
    from tracer.trace import file  # with json, which showing a run does without

    return _with_views(file.load(path))


class Recording(recording.Recording):
    """What `record` returns."""

    @cached_property
    def trace(self) -> Trace:
        return _with_views(super().trace)


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class Trace(frozen.Trace):
    """What a program did. docs/python-api.md lists the methods, and docs/trace-format.md the fields."""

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
    ) -> Picture:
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

    def _for_stream(self, file: TextIO | None) -> frozen.Trace:
        """A terminal may show users their own data. What is printed in a notebook is saved with it."""
        shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
        return self._shareable if hasattr(shell, "kernel") and file in (None, sys.stdout) else self

    @cached_property
    def _shareable(self) -> frozen.Trace:
        from tracer.trace.redaction import redact

        return redact(self)


def _with_views(data: frozen.Trace) -> Trace:
    return Trace(**{field.name: getattr(data, field.name) for field in dataclasses.fields(data)})
