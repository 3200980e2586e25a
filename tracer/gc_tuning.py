"""Speed tricks. Libraries and traces are many objects and no garbage, and collections walk them all."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_YOUNG_OBJECTS = 40_000  # between collections: those of a few thousand events


@contextmanager
def collector_paused() -> Iterator[None]:
    """For our own work on a finished recording. Never use this around the program."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@contextmanager
def making_lasting_objects() -> Iterator[None]:
    """For importing a library or reading a trace. What is made goes straight to the oldest generation."""
    with collector_paused():
        yield
        if not gc.get_freeze_count():
            gc.freeze()
            gc.unfreeze()


def leave_to_the_system() -> None:
    """At exit, Python need not take apart what exists by now.

    Only before the backend is imported: what a program hung on one of its classes would never be finalised.
    """
    gc.freeze()


def make_collections_rare() -> Callable[[], None]:
    """Our objects would set off collections that the program alone would not have.

    Garbage is still collected, and gc.collect() works. Gives the function that undoes this.
    """
    usual = gc.get_threshold()
    gc.set_threshold(usual[0] and max(usual[0], _YOUNG_OBJECTS), max(usual[1], 100), usual[2])
    ours = gc.get_threshold()

    def undo() -> None:
        if gc.get_threshold() == ours:  # else the program has chosen its own
            gc.set_threshold(*usual)

    return undo
