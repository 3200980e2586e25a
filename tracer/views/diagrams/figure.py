"""One way in: a kind of figure, written in one of the languages that need no Graphviz."""

import dataclasses
import typing
from collections.abc import Iterator
from typing import Literal, NamedTuple, TypeVar

from tracer.analysis.focus import Focus, Focused, focus
from tracer.analysis.phases import levels_down
from tracer.errors import TracerError
from tracer.trace import Detail
from tracer.views.diagrams import mermaid, text
from tracer.views.diagrams.chart import Chart, Direction
from tracer.views.diagrams.classes import classes_chart
from tracer.views.diagrams.dot import chart_dot, drawing_dot
from tracer.views.diagrams.flow import FlowFigure, FlowWriter
from tracer.views.diagrams.flow_layout import LEGIBLE, lay_out, scale
from tracer.views.diagrams.graph import graph_chart
from tracer.views.diagrams.sequence import Sequence, sequence
from tracer.views.diagrams.sequence_layout import layout_sequence
from tracer.views.diagrams.shapes import Drawing
from tracer.views.diagrams.tree import tree_chart

FigureKind = Literal["sequence", "flow", "tree", "classes", "graph"]
PLACED_BY_US = ("sequence", "flow")
_SMALLER_FLOWS = (22, 16, 10)  # boxes

Titled = TypeVar("Titled", Sequence, FlowFigure, Chart)


class Fitted(NamedTuple):
    text: str
    note: str = ""  # how it was folded, if it was


class Figure(NamedTuple):
    shown: Focused
    kind: FigureKind
    at: int | None = None
    ascii: bool = False
    title: str | None = None
    direction: Direction | None = None
    note: str = ""  # goes under it

    def drawing(self) -> Drawing:
        """For a kind in `PLACED_BY_US`. A flow closes blocks until it is legible on a slide."""
        if self.kind == "sequence":
            return layout_sequence(self._sequence())
        writer = self._flow()
        drawings = [lay_out(self._titled(writer.figure()), self.direction)]
        for most in _SMALLER_FLOWS if self.shown.focus.detail == "story" and self.direction is None else ():
            if scale(drawings[-1]) < LEGIBLE:
                drawings.append(lay_out(self._titled(writer.figure(most)), None))
        return max(drawings, key=lambda drawing: round(scale(drawing), 1))

    def dot(self) -> str:
        if self.kind in PLACED_BY_US:
            return drawing_dot(self.drawing())
        return chart_dot(self._chart(), ascii=self.ascii)

    def mermaid(self) -> str:
        if self.kind == "sequence":
            return mermaid.sequence_mermaid(self._sequence())
        if self.kind == "flow":
            return mermaid.flow_mermaid(self._titled(self._flow().figure()), self.direction == "right")
        write = mermaid.classes_mermaid if self.kind == "classes" else mermaid.flowchart_mermaid
        return write(self._chart(), ascii=self.ascii)

    def fitted_mermaid(self) -> Fitted:
        """With as much of the focus as Mermaid accepts."""
        if mermaid.is_accepted(written := self.mermaid()):
            return Fitted(written)
        for coarser in self._coarser_focuses():
            options = f"--detail {coarser.detail}" + f" --depth {coarser.depth}" * (coarser.depth is not None)
            note = f"Mermaid takes {mermaid.LIMITS}, so this is folded to {options}. An .svg holds more."
            folded = self._replace(shown=focus(self.shown.whole, coarser), note=note)
            if mermaid.is_accepted(written := folded.mermaid()):
                return Fitted(written, note)
        raise TracerError(f"Mermaid takes {mermaid.LIMITS}. Choose a part with --module, or write an .svg.")

    def _coarser_focuses(self) -> Iterator[Focus]:
        asked, details = self.shown.focus, typing.get_args(Detail)
        for detail in reversed(details[: details.index(asked.detail)]):
            yield dataclasses.replace(asked, detail=detail)
        if asked.depth is not None:
            deepest = min(asked.depth - 1, max(map(levels_down, self.shown.modules), default=0))
            for depth in (*range(deepest, 0, -1), None):
                yield dataclasses.replace(asked, detail="story", depth=depth)

    def json(self) -> str:
        return self._flow().json()

    def _sequence(self) -> Sequence:
        return self._titled(sequence(self.shown, ascii=self.ascii))

    def _flow(self) -> FlowWriter:
        return FlowWriter(self.shown, self._step(), self.ascii)

    def _chart(self) -> Chart:
        if self.kind == "classes":
            chart = classes_chart(self.shown)
        else:
            chart = (tree_chart if self.kind == "tree" else graph_chart)(self.shown, self._step())
        if self.direction is not None:
            chart.sideways = self.direction == "right"
        return self._titled(chart)

    def _step(self) -> int | None:
        count = len(self.shown.whole.events)
        if self.at is not None and not 1 <= self.at <= count:
            raise TracerError(f"there is no step {self.at}: this trace has {count:,} steps, from 1.")
        return self.at

    def _titled(self, figure: Titled) -> Titled:
        if self.note:
            figure = dataclasses.replace(figure, notes=[*figure.notes, self.note])
        if self.title is None:
            return figure
        return dataclasses.replace(figure, title=text.clean_line([(self.title, "heading")], self.ascii))
