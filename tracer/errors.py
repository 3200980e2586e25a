"""The one exception that the tracer raises about its own input, and help for its messages."""

from collections.abc import Iterable

INTERRUPTED = 130  # the exit status after Ctrl-C, whether it ends the program or the tracer


class TracerError(ValueError):
    """Wrong usage or unreadable input. The message names the cause and the next step."""


def near_misses(word: str, known: Iterable[str], n: int = 1, cutoff: float = 0.6) -> list[str]:
    """Up to `n` names that the user may have meant, likeliest first."""
    import difflib  # only a mistake pays for this import

    return difflib.get_close_matches(word, known, n, cutoff)
