"""Whose code an event is, and whose line made the call."""

from tracer.trace import Trace
from tracer.trace.events import Event
from tracer.trace.tables import Origin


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
