"""What checks say when the student's code differs: what was expected, what happened, and why."""

import contextlib
from collections.abc import Iterator

from tracer.classroom.language import say

_LONGEST_VALUE = 400


class Unmet(AssertionError):
    """An expectation that the student's code did not meet. The message is written for the student."""


def expect(condition: object, message: str) -> None:
    """Fail with `message` unless the condition holds."""
    if not condition:
        raise Unmet(message)


def expect_equal(what: str, actual: object, expected: object, why: str = "") -> None:
    """Compare plain values: numbers, strings, lists, dicts. `what` names the value for the student."""
    if (actual == expected) is not True:
        raise _difference(what, repr(actual), repr(expected), why)


def expect_close(
    what: str, actual: object, expected: object, why: str = "", *, tolerance: float = 1e-4
) -> None:
    """Compare tensors or numbers: the same shape, and the same values within a tolerance."""
    import numpy as np

    wanted = np.asarray(_plain(expected), dtype=float)
    try:
        got = np.asarray(_plain(actual), dtype=float)
    except (TypeError, ValueError):
        got = None
    if got is None or actual is None:
        kind = say("a tensor", "一个张量") if wanted.ndim else say("a number", "一个数")
        raise _difference(what, repr(actual), kind, why)
    if got.shape != wanted.shape:
        shape = say("shape", "形状")
        raise _difference(what, f"{shape} {list(got.shape)}", f"{shape} {list(wanted.shape)}", why)
    differs = ~np.isclose(got, wanted, rtol=tolerance, atol=tolerance)
    if differs.any():
        index = tuple(int(i) for i in np.argwhere(differs)[0])
        place = say(f" at {list(index)}", f"，位于 {list(index)}") if index else ""
        wrong, size = differs.sum(), differs.size
        count = ""
        if size > 1:
            count = say(f" ({wrong} of {size} values differ)", f"（{size} 个值中有 {wrong} 个不同）")
        raise _difference(what, f"{got[index]:.5g}{count}", f"{wanted[index]:.5g}{place}", why)


@contextlib.contextmanager
def expect_raises(what: str, error: type[Exception], why: str = "") -> Iterator[None]:
    """The block must raise `error`."""
    try:
        yield
    except Exception as other:
        # An unwritten function raises NotImplementedError, which is also a RuntimeError.
        if isinstance(other, Unmet | NotImplementedError) and type(other) is not error:
            raise
        if isinstance(other, error):
            return
        raise _difference(what, f"{type(other).__name__}: {other}", error.__name__, why) from None
    raise _difference(what, say("no error", "没有异常"), error.__name__, why)


def _difference(what: str, actual: str, expected: str, why: str) -> Unmet:
    lines = [
        what,
        say("  expected: ", "  应当是：") + _cut(expected),
        say("  got:      ", "  实际是：") + _cut(actual),
        why,
    ]
    return Unmet("\n".join(lines).rstrip())


def _plain(value: object) -> object:
    return value.tolist() if hasattr(value, "tolist") else value


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST_VALUE else text[:_LONGEST_VALUE] + " ..."
