"""One way in: a kind of figure, written in one of the languages that need no Graphviz."""

from typing import Literal

from tracer.analysis.focus import Focused
from tracer.errors import TracerError
from tracer.views.diagrams.chart import Chart
from tracer.views.diagrams.classes import classes_chart
from tracer.views.diagrams.dot import chart_dot, sequence_dot
from tracer.views.diagrams.graph import graph_chart
from tracer.views.diagrams.mermaid import classes_mermaid, flowchart_mermaid, sequence_mermaid
from tracer.views.diagrams.sequence import sequence
from tracer.views.diagrams.sequence_layout import layout_sequence
from tracer.views.diagrams.tree import tree_chart

FigureKind = Literal["sequence", "tree", "classes", "graph"]


def figure_dot(shown: Focused, kind: FigureKind, *, at: int | None = None, ascii: bool = False) -> str:
    if kind == "sequence":
        return sequence_dot(layout_sequence(shown, ascii=ascii))
    return chart_dot(_chart(shown, kind, at), ascii=ascii)


def figure_mermaid(shown: Focused, kind: FigureKind, *, at: int | None = None, ascii: bool = False) -> str:
    if kind == "sequence":
        return sequence_mermaid(sequence(shown, ascii=ascii))
    write = classes_mermaid if kind == "classes" else flowchart_mermaid
    return write(_chart(shown, kind, at), ascii=ascii)


def _chart(shown: Focused, kind: FigureKind, at: int | None) -> Chart:
    if at is not None and not 1 <= at <= len(shown.whole.events):
        raise TracerError(f"there is no step {at}: this trace has {len(shown.whole.events):,} steps, from 1.")
    if kind == "classes":
        return classes_chart(shown)
    return tree_chart(shown, at) if kind == "tree" else graph_chart(shown, at)
