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
from tracer.trace.values import ModuleValue
from tracer.views.diagrams.sequence_fitting import Limits
from tracer.views.diagrams.sequence_layout import SequenceLayout, layout_sequence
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


def diagram_layout(cursor: Cursor, chosen: Focus) -> SequenceLayout:
    events = cursor.events(cursor.detail)
    modules = {event.module for event in events}
    chosen = dataclasses.replace(chosen, detail=cursor.detail)
    if len(events) <= _DIAGRAM_LIMITS.messages and len(modules) <= _DIAGRAM_LIMITS.modules:
        shown = cursor.selection.narrowed(events, chosen)
    else:
        shown = cursor.focused(chosen)
    return layout_sequence(shown, limits=_DIAGRAM_LIMITS)


def page_data(cursor: Cursor, diagram: SequenceLayout) -> Json:
    return _Writer(cursor, diagram).data()


class _Writer:
    def __init__(self, cursor: Cursor, diagram: SequenceLayout) -> None:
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
        self._lines: dict[Hashable, int] = {}

    def data(self) -> Json:
        events = [self._event(event) for event in self._trace.events]
        return {
            "details": DETAILS,
            "detail": self._cursor.detail,
            "registries": [*REGISTRIES, *HOOK_REGISTRIES, ATTRIBUTES],
            "alwaysShown": REGISTRIES,
            # One column for each field is smaller, and quicker to parse, than one object for each event.
            "events": {
                name: _packed(list(map(operator.itemgetter(name), events)))
                for name in (events[0] if events else ())
            },
            "stepCount": len(events),
            "stops": {detail: _columns(self._cursor.stops(detail)) for detail in DETAILS},
            "modules": [self._module(number) for number in range(len(self._trace.modules))],
            "notices": self._notices(),
            "pool": self._pool,
        }

    def _event(self, event: Event) -> dict[str, int]:
        cursor, words = self._cursor, self._words
        site, outer = cursor.call_site(event), event.parent or event.started_by
        arguments = tuple([(printable(name), printable(value)) for name, value in words.arguments(event)])
        colour = "error" if event.error and event.kind != "getattr" else _COLOUR_OF_KIND.get(event.kind)
        return {
            "title": self._line(words.title(event)),
            "purpose": self._line(words.purpose(event)),
            "outcome": self._line(words.outcome(event)),
            "arguments": self._pooled(arguments),
            "colour": self._pooled(colour or "quiet"),
            "phase": self._pooled(PHASE_TITLES[cursor.selection.phases[event.step]]),
            "round": self._pooled(round_label(self._trace, event.step)),
            "modules": self._pooled(cursor.modules_in_view(event.step)),
            "level": cursor.levels.get(event.step, len(DETAILS)),
            "parent": outer or 0,
            "excerpt": self._excerpt(cursor.excerpt(event)),
            "branch": self._branch(cursor.branch(event)),
            "entryLine": event.line or 0,
            "returnLine": event.return_line or 0,
            "siteStep": site.step or 0,
            "siteExcerpt": self._excerpt(site.excerpt),
            "siteLine": site.line or 0,
            "drawn": self._drawn.setdefault(event.step, self._drawn.get(outer)) or 0,
        }

    def _pooled(self, value: Hashable) -> int:
        if value not in self._places:
            self._add(value, value)
        return self._places[value]

    def _add(self, key: Hashable, value: object) -> None:
        self._places[key] = len(self._pool)
        self._pool.append(value)

    def _line(self, line: Line) -> int:
        if (key := tuple(line)) not in self._lines:
            self._lines[key] = self._pooled(tuple([(printable(text), role) for text, role in line]))
        return self._lines[key]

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

    def _notices(self) -> list[Json]:
        """The program's failure, the diagnoses, and gaps in the recording. Step 0 means no step."""
        trace, notices = self._trace, []
        last_stop = next((stop.step for stop in reversed(self._cursor.stops(self._cursor.detail))), 0)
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


def _columns(stops: list[Stop]) -> dict[str, list[int]]:
    return {
        name: _packed(list(map(operator.itemgetter(place), stops))) for place, name in enumerate(Stop._fields)
    }


def _packed(numbers: Sequence[int]) -> list[int]:
    """Each number as its difference from the one before, which takes fewer digits. dom.js undoes it."""
    return list(map(operator.sub, numbers, [0, *numbers]))
