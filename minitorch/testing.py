"""`assert_close`, for tests."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

import minitorch
from minitorch._tensor import Tensor
from minitorch._unsupported import namespace_hooks

__all__ = ["assert_close"]

# (rtol, atol). Integers and bools must be equal.
_TOLERANCES = {
    minitorch.float16: (1e-3, 1e-5),
    minitorch.float32: (1.3e-6, 1e-5),
    minitorch.float64: (1e-7, 1e-7),
}


def assert_close(
    actual: Any,
    expected: Any,
    *,
    allow_subclasses: bool = True,
    rtol: float | None = None,
    atol: float | None = None,
    equal_nan: bool = False,
    check_device: bool = True,
    check_dtype: bool = True,
    check_layout: bool = True,
    check_stride: bool = False,
    msg: str | Callable[[str], str] | None = None,
) -> None:
    """Raise an AssertionError unless `|actual - expected| <= atol + rtol * |expected|` everywhere.

    The two are tensors, arrays or numbers, or sequences or mappings of such. Tolerances follow the dtype.
    """
    __tracebackhide__ = True  # pytest then shows the caller's line
    if (rtol is None) != (atol is None):
        raise ValueError("give both rtol and atol, or neither")
    checked = {"shape": True, "device": check_device, "dtype": check_dtype, "stride": check_stride}
    pairs = [(*_as_tensors(a, b, allow_subclasses), path) for a, b, path in _leaves(actual, expected, "")]

    for ours, theirs, path in pairs:
        defaults = max(_TOLERANCES.get(each.dtype, (0.0, 0.0)) for each in (ours, theirs))
        tolerances = defaults if rtol is None or atol is None else (rtol, atol)
        problem = _unlike(ours, theirs, checked) or _far_apart(ours, theirs, *tolerances, equal_nan)
        if problem:
            problem = f"at {path}: {problem}" if path else problem
            raise AssertionError(msg(problem) if callable(msg) else msg or problem)


def _leaves(actual: Any, expected: Any, path: str) -> Iterator[tuple[Any, Any, str]]:
    """What stands at the same place in both, and the subscripts that lead there."""
    where = f"at {path}: " if path else ""
    if all(isinstance(each, Sequence) and not isinstance(each, str) for each in (actual, expected)):
        if len(actual) != len(expected):
            raise AssertionError(f"{where}the length is {len(actual)}, but should be {len(expected)}")
        for index, pair in enumerate(zip(actual, expected, strict=True)):
            yield from _leaves(*pair, f"{path}[{index}]")
    elif isinstance(actual, Mapping) and isinstance(expected, Mapping):
        missing, extra = [k for k in expected if k not in actual], [k for k in actual if k not in expected]
        if missing or extra:
            raise AssertionError(f"{where}the keys differ. Missing: {missing}. Unexpected: {extra}")
        for key in expected:
            yield from _leaves(actual[key], expected[key], f"{path}[{key!r}]")
    else:
        yield actual, expected, path


def _as_tensors(actual: Any, expected: Any, allow_subclasses: bool) -> tuple[Tensor, Tensor]:
    pair = actual, expected
    if actual is None or expected is None:
        if actual is not expected:
            raise AssertionError(f"only one of the two is None: got {actual}, but expected {expected}")
        pair = False, False
    related = isinstance(actual, type(expected)) or isinstance(expected, type(actual))
    if type(actual) is type(expected) or (related and allow_subclasses):
        if isinstance(actual, Tensor):
            return pair
        if isinstance(actual, np.ndarray):
            return minitorch.as_tensor(actual), minitorch.as_tensor(expected)
    # Of a number, only its kind counts. numpy makes Python's floats float64.
    numbers = [each.item() if isinstance(each, np.number | np.bool_) else each for each in pair]
    bools = sum(isinstance(number, bool) for number in numbers)
    if bools == 1 or not all(isinstance(number, int | float) for number in numbers):
        raise TypeError(f"assert_close cannot compare {type(actual).__name__} with {type(expected).__name__}")
    return minitorch.tensor(np.array(numbers[0])), minitorch.tensor(np.array(numbers[1]))


def _unlike(actual: Tensor, expected: Tensor, checked: dict[str, bool]) -> str | None:
    for name, wanted in checked.items():
        ours, theirs = (
            each.stride() if name == "stride" else getattr(each, name) for each in (actual, expected)
        )
        if wanted and ours != theirs:
            return f"the {name} is {ours}, but should be {theirs}"
    return None


def _far_apart(actual: Tensor, expected: Tensor, rtol: float, atol: float, equal_nan: bool) -> str | None:
    common = minitorch.promote_types(actual.dtype, expected.dtype)
    actual, expected = (each.detach().to("cpu", common) for each in (actual, expected))
    exact = not (common.is_floating_point or rtol or atol)  # two large integers can be the same float
    wrong = actual != expected if exact else ~actual.isclose(expected, rtol, atol, equal_nan)
    if not wrong.any():
        return None
    distance = (actual.double() - expected.double()).abs().masked_fill(~wrong, -1)
    worst = tuple(int(index) for index in np.unravel_index(int(distance.argmax()), actual.shape))
    found = f"{actual[worst].item()} instead of {expected[worst].item()}, with rtol={rtol} and atol={atol}"
    if actual.ndim == 0:
        return f"got {found}"
    return f"{int(wrong.sum())} of {wrong.numel()} elements are not close. The worst, at {worst}, is {found}"


if not TYPE_CHECKING:
    __getattr__, __dir__ = namespace_hooks(globals())
