"""Everything that the page shows, worked out here so that its scripts only look things up."""

import dataclasses
import operator
from collections.abc import Hashable, Sequence

from tracer.analysis.branches import Branch
from tracer.analysis.cursor import DETAILS, Cursor, Excerpt, Stop
from tracer.analysis.focus import Focus
from tracer.analysis.tree import HOOK_REGISTRIES
from tracer.analysis.words import (
    PHASE_TITLES,
    printable,
    round_label,
    shorten,
    what_was_not_seen,
    what_was_thinned,
    why_incomplete,
)
from tracer.diagnoses import diagnose
from tracer.trace.events import Event
from tracer.trace.tables import ATTRIBUTES, REGISTRIES
from tracer.trace.values import GroupValue, ModuleValue, TensorValue, Value
from tracer.views.diagrams.sequence import sequence
from tracer.views.diagrams.sequence_fitting import Limits
from tracer.views.diagrams.sequence_layout import layout_sequence
from tracer.views.diagrams.shapes import Drawing
from tracer.views.rows import Line
from tracer.views.source import highlighted
from tracer.views.stop import StopWords
from tracer.views.text.thinned import rebuilt_failure

Json = dict[str, object]

# The diagram scrolls, so it may be larger than a slide's. Within these limits, every stop has its own arrow.
_DIAGRAM_LIMITS = Limits(modules=30, messages=700)
_MAX_MESSAGE = 600
_COLOUR_OF_KIND = {
    "init": "module", "call": "module", "forward": "module",
    "setattr": "registry", "add_module": "registry", "register": "registry",
    "function": "function", "kernel": "function", "backward": "added", "hook": "hook",
}  # fmt: skip
_EVENT_FIELDS = (
    "title", "purpose", "outcome", "arguments", "colour", "phase", "modules", "excerpt", "branch",
    "entryLine", "returnLine", "siteExcerpt", "siteLine", "siteStep", "round", "level", "parent", "drawn",
)  # fmt: skip
_WORDED_FIELDS = operator.itemgetter(
    *[
        place
        for place, name in enumerate(Event._fields)
        if name not in ("step", "parent", "end", "args", "result")
    ]
)


def diagram_layout(cursor: Cursor, chosen: Focus) -> Drawing:
    level = DETAILS.index(cursor.detail)
    steps = [step for step, own in cursor.levels.items() if own <= level]
    modules = {cursor.trace.event(step).module for step in steps}
    chosen = dataclasses.replace(chosen, detail=cursor.detail)
    if len(steps) <= _DIAGRAM_LIMITS.messages and len(modules) <= _DIAGRAM_LIMITS.modules:
        shown = cursor.selection.narrowed(cursor.events(cursor.detail), chosen)
    else:
        shown = cursor.focused(chosen)
    return layout_sequence(sequence(shown, limits=_DIAGRAM_LIMITS))


def page_data(cursor: Cursor, diagram: Drawing) -> Json:
    return _Writer(cursor, diagram).data()


