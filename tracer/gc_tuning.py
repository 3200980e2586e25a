"""Speed tricks. Libraries and traces have many long-lived objects, which make garbage collections slow."""

import gc
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache

_YOUNG_OBJECTS = 40_000  # between collections: those of a few thousand events
_has_frozen = False  # `get_freeze_count` would take milliseconds to say so
_baseline_blocks: int | None = None  # memory blocks in use at the first trace, or after our last collection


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
        if not (_has_frozen or gc.get_freeze_count()):
            gc.freeze()
            gc.unfreeze()


def free_earlier_traces() -> None:
    """Call this before making a trace, to free earlier ones that are no longer used.

    Python would not: `making_lasting_objects` resets the counters that tell it when to collect old objects.
    A collection is slow, so it runs only once the number of memory blocks in use has doubled.
    """
    global _baseline_blocks
    if _baseline_blocks is None:
        _baseline_blocks = sys.getallocatedblocks()
    elif gc.isenabled() and sys.getallocatedblocks() > 2 * _baseline_blocks:
        gc.collect()
        _baseline_blocks = sys.getallocatedblocks()


def leave_to_the_system() -> None:
    """At exit, Python need not take apart what exists by now.

    Only before the backend is imported: what a program hung on one of its classes would never be finalised.
    """
    global _has_frozen
    _has_frozen = True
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


@cache  # once is enough, and a second block would be zeroed
def keep_freed_memory() -> None:
    """The recorder's small allocations often make glibc return each round's tensors to the system.

    The next round then pays for touching that memory again. Once glibc has freed one block of this size, it
    keeps up to twice as much. Other allocators ignore this.
    """
    bytes(31 * 2**20)  # never touched
