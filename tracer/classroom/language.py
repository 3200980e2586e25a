"""The language in which the classroom speaks to a student.

It is kept in an environment variable, so that it reaches the processes that run the checks.
"""

import contextlib
import os
from collections.abc import Iterator

LANGUAGES = ("en", "zh")
_VARIABLE = "TRACER_CLASSROOM_LANGUAGE"


def current() -> str:
    language = os.environ.get(_VARIABLE, "en")
    return language if language in LANGUAGES else "en"


def say(english: str, chinese: str) -> str:
    """The one of two wordings that the student reads. Call it when the text is needed, not at import."""
    return chinese if current() == "zh" else english


@contextlib.contextmanager
def speaking(language: str) -> Iterator[None]:
    """Within the block this process, all its threads, and the processes that it starts use `language`."""
    before = os.environ.get(_VARIABLE)
    os.environ[_VARIABLE] = language
    try:
        yield
    finally:
        if before is None:
            del os.environ[_VARIABLE]
        else:
            os.environ[_VARIABLE] = before