class _Writer:
    def __init__(self, cursor: Cursor, diagram: Drawing) -> None:
        self._cursor, self._trace, self._words = cursor, cursor.trace, StopWords(cursor)
        self._drawn = {group.step: group.step for group in diagram.groups if group.kind == "message"}
        # Texts repeat a great deal, so each is written once and events refer to its place here.
        self._pool: list[object] = [None]
        # The moment at which each child last left a parent.
        children = sorted(
            (e.end, e.value.module)
            for own in cursor.entries.values()
            for e in own
            if e.registry == "_modules" and isinstance(e.value, ModuleValue)
        )
        self._replaced = {module: moment for moment, module in children}
        self._places: dict[Hashable, int] = {None: 0}
        self._likenesses: dict[Hashable, int] = {}
        self._likeness: dict[int | None, int] = {}  # by step
        self._wordings: list[tuple[int, ...]] = []  # by likeness

    def data(self) -> Json:
        events = [self._event(event) for event in self._trace.events]
        stops = {detail: self._cursor.stop_rows(detail) for detail in DETAILS}
        last_stop = next((row[0] for row in reversed(stops[self._cursor.detail])), 0)
        return {
            "details": DETAILS,
            "detail": self._cursor.detail,
            "registries": [*REGISTRIES, *HOOK_REGISTRIES, ATTRIBUTES],
            "alwaysShown": REGISTRIES,
            # One column for each field is smaller, and quicker to parse, than one object for each event.
            "events": _columns(_EVENT_FIELDS, events) if events else {},
            "stepCount": len(events),
            "stops": {detail: _columns(Stop._fields, rows) for detail, rows in stops.items()},
            "modules": [self._module(number) for number in range(len(self._trace.modules))],
            "notices": self._notices(last_stop),
            "pool": self._pool,
        }

    def _event(self, event: Event) -> tuple[int, ...]:
        """A speed trick: a loop's calls are worded once."""
        cursor, step, outer = self._cursor, event.step, event.parent or event.started_by
        key = (
            _WORDED_FIELDS(event),
            self._likeness.get(event.parent),
            event.end is None,
            event.hook and step,  # a tensor's name depends on the moment
            id(self._words.labels.expression(event)),
            cursor.selection.phases[step],
            cursor.modules_in_view(step),
            _form(event.result),
            *[(_form(argument.value), argument.name) for argument in event.args],
            *[(child.caller_file, child.caller_line) for child in self._trace.children(step)],
        )
        likeness = self._likeness[step] = self._likenesses.setdefault(key, len(self._likenesses))
        if likeness == len(self._wordings):
            self._wordings.append(self._wording(event))
        *wording, is_called_by_parent = self._wordings[likeness]
        return (
            *wording,
            (event.parent or 0) * is_called_by_parent,
            self._pooled(round_label(self._trace, step)),
            cursor.levels.get(step, len(DETAILS)),
            outer or 0,
            self._drawn.setdefault(step, self._drawn.get(outer)) or 0,
        )

    def _wording(self, event: Event) -> tuple[int, ...]:
        cursor, words, site = self._cursor, self._words, self._cursor.call_site(event)
        arguments = tuple([(printable(name), printable(value)) for name, value in words.arguments(event)])
        colour = "error" if event.error and event.kind != "getattr" else _COLOUR_OF_KIND.get(event.kind)
        return (
            self._line(words.title(event)),
            self._line(words.purpose(event)),
            self._line(words.outcome(event)),
            self._pooled(arguments),
            self._pooled(colour or "quiet"),
            self._pooled(PHASE_TITLES[cursor.selection.phases[event.step]]),
            self._pooled(cursor.modules_in_view(event.step)),
            self._excerpt(cursor.excerpt(event)),
            self._branch(cursor.branch(event)),
            event.line or 0,
            event.return_line or 0,
            self._excerpt(site.excerpt),
            site.line or 0,
            site.step is not None,
        )

    def _pooled(self, value: Hashable) -> int:
        if value not in self._places:
            self._add(value, value)
        return self._places[value]

    def _add(self, key: Hashable, value: object) -> None:
        self._places[key] = len(self._pool)
        self._pool.append(value)

    def _line(self, line: Line) -> int:
        return self._pooled(tuple([(printable(text), role) for text, role in line]))

    def _excerpt(self, excerpt: Excerpt | None) -> int:
        if excerpt is not None and excerpt not in self._places:
            entry = {
                "file": printable(excerpt.file),
                "origin": self._trace.files[excerpt.file].origin,
                "name": printable(self._words.code_name(excerpt)),
                "first": excerpt.first,
                "lines": highlighted(self._cursor.lines(excerpt)),
            }
            self._add(excerpt, entry)
        return self._places[excerpt]

    def _branch(self, branch: Branch) -> int:
        if branch not in self._places:
            entry = {"tests": branch.tests, "skipped": sorted(branch.skipped), "aside": sorted(branch.aside)}
            self._add(branch, entry)
        return self._places[branch]

    def _module(self, number: int) -> Json:
        info, labels = self._trace.modules[number], self._words.labels
        entries = [
            (
                self._pooled(entry.registry),
                self._pooled(printable(entry.name)),
                self._pooled(
                    printable(self._words.held(entry.value)) + (not entry.persistent) * " not persistent"
                ),
                entry.start,
                entry.end,
                int(entry.removed),
                int(entry.found),
                entry.value.module if isinstance(entry.value, ModuleValue) else -1,
            )
            for entry in self._cursor.entries.get(number, ())
        ]
        return {
            "name": printable(labels.own_name(number)),
            "type": printable(labels.classes_of(number)),
            "isRoot": info.root == number,
            "goneFrom": self._replaced.get(number, 0) if info.detached else 0,
            "isHeld": info.holder is not None,
            "isReplica": info.replica_of is not None,
            "entries": entries,
        }

    def _notices(self, last_stop: int) -> list[Json]:
        """The program's failure, the diagnoses, and gaps in the recording. Step 0 means no step."""
        trace, notices = self._trace, []
        if failure := trace.failure:
            message = shorten(failure.message.strip(), _MAX_MESSAGE)
            message = "\n".join(filter(None, (message, rebuilt_failure(trace))))
            notices.append(
                _notice("error", failure.type, message, failure.file, failure.line)
                | {"step": self._cursor.failed_step or last_stop, "returning": True}
            )
        for found in diagnose(trace):
            step = found.step if found.step in self._cursor.levels else 0
            notices.append(
                _notice(found.severity, found.rule, found.message, found.file, found.line)
                | {
                    "step": step,
                    "why": printable(found.why),
                    "fix": printable(found.fix),
                    "lesson": found.lesson,
                }
            )
        for sentence in what_was_not_seen(trace):
            notices.append(_notice("note", "not seen", sentence) | {"step": 0})
        for what in what_was_thinned(trace):
            notices.append(_notice("note", "thinned", what) | {"step": 0})
        for gap in why_incomplete(trace):
            notices.append(_notice("warning", "incomplete", gap) | {"step": last_stop, "returning": True})
        return notices


def _notice(
    severity: str, title: str, message: str, file: str | None = None, line: int | None = None
) -> Json:
    return {
        "severity": severity,
        "title": printable(title),
        "message": "\n".join(map(printable, message.split("\n"))),
        "place": printable(f"{file}:{line}") if file and line else "",
        "returning": False,
    }


def _form(value: Value | None) -> Hashable:
    """As much of a value as the page tells."""
    if isinstance(value, TensorValue):
        return value.dtype, value.shape, value.device, value.requires_grad, value.parameter
    return (
        value._replace(items=()) + tuple(map(_form, value.items)) if isinstance(value, GroupValue) else value
    )


def _columns(names: Sequence[str], rows: Sequence[Sequence[int]]) -> dict[str, list[int]]:
    return {name: _packed(list(map(operator.itemgetter(place), rows))) for place, name in enumerate(names)}


def _packed(numbers: Sequence[int]) -> list[int]:
    """Each number as its difference from the one before, which takes fewer digits. dom.js undoes it."""
    return list(map(operator.sub, numbers, [0, *numbers]))
