"""Which edition of the exercises a class was handed, where the teacher has not said."""

import ast
import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress

from tracer.classroom.answers import find_answers
from tracer.classroom.catalogue import Exercise
from tracer.classroom.language import LANGUAGES, speaking
from tracer.classroom.origin import read_origin
from tracer.classroom.submissions import Entry, Submission

Editions = Mapping[int, Sequence[Exercise]]
Tasks = dict[int, dict[str, set[str]]]  # by edition and file: its docstring in each language


def edition_of(submissions: Sequence[Submission], editions: Editions, megabytes: int) -> int:
    """The one that more than half of the class shows, or else the oldest. One submission never decides."""
    if len(editions) == 1:
        return min(editions)
    tasks = _tasks(editions)
    votes: Counter[int | None] = Counter()
    for submission in submissions:
        with suppress(Exception):  # grading it will tell what is wrong with it
            votes[_vote(submission.files(megabytes), editions, tasks)] += 1
    needed = max(votes.total() / 2, 1)
    return next((edition for edition in editions if votes[edition] > needed), min(editions))


def _vote(entries: Sequence[Entry], editions: Editions, tasks: Tasks) -> int | None:
    """What its workspace says, or else the oldest edition that most of its files and their tasks fit."""
    origin = read_origin(entries)
    if origin and origin.edition:
        return origin.edition
    latest = editions[max(editions)]
    files = find_answers(entries, latest, [exercise.name for exercise in latest]).files
    reworded = [
        name for name in files if any(tasks[e].get(name) != tasks[max(tasks)].get(name) for e in tasks)
    ]
    docstrings = {name: _docstring(files[name]) for name in reworded}

    def fit(edition: int) -> tuple[int, int]:
        known = docstrings.keys() & tasks[edition].keys()
        return len(known), sum(docstrings[name] in tasks[edition][name] for name in known)

    return max(sorted(editions), key=fit)


def _tasks(editions: Editions) -> Tasks:
    tasks: Tasks = {edition: {} for edition in editions}
    for language in LANGUAGES:
        with speaking(language):
            for edition, exercises in editions.items():
                for exercise in exercises:
                    tasks[edition].setdefault(exercise.file, set()).add(_docstring(exercise.starter()))
    return tasks


def _docstring(source: str) -> str:
    with (
        warnings.catch_warnings(action="ignore"),
        suppress(SyntaxError, ValueError, RecursionError, MemoryError),
    ):
        return ast.get_docstring(ast.parse(source)) or ""
    return ""
