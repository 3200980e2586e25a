"""What checks say when the student's code differs: what was expected, what happened, and why."""

import ast
import contextlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from tracer.classroom.sources import read_source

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
        raise _difference(what, repr(actual), "a tensor" if wanted.ndim else "a number", why)
    if got.shape != wanted.shape:
        raise _difference(what, f"shape {list(got.shape)}", f"shape {list(wanted.shape)}", why)
    differs = ~np.isclose(got, wanted, rtol=tolerance, atol=tolerance)
    if differs.any():
        index = tuple(int(i) for i in np.argwhere(differs)[0])
        place = f" at {list(index)}" if index else ""
        count = f" ({differs.sum()} of {differs.size} values differ)" if differs.size > 1 else ""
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
    raise _difference(what, "no error", error.__name__, why)


def expect_prediction(student: Any, name: str, actual: Sequence[object] | Mapping[str, object]) -> None:
    """Compare the list or dict that the student wrote as `name` with a real run, up to the first miss."""
    predicted = _written_out(student, name)
    if isinstance(actual, Mapping):
        if not isinstance(predicted, dict):
            raise Unmet(f"{name} should be a dict, as in the starter, and is {predicted!r}.")
        _compare_entries(name, predicted, actual)
    else:
        if not isinstance(predicted, list | tuple):
            raise Unmet(f"{name} should be a list, in [square brackets], and is {predicted!r}.")
        _compare_items(name, predicted, actual)


def _written_out(student: Any, name: str) -> object:
    """A prediction that is computed by running the program is none."""
    getattr(student, name)  # reports a broken file, or a missing name
    value = None
    for node in ast.parse(read_source(Path(student.__file__))).body:
        if isinstance(node, ast.Assign | ast.AnnAssign):
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            if any(isinstance(target, ast.Name) and target.id == name for target in targets):
                value = node.value
    if value is not None:
        with contextlib.suppress(ValueError, TypeError):
            return ast.literal_eval(value)
    raise Unmet(f"{name} is computed. A prediction is written out, item by item, as plain values.")


def _compare_items(name: str, predicted: Sequence[object], actual: Sequence[object]) -> None:
    if actual and not predicted:
        raise Unmet(f"{name} is still empty. Write down what you expect, before you run the program.")
    for index in range(max(len(predicted), len(actual))):
        mine, real = list(predicted[index : index + 1]), list(actual[index : index + 1])
        if not mine:
            raise Unmet(f"{name} is right as far as it goes, but the run goes on after item {index}.")
        if mine != real:
            raise _miss(
                f"{name} first goes wrong at item {index + 1}"
                + (f", after {actual[index - 1]!r}" if index else ""),
                repr(mine[0]),
                repr(real[0]) if real else "nothing more",
            )


def _compare_entries(name: str, predicted: Mapping[object, object], actual: Mapping[str, object]) -> None:
    for key, real in actual.items():
        if predicted.get(key, ...) is ...:
            raise Unmet(f"{name} has no prediction for {key!r} yet.")
        if predicted[key] != real:
            raise _miss(f"{name} first goes wrong at {key!r}", repr(predicted[key]), repr(real))
    for extra in predicted:
        expect(extra in actual, f"{name} has an entry {extra!r}, which the exercise does not ask about.")


def _miss(where: str, predicted: str, actual: str) -> Unmet:
    return Unmet(f"{where}.\n  you predicted: {_cut(predicted)}\n  the run gave:  {_cut(actual)}")


def _difference(what: str, actual: str, expected: str, why: str) -> Unmet:
    return Unmet(f"{what}\n  expected: {_cut(expected)}\n  got:      {_cut(actual)}\n{why}".rstrip())


def _plain(value: object) -> object:
    return value.tolist() if hasattr(value, "tolist") else value


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST_VALUE else text[:_LONGEST_VALUE] + " ..."
