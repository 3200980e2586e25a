"""The options with which a teacher puts an assignment together, for `exercises init` and `grade` alike."""

import argparse
import dataclasses
import io
import sys
from pathlib import Path

from tracer.classroom.catalogue import EDITIONS, Exercise, are_valid_points, built_in, read_folder, select
from tracer.errors import TracerError
from tracer.ui.options import Parser


def add_assignment_options(parser: Parser) -> None:
    group = parser.add_argument_group("the assignment")
    group.add_argument(
        "--only",
        action="append",
        default=[],
        metavar="NAMES",
        help='these exercises only: names, patterns or lessons, as in "fix_*,use_buffer,lesson3"',
    )
    group.add_argument(
        "--points",
        action="append",
        default=[],
        metavar="NAME=N",
        help='other points, as in "use_buffer=10,fix_*=1"',
    )
    group.add_argument("--add", type=Path, metavar="FOLDER", help="your own exercises and hidden tests")
    group.add_argument("--edition", type=int, choices=EDITIONS, help="of the built-in exercises")


def known_exercises(options: argparse.Namespace, edition: int | None = None) -> list[Exercise]:
    base = built_in(edition or options.edition or EDITIONS[-1])
    return read_folder(options.add, base) if options.add else base


def possible_editions(options: argparse.Namespace) -> list[int]:
    """Those that have all the exercises that the options name."""
    possible = []
    for edition in [options.edition] if options.edition else EDITIONS:
        try:
            assigned(known_exercises(options, edition), options)
            possible.append(edition)
        except TracerError:
            if not possible and edition == (options.edition or EDITIONS[-1]):
                raise
    return possible


def assigned(exercises: list[Exercise], options: argparse.Namespace) -> list[Exercise]:
    for setting in _items(options.points):
        pattern, _, text = setting.partition("=")
        try:
            points = float(text)
        except ValueError:
            points = -1
        if not are_valid_points(points):
            raise TracerError(
                f"--points {setting}: write a name and a number from 0 up, as in use_buffer=10."
            )
        names = {exercise.name for exercise in select(exercises, [pattern])}
        exercises = [dataclasses.replace(e, points=points) if e.name in names else e for e in exercises]
    return select(exercises, _items(options.only) or [""]) if options.only else exercises


def tolerate_any_text() -> None:
    """Names and messages may hold characters that the console's encoding lacks."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def _items(values: list[str]) -> list[str]:
    return [item.strip() for value in values for item in value.split(",") if item.strip()]
