"""One way in: a kind of figure, written in one of the languages that need no Graphviz."""

import dataclasses
from typing import Literal, NamedTuple, TypeVar

from tracer.analysis.focus import Focused
from tracer.errors import TracerError
from tracer.views.diagrams import text
from tracer.views.diagrams.chart import Chart, Direction
from tracer.views.diagrams.classes import classes_chart
from tracer.views.diagrams.dot import chart_dot, drawing_dot
from tracer.views.diagrams.flow import FlowFigure, FlowWriter
from tracer.views.diagrams.flow_layout import LEGIBLE, lay_out, scale
from tracer.views.diagrams.graph import graph_chart
from tracer.views.diagrams.mermaid import classes_mermaid, flow_mermaid, flowchart_mermaid, sequence_mermaid
from tracer.views.diagrams.sequence import Sequence, sequence
from tracer.views.diagrams.sequence_layout import layout_sequence
from tracer.views.diagrams.shapes import Drawing
from tracer.views.diagrams.tree import tree_chart

FigureKind = Literal["sequence", "flow", "tree", "classes", "graph"]
PLACED_BY_US = ("sequence", "flow")
_SMALLER_FLOWS = (22, 16, 10)  # boxes

Titled = TypeVar("Titled", Sequence, FlowFigure, Chart)


class Figure(NamedTuple):
    shown: Focused
    kind: FigureKind
    at: int | None = None
    ascii: bool = False
    title: str | None = None
    direction: Direction | None = None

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
            return sequence_mermaid(self._sequence())
        if self.kind == "flow":
            return flow_mermaid(self._titled(self._flow().figure()), self.direction == "right")
        write = classes_mermaid if self.kind == "classes" else flowchart_mermaid
        return write(self._chart(), ascii=self.ascii)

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
        if self.title is None:
            return figure
        return dataclasses.replace(figure, title=text.clean_line([(self.title, "heading")], self.ascii))
