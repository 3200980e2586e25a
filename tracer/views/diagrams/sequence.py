"""What a sequence diagram says: its lifelines, and from top to bottom its messages, notes and loops."""

from dataclasses import dataclass
from typing import NamedTuple

from tracer.analysis.focus import Focused
from tracer.analysis.focus.outline import Fold
from tracer.analysis.labels.formatting import PHASE_TITLES, plural, round_label, shorten
from tracer.analysis.origins import is_backend_code
from tracer.trace import Phase
from tracer.trace.events import Event
from tracer.trace.values import NONE, tensors_in
from tracer.views.diagrams import text
from tracer.views.diagrams.sequence_fitting import Limits, limits_for, select
from tracer.views.rows import Line
from tracer.views.text.event_labels import ARROW, EventLabels
from tracer.views.text.thinned import Omissions

Actor = int | str  # a module's number, or one of these:
PROGRAM, OPTIMIZER, AUTOGRAD, HOOKS = "program", "optimizer", "autograd", "hooks"

MAX_SPAN = 110
_SUBJECTS: dict[Phase | None, str] = {
    None: "the calls",
    "build": "building",
    "forward": "the forward pass",
    "backward": "the backward pass",
    "state": "reading and changing state",
}


class Lifeline(NamedTuple):
    actor: Actor
    name: str
    cls: str
    role: str


class Call(NamedTuple):
    step: int
    caller: Actor
    callee: Actor
    label: Line
    role: str  # "hook" or ""


class Return(NamedTuple):
    """Every call has one, which ends its activation. `label` is None where no arrow is drawn."""

    call: Call
    label: Line | None
    role: str


class Note(NamedTuple):
    actor: Actor
    label: Line
    starts_phase: bool = False


class LoopStart(NamedTuple):
    actor: Actor
    label: Line


class LoopEnd(NamedTuple):
    start: LoopStart


Row = Call | Return | Note | LoopStart | LoopEnd


@dataclass(frozen=True)
class Sequence:
    """All its text is clean."""

    title: Line
    lifelines: list[Lifeline]
    rows: list[Row]
    notes: list[str]


def sequence(shown: Focused, *, ascii: bool = False, limits: Limits | None = None) -> Sequence:
    return _Writer(shown, ascii, limits or limits_for(shown.focus)).sequence()


