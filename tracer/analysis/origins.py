"""Whose code an event is, and whose line made the call."""

import itertools

from tracer.analysis.events import enclosing
from tracer.trace import Trace
from tracer.trace.events import Event
from tracer.trace.tables import Origin

Place = tuple[str | None, int | None]
COMMAND_LINE = "<command line>"  # the file of an expression target


def origin_of(trace: Trace, file: str | None) -> Origin | None:
    source = trace.files.get(file or "")
    return None if source is None else source.origin


def is_backend_code(trace: Trace, event: Event) -> bool:
    return event.file is None or origin_of(trace, event.file) == "backend"


def is_called_by_user(trace: Trace, event: Event) -> bool:
    return origin_of(trace, event.caller_file) == "user"


def is_called_by_program(trace: Trace, event: Event) -> bool:
    """By the user's code, or by a library that is built on the backend."""
    return origin_of(trace, event.caller_file) in ("user", "library")


def is_called_by_backend(trace: Trace, event: Event) -> bool:
    return event.parent is not None and origin_of(trace, event.caller_file) == "backend"


def is_a(trace: Trace, module: int | None, *class_names: str) -> bool:
    """Whether a module's class is, or derives from, one of the backend's classes."""
    chain = () if module is None else trace.classes[trace.modules[module].cls].mro
    return any(trace.classes[n].name in class_names and trace.classes[n].origin == "backend" for n in chain)


def is_users(trace: Trace, file: str | None) -> bool:
    return origin_of(trace, file) == "user" and file != COMMAND_LINE


def users_line(trace: Trace, event: Event) -> Place:
    """The nearest line of the user's own that led to an event."""
    for call in itertools.chain([event], enclosing(trace, event)):
        if is_users(trace, call.caller_file):
            return call.caller_file, call.caller_line
    return (event.file, event.line) if is_users(trace, event.file) else (None, None)
