"""`tracer exercises init|list|check|watch|hint`: the student's side of the classroom."""

import argparse
import textwrap
import time
from collections.abc import Iterable, Sequence
from pathlib import Path

from rich.console import Console

from tracer.classroom import progress
from tracer.classroom.catalogue import Exercise, select
from tracer.classroom.examiner import Result, examining
from tracer.classroom.processes import Limits
from tracer.classroom.reports import number
from tracer.classroom.workspace import MARKER, Workspace, lay_out
from tracer.cli.assignment import add_assignment_options, assignment_from, tolerate_any_text
from tracer.errors import TracerError
from tracer.ui.options import Parser

ACTIONS_HELP = """\
  init DIR       lay out a workspace; it never overwrites a file
  list           name the exercises
In a workspace:
  check [NAME]   show your progress and points, or one exercise in full
  watch [NAME]   check again whenever you save a file
  hint [NAME]    give one more hint"""


def main(arguments: Sequence[str]) -> int:
    actions = {"init": _init, "list": _list, "check": _check, "watch": _watch, "hint": _hint}
    parser = Parser("exercises", f"Exercises on nn.Module, checked by pytest.\n\n{ACTIONS_HELP}")
    parser.add_argument("action", choices=actions, nargs="?", metavar="ACTION", help=", ".join(actions))
    parser.add_argument(
        "names", nargs="*", metavar="NAME", help="an exercise, a pattern such as fix_*, or lesson3"
    )
    add_assignment_options(parser)
    options = parser.parse(arguments)
    if options.action is None:
        parser.print_help()
        return 0
    if options.action not in ("init", "list") and (
        options.only or options.points or options.add or options.edition
    ):
        raise TracerError(
            f"--only, --points, --add and --edition are for init and list. Give {options.action} a NAME "
            "instead."
        )
    tolerate_any_text()
    return actions[options.action](options)


def _init(options: argparse.Namespace) -> int:
    if len(options.names) != 1:
        raise TracerError("name one folder for the workspace, as in: python -m tracer exercises init my-work")
    root = Path(options.names[0]).expanduser()
    exercises = assignment_from(options).exercises()
    if (root / MARKER).exists() and (root / "checks").is_dir():
        # An existing workspace keeps its own versions, and grows only on request.
        own = Workspace(root).exercises()
        names = {exercise.name for exercise in own}
        is_asked = bool(options.only or options.add or options.edition)
        exercises = own + [
            e for e in exercises if e.name not in names and (is_asked or (root / e.file).exists())
        ]
    added = lay_out(root, exercises)
    kept, where = len(exercises) - len(added), root.resolve() if root.name in ("", "..") else root
    print(
        f"Added {len(added)} exercise{'s' * (len(added) != 1)} to {where}."
        + f" Left {kept} as they were." * bool(kept)
    )
    if root.resolve() != Path.cwd():
        print(f'  cd "{root}"' if " " in str(root) else f"  cd {root}")
    print("  python -m tracer exercises check")
    return 0


def _list(options: argparse.Namespace) -> int:
    is_inside = Path(MARKER).exists() and not (options.add or options.edition)
    assignment = assignment_from(options)
    exercises = assignment.choose(Workspace(Path.cwd()).exercises() if is_inside else assignment.known())
    exercises = _named(exercises, options)
    width = max(len(exercise.name) for exercise in exercises)
    print(f"{'exercise':{width}}  lesson  points")
    for e in exercises:
        print(f"{e.name:{width}}  {e.lesson or '':>6}  {number(e.points):>6}  {e.title}")
    return 0


def _check(options: argparse.Namespace) -> int:
    workspace = Workspace.around(Path.cwd())
    exercises = _named(workspace.exercises(), options)
    with examining(exercises, Limits()) as examiner:
        results = progress.check(workspace, examiner, exercises, starters=len(exercises) == 1)
    if len(results) == 1:
        _say(progress.details(results[0]))
    else:
        _say(progress.table(results))
        _say_what_is_next(results)
    return 0 if all(result.is_solved for result in results) else 1


def _watch(options: argparse.Namespace) -> int:
    workspace = Workspace.around(Path.cwd())
    exercises = _named(workspace.exercises(), options)
    results: dict[str, Result] = {}
    try:
        with examining(exercises, Limits()) as examiner:
            for changed in progress.saves(workspace):
                saved = [exercise for exercise in exercises if exercise.file in changed]
                # Any other file may be a module that the exercises import.
                fresh = progress.check(workspace, examiner, saved or exercises, starters=bool(saved))
                results |= {result.exercise.name: result for result in fresh}
                Console().clear()
                if saved:
                    _say(progress.details(fresh[0]))
                _say_what_is_next(list(results.values()), is_busy=bool(saved) and not fresh[0].is_solved)
                _say(
                    [(f"\nChecked at {time.strftime('%X')}. Watching for a save; Ctrl-C ends this.\n", "dim")]
                )
    except KeyboardInterrupt:
        pass
    return 0


def _hint(options: argparse.Namespace) -> int:
    workspace = Workspace.around(Path.cwd())
    exercises = _named(workspace.exercises(), options)
    exercise = exercises[0]
    if len(exercises) > 1:
        with examining(exercises, Limits()) as examiner:
            result = progress.next_up(progress.check(workspace, examiner, exercises, starters=False))
        if result is None:
            print("All are solved. To read an exercise's hints anyway, name it.")
            return 0
        exercise = result.exercise
    hints = workspace.take_hint(exercise)
    _say([(f"{exercise.name}: {exercise.title}\n", "bold")])
    for index, hint in enumerate(hints, 1):
        text = textwrap.fill(f"Hint {index} of {len(exercise.hints)}: {hint}", 100, subsequent_indent="  ")
        _say([(text, "" if index == len(hints) else "dim")])
    if len(hints) < len(exercise.hints):
        print("\nAsk again for the next one.")
    else:
        print(
            "\nThat was the last hint." if hints else "It has no hints.", f"See it happen: {exercise.command}"
        )
    return 0


def _named(exercises: list[Exercise], options: argparse.Namespace) -> list[Exercise]:
    return select(exercises, options.names) if options.names else exercises


def _say_what_is_next(results: Sequence[Result], *, is_busy: bool = False) -> None:
    _say([(f"\n{progress.tally(results)}", "bold")])
    if not is_busy and (result := progress.next_up(results)):
        print()
        _say(progress.details(result))


def _say(lines: Iterable[tuple[str, str]]) -> None:
    console = Console()
    for text, style in lines:
        console.out(text, style=style, highlight=False)
