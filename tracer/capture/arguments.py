"""A call's arguments, read from its frame."""

from collections.abc import Callable
from types import FrameType
from typing import Any

from tracer.capture.describer import ITEMS_AT_DEPTH, key_text
from tracer.capture.routines import Routine
from tracer.values import Argument, Value


def variables_at_entry(frame: FrameType) -> dict[str, Any]:
    """Only for a frame that is starting. Later, this would add to the dict that locals() gave the program."""
    return frame.f_locals


def positional_arguments(routine: Routine, variables: dict[str, Any]) -> list[Any]:
    return [variables.get(name) for name in routine.positional] + list(
        variables.get(routine.star_args or "", ())
    )


def describe_arguments(
    describe: Callable[[object], Value], routine: Routine, variables: dict[str, Any], skip: int
) -> tuple[Argument, ...]:
    """All but the first `skip`, with *args and **kwargs spread out."""
    args = [Argument(describe(variables.get(name)), name) for name in routine.positional[skip:]]
    if routine.star_args:
        extra = variables[routine.star_args][max(0, skip - len(routine.positional)) :]
        args += [Argument(describe(value)) for value in extra[: ITEMS_AT_DEPTH[0]]]
    if routine.keyword_only:
        args += [Argument(describe(variables.get(name)), name) for name in routine.keyword_only]
    if routine.star_kwargs:
        args += [Argument(describe(v), key_text(k)) for k, v in variables[routine.star_kwargs].items()]
    return tuple(args)