class _Writer:
    def __init__(self, shown: Focused, ascii: bool, limits: Limits) -> None:
        self._shown, self._ascii = shown, ascii
        self._selection = select(shown, limits)
        self._event_labels = EventLabels(shown)
        self._labels = self._event_labels.labels
        self._rows: list[Row] = []
        self._phase: Phase | None = None
        self._round = ""
        self._omissions = Omissions(shown.whole)
        self._has_closed = False

    def sequence(self) -> Sequence:
        shown = self._shown
        self._write(None, PROGRAM)
        notes = [*self._selection.notes, *text.gaps(shown.whole)]
        if self._has_closed:
            notes.insert(0, "A call that ends in … is folded: its inside is not drawn.")
        if not shown.events:
            notes.insert(0, "No step fits this focus." if shown.modules else "No module was built or called.")
        subject = _SUBJECTS[shown.focus.phase] + (f" of {shown.focus.module}" if shown.focus.module else "")
        title = self._clean(text.title(shown.whole, subject))
        return Sequence(title, self._lifelines(), self._rows, [text.clean(n, self._ascii) for n in notes])

    def _write(self, parent: Event | None, caller: Actor) -> None:
        """The selection nests only so deep, so this may recurse."""
        events = self._selection.children.get(parent.step if parent else None, [])
        loops = self._loops(events)
        starts: dict[int, LoopStart] = {}
        for event in events:
            if omitted := self._omissions.before(event.step):
                self._note(caller, omitted)
            if parent is None:
                self._announce_phase(event)
            for last in reversed([last for last, first in loops.items() if first == event.step]):
                starts[last] = LoopStart(caller, self._guard(self._shown.folds[last], event, caller))
                self._rows.append(starts[last])
            self._write_call(event, parent, caller)
            if event.step in loops:
                self._rows.append(LoopEnd(starts[event.step]))
            elif fold := self._shown.folds.get(event.step):
                self._note(caller, self._event_labels.fold(fold, event, parent.module if parent else None))
            if skipped := self._selection.skipped.get(event.step):
                self._note(caller, self._skipped(skipped))

    def _write_call(self, event: Event, parent: Event | None, caller: Actor) -> None:
        callee = _callee(event, caller)
        inside = self._selection.children.get(event.step, [])
        inner_error = next((e.error for e in reversed(inside) if e.error and e.end == event.end), None)
        result, outcome = self._result(event), self._event_labels.outcome(event, inner_error)
        label = self._label(event, inside)
        answer = None
        if callee == caller:
            is_news = (
                parent is None or event.result != parent.result or not is_backend_code(self._shown, parent)
            )
            label += [ARROW, *result] if result and is_news and event.kind != "kernel" else []
            label += outcome
        elif event.end is None:
            label += outcome
        elif result or outcome or inside:
            answer = self._clean(result + [(words.strip(), role) for words, role in outcome])
        call = Call(event.step, caller, callee, self._clean(label), "hook" if event.kind == "hook" else "")
        self._rows.append(call)
        self._write(event, callee)
        self._rows.append(Return(call, answer, "error" if event.error else call.role))

    def _label(self, event: Event, inside: list[Event]) -> Line:
        shown, event_labels = self._shown, self._event_labels
        if shown.focus.detail == "all":
            label = event_labels.in_full(event)
        elif event.kind == "call":
            shapes = [self._labels.value(a.value, event.module) for a in event.args if tensors_in(a.value)]
            label = [("__call__(", ""), (shorten(", ".join(shapes), 60), "shape"), (")", "")]
        else:
            leads_on = event.kind == "setattr" and any(each.kind == "register" for each in inside)
            label = event_labels.in_brief(event, leads_on)
            if registries := event_labels.new_registries(event):
                label += [ARROW, *[span for span in registries if span[1] != "quiet"][:-1]]
        outer = shown.whole.event(event.step).parent
        if event.thread and outer is None:
            label.insert(0, (f"thread {event.thread}: ", "quiet"))
        if event.kind == "forward" and (outer is None or shown.whole.event(outer).module != event.module):
            label.append((" called directly: no hooks", "warning"))
        if event.step in shown.closed or event.step in self._selection.closed:
            label.append((" …", "quiet"))
            self._has_closed = True
        return label

    def _result(self, event: Event) -> Line:
        if self._shown.focus.detail == "all" and event.result != NONE:
            words = shorten(self._labels.value(event.result, event.module), 60)
        else:
            words = self._event_labels.result(event)
        return [(words, "shape")] if words else []

    def _loops(self, events: list[Event]) -> dict[int, int]:
        """The last step of each box, and its first. A repeat that no box can enclose becomes a note."""
        steps = {event.step for event in events}
        loops: dict[int, int] = {}
        for event in events:
            fold = self._shown.folds.get(event.step)
            if fold is None or fold.times is None or fold.like is None or fold.like not in steps:
                continue
            if not any(first < fold.like <= last for last, first in loops.items()):
                loops[event.step] = fold.like
        return loops

    def _guard(self, fold: Fold, first: Event, caller: Actor) -> Line:
        home = caller if isinstance(caller, int) else None
        others, only_partly = fold.elsewhere(home)
        names = dict.fromkeys(self._labels.module(module, home) for module in others)
        if first.kind == "add_module" and not names:
            repeats = self._shown.whole.events[fold.first - 1 : fold.last]
            names = dict.fromkeys(e.name or "" for e in repeats if e.kind == "add_module")
        which = "some" if only_partly else "the rest"
        also = f"; {which} with {text.name_range(names)}" if names else ""
        also += "; sizes or settings vary" if fold.resized else ""
        return self._clean([(f"{(fold.times or 0) + 1:,} times", "heading"), (also, "quiet")])

    def _skipped(self, events: list[Event]) -> Line:
        names = dict.fromkeys(self._labels.module(e.module) for e in events if e.module is not None)
        where = f" on {text.name_range(names)}" if names else ""
        return [(f"… {plural(len(events), 'more call')}{where}", "quiet")]

    def _announce_phase(self, event: Event) -> None:
        phase, round = self._shown.phases[event.step], round_label(self._shown, event.step)
        is_new_round = round not in ("", self._round)
        if is_new_round or (phase != self._phase and self._shown.focus.phase is None):
            label = [(PHASE_TITLES[phase], "heading"), *[(f" {round}", "quiet")] * is_new_round]
            self._rows.append(Note(PROGRAM, label, starts_phase=True))
        self._phase, self._round = phase, round

    def _note(self, actor: Actor, label: Line) -> None:
        self._rows.append(Note(actor, self._clean(label)))

    def _clean(self, line: Line) -> Line:
        return text.clean_line([(shorten(words, MAX_SPAN), role) for words, role in line], self._ascii)

    def _lifelines(self) -> list[Lifeline]:
        """A parent stands to the left of its children, even if they were built first."""
        actors = dict.fromkeys(row.callee for row in self._rows if isinstance(row, Call))
        modules = self._shown.modules
        ranks: dict[tuple[int, tuple[str, ...]], int] = {}
        places: dict[int, list[int]] = {}
        for module in (actor for actor in actors if isinstance(actor, int)):
            info = modules[module]
            info = info if info.replica_of is None else modules[info.replica_of]
            root, names = modules[info.root], info.path.split(".") if info.path else []
            tree = info.root if root.holder is None else modules[root.holder].root
            names = names if root.holder is None else [root.held_as or "", *names]
            places[module] = [
                ranks.setdefault((tree, tuple(names[:length])), len(ranks))
                for length in range(len(names) + 1)
            ]
        is_part = any(self._shown.whole.event(e.step).parent for e in self._selection.children.get(None, []))
        lifelines = [Lifeline(PROGRAM, "caller" if is_part else PROGRAM, "", "quiet")]
        trees = {place[0] for place in places.values()}
        for module in sorted(places, key=places.__getitem__):
            is_plain = len(trees) == 1 and not modules[module].path.isdigit()
            name = self._labels.module(module, module if is_plain else None)
            name, cls = (
                text.clean(shorten(words, text.MAX_NAME), self._ascii)
                for words in (name, self._labels.class_of(module))
            )
            lifelines.append(Lifeline(module, name, "" if cls == name else cls, "module"))
        if HOOKS in actors:
            lifelines.append(Lifeline(HOOKS, HOOKS, "", "hook"))
        return lifelines + [Lifeline(a, a, "", "function") for a in (AUTOGRAD, OPTIMIZER) if a in actors]


def _callee(event: Event, caller: Actor) -> Actor:
    """A function belongs to no object, so it is drawn as a self-call of whoever called it."""
    if event.kind == "hook":
        return HOOKS
    if event.kind == "backward":
        return AUTOGRAD
    if event.namespace == "optim":
        return OPTIMIZER
    if event.module is None or event.kind in ("function", "kernel"):
        return caller
    return event.module
