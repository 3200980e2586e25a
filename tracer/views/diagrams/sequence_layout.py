"""Where everything in a sequence diagram goes. The SVG and DOT emitters only write these shapes down.

Columns are set first, from the widths of the labels. Then each row
sinks until it is below whatever is already drawn above it, so rows in different columns may share a height.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

from tracer.views.diagrams import text
from tracer.views.diagrams.sequence import (
    Actor,
    Call,
    Lifeline,
    LoopEnd,
    LoopStart,
    Note,
    Return,
    Sequence,
)
from tracer.views.diagrams.shapes import (
    LINE,
    MARGIN,
    TOP,
    Box,
    Drawing,
    Group,
    Shape,
    Stroke,
    Text,
    captioned,
)
from tracer.views.rows import Line

BAR = 5  # half the width of an activation bar, and how far a nested one is shifted
PAD = 8
HEAD = 42
SELF_LOOP = 18
STEP = 7  # the least that a row lies below the one before it
TAB = 44
FRAME_GAP = 7
MIN_COLUMN = 84
MAX_COLUMN = 150  # a longer label runs on across idle lifelines, which are interrupted for it
MAX_LABEL = 560
HEADS_EVERY = 560  # the names are repeated before a phase that starts this far below them


_BACK_TO_FRONT = ("lifeline", "loop", "activation")


def layout_sequence(told: Sequence) -> Drawing:
    return _Placer(told, _columns(told)).layout()


def _edge(bars: int, side: int) -> float:
    """How far from a lifeline the innermost of its open bars ends, on the left (-1) or the right (1)."""
    return (bars - 1 + side) * BAR if bars else 0


def _label_width(label: Line) -> float:
    return max(map(text.width, text.wrap(label, MAX_LABEL)), default=0)


def _head_lines(lifeline: Lifeline) -> list[Line]:
    name = [(lifeline.name, "module" if lifeline.role == "module" else "heading")]
    return [name, [(lifeline.cls, "")]] if lifeline.cls else [name]


def _head_width(lifeline: Lifeline) -> float:
    return max(64, max(map(text.width, _head_lines(lifeline))) + 2 * PAD + 4)


def _columns(told: Sequence) -> dict[Actor, float]:
    """The x of each lifeline: no label may reach a bar, nor the lifeline that its arrow comes from."""
    index = {lifeline.actor: number for number, lifeline in enumerate(told.lifelines)}
    bars = [0] * len(index)
    distances: list[dict[int, float]] = [{} for _ in index]  # from lifelines further left

    def reserve(column: int, side: int, room: float, caller: int | None = None) -> None:
        others = range(column + side, len(index) if side > 0 else -1, side)
        wall = next((other for other in others if bars[other] or other == caller), None)
        for other, needed in ((column + side, min(room, MAX_COLUMN)), (wall, room)):
            if other is not None and other in others:
                left, right = sorted((column, other))
                needed += _edge(bars[left], 1) + BAR + PAD
                distances[right][left] = max(distances[right].get(left, 0), needed)

    for row in told.rows:
        call = row.call if isinstance(row, Return) else row
        if isinstance(call, Call):
            caller, callee = index[call.caller], index[call.callee]
            bars[callee] += isinstance(row, Call)
            assert not isinstance(row, LoopEnd)
            room = _label_width(row.label or [])
            if caller != callee:
                reserve(callee, 1 if caller > callee else -1, room + 2 * PAD, caller)
            elif isinstance(row, Call):
                reserve(callee, 1, room + SELF_LOOP + PAD)
            bars[callee] -= isinstance(row, Return)
        elif isinstance(row, Note | LoopStart):
            reserve(index[row.actor], 1, _label_width(row.label) + PAD)
            if isinstance(row, LoopStart):
                reserve(index[row.actor], -1, TAB + 4 * FRAME_GAP)

    heads = [_head_width(lifeline) for lifeline in told.lifelines]
    xs = [MARGIN + max(heads[0] / 2, TAB + 4 * FRAME_GAP if _has_loop(told) else 0)]
    for column in range(1, len(index)):
        beside = xs[-1] + max(MIN_COLUMN, (heads[column - 1] + heads[column]) / 2 + 12)
        xs.append(math.ceil(max([beside, *(xs[left] + far for left, far in distances[column].items())])))
    return dict(zip(index, xs, strict=True))


def _has_loop(told: Sequence) -> bool:
    return any(isinstance(row, LoopStart) and row.actor == told.lifelines[0].actor for row in told.rows)


@dataclass
class _Frame:
    top: float
    left: float
    right: float


class _Placer:
    def __init__(self, told: Sequence, xs: dict[Actor, float]) -> None:
        self._told, self._xs = told, xs
        self._roles = {lifeline.actor: lifeline.role for lifeline in told.lifelines}
        self._groups: list[Group] = []
        self._y: float = TOP  # of the latest row
        self._skyline: list[tuple[float, float, float]] = []  # left, right and bottom of recent shapes
        self._bars: dict[Actor, list[float]] = {actor: [] for actor in xs}  # the tops of the open ones
        self._breaks: dict[Actor, list[tuple[float, float]]] = {actor: [] for actor in xs}
        self._frames: list[_Frame] = []
        self._heads_y: float = self._y

    def layout(self) -> Drawing:
        top = self._y
        self._heads()
        for row in self._told.rows:
            match row:
                case Call():
                    self._call(row)
                case Return():
                    self._return(row)
                case Note():
                    self._note(row)
                case LoopStart():
                    self._start_loop(row)
                case LoopEnd():
                    self._end_loop()
        self._clear(10)
        bottom = self._y
        if self._y - self._heads_y > 2 * HEADS_EVERY:
            self._heads()
        self._lifelines(top, bottom)
        self._groups.sort(key=lambda g: (*_BACK_TO_FRONT, g.kind).index(g.kind))
        return captioned(self._told.title, self._groups, self._told.notes)

    def _heads(self) -> None:
        self._heads_y = self._y
        for lifeline in self._told.lifelines:
            x, width, lines = self._xs[lifeline.actor], _head_width(lifeline), _head_lines(lifeline)
            shapes: list[Shape] = [Box(x - width / 2, self._y, width, HEAD, lifeline.role, 0.1, True)]
            for number, line in enumerate(lines):
                y = self._y + (HEAD - LINE * len(lines)) / 2 + number * LINE
                shapes.append(Text(x - text.width(line) / 2, y, text.width(line), line))
            self._groups.append(Group("head", shapes))
            self._cover(x - width / 2, x + width / 2, self._y, self._y + HEAD)
        self._clear(4)

    def _call(self, call: Call) -> None:
        if call.caller == call.callee:
            self._self_call(call)
            return
        self._bars[call.callee].append(0.0)
        self._groups.append(Group("message", self._arrow(call, call.label, call.role, False), call.step))
        self._bars[call.callee][-1] = self._y

    def _self_call(self, call: Call) -> None:
        x, bars = self._xs[call.callee], self._bars[call.callee]
        start, end = x + _edge(len(bars), 1), x + _edge(len(bars) + 1, 1)
        orientation = end + SELF_LOOP
        lines = text.wrap(call.label, MAX_LABEL)
        top = max(self._y + 1, self._floor(start, orientation + PAD + _label_width(call.label)))
        y = top + LINE / 2 + 3
        loop = Stroke(
            ((start, y - 7), (orientation, y - 7), (orientation, y), (end, y)), call.role, head="filled"
        )
        self._occupy(start, orientation, top + LINE)
        self._groups.append(
            Group("message", [loop, *self._lines(lines, orientation + PAD - 2, top)], call.step)
        )
        bars.append(y - 3)
        self._y = y

    def _return(self, row: Return) -> None:
        call = row.call
        x, bars = self._xs[call.callee], self._bars[call.callee]
        if row.label is None:
            self._y = max(self._y + 3, bars[-1] + 8)
        else:
            self._groups.append(Group("return", self._arrow(call, row.label, row.role, True), call.step))
        left = x + _edge(len(bars), -1)
        top = bars.pop()
        bar = Box(left, top, 2 * BAR, self._y - top, row.role or self._roles[call.callee], 0.2)
        self._occupy(left, left + 2 * BAR, self._y)
        self._breaks[call.callee].append((top, self._y))
        # An outer bar ends later, yet lies behind the inner ones.
        self._groups.insert(0, Group("activation", [bar], call.step))

    def _arrow(self, call: Call, label: Line, role: str, returns: bool) -> list[Shape]:
        """The label stands above the arrow, beside the callee."""
        side = 1 if self._xs[call.caller] > self._xs[call.callee] else -1
        near = self._xs[call.callee] + _edge(len(self._bars[call.callee]), side)
        far = self._xs[call.caller] + _edge(len(self._bars[call.caller]), -side)
        lines, width = text.wrap(label, MAX_LABEL), _label_width(label)
        left = near + PAD + 4 if side > 0 else self._xs[call.callee] - BAR - PAD - 4 - width
        above = LINE * len(lines) + 3
        ends = min(near, far), max(near, far)
        self._y = max(self._y + STEP, self._floor(*ends) + 4)
        if lines:
            self._y = max(self._y, self._floor(left, left + width) + above)
        points = ((far, self._y), (near, self._y))
        self._occupy(*ends, self._y + 1)
        if returns:
            arrow = Stroke(points[::-1], role or "quiet", dashed=True, head="open")
        else:
            arrow = Stroke(points, role, head="filled")
        return [arrow, *self._lines(lines, left, self._y - above)]

    def _note(self, note: Note) -> None:
        if note.starts_phase:
            self._clear(6)
            if not self._frames and self._y - self._heads_y > HEADS_EVERY:
                self._heads()
        self._groups.append(Group("note", self._beside(note.actor, note.label)))

    def _beside(self, actor: Actor, label: Line) -> list[Shape]:
        left = self._xs[actor] + _edge(len(self._bars[actor]), 1) + PAD
        lines = text.wrap(label, MAX_LABEL)
        top = max(self._y, self._floor(left, left + _label_width(label))) + 2
        self._y = top + LINE * len(lines) - STEP
        return self._lines(lines, left, top)

    def _start_loop(self, loop: LoopStart) -> None:
        self._clear(6)
        x = self._xs[loop.actor]
        self._frames.append(_Frame(self._y, x - TAB - 2 * BAR, x))
        self._groups.append(Group("note", self._beside(loop.actor, loop.label)))
        self._clear(2)

    def _end_loop(self) -> None:
        self._clear(6)
        frame = self._frames.pop()
        left, right = frame.left - FRAME_GAP, frame.right + FRAME_GAP
        word = [("loop", "heading")]
        shapes: list[Shape] = [
            Box(left, frame.top, right - left, self._y - frame.top, "registry"),
            Box(left, frame.top, TAB, LINE + 3, "registry", 0.15),
            Text(left + (TAB - text.width(word)) / 2, frame.top + 2, text.width(word), word),
        ]
        self._groups.append(Group("loop", shapes))
        self._cover(left, left + TAB, frame.top, frame.top + LINE + 3)
        self._occupy(left, right, self._y)
        self._clear(2)

    def _lifelines(self, top: float, bottom: float) -> None:
        for actor, x in self._xs.items():
            shapes: list[Shape] = []
            y = top
            for start, end in [*sorted(self._breaks[actor]), (bottom, bottom)]:
                if start - y > 3:
                    shapes.append(Stroke(((x, y), (x, start)), "quiet", dashed=True, faint=True))
                y = max(y, end)
            self._groups.append(Group("lifeline", shapes))

    def _lines(self, lines: list[Line], left: float, top: float) -> list[Shape]:
        texts = [Text(left, top + n * LINE, text.width(line), line) for n, line in enumerate(lines)]
        for each in texts:
            self._cover(left, left + each.width, each.y, each.y + LINE)
        return list(texts)

    def _cover(self, left: float, right: float, top: float, bottom: float) -> None:
        """Take this room, and interrupt the lifelines behind it."""
        self._occupy(left, right, bottom)
        for actor, x in self._xs.items():
            if left - 3 < x < right + 3:
                self._breaks[actor].append((top, bottom))

    def _occupy(self, left: float, right: float, bottom: float) -> None:
        self._skyline = [each for each in self._skyline if each[2] > self._y - 2 * LINE]
        self._skyline.append((left, right, bottom))
        if self._frames:
            frame = self._frames[-1]
            frame.left, frame.right = min(frame.left, left), max(frame.right, right)

    def _floor(self, left: float, right: float) -> float:
        """The highest that something between these two may start."""
        below = [bottom for start, end, bottom in self._skyline if start < right + 2 and left - 2 < end]
        return max([self._y - LINE, *below])

    def _clear(self, gap: float) -> None:
        """Move below everything."""
        self._y = max(self._y, self._floor(-math.inf, math.inf)) + gap
        self._skyline = [(-math.inf, math.inf, self._y)]
