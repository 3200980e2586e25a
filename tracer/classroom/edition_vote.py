"""Which edition of the exercises a class was handed, where the teacher has not said."""

import ast
import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress

from tracer.classroom.answers import find_answers
from tracer.classroom.catalogue import Exercise
from tracer.classroom.entries import Entry
from tracer.classroom.language import LANGUAGES, speaking
from tracer.classroom.origin import read_origin
from tracer.classroom.submissions import Submission

Editions = Mapping[int, Sequence[Exercise]]
Tasks = dict[int, dict[str, set[str]]]  # by edition and file: its docstring in each language


def edition_of(submissions: Sequence[Submission], editions: Editions, megabytes: int) -> int | None:
    """The one that more than half of the class shows. One submission never decides for a later one."""
    if len(editions) == 1:
        return min(editions)
    tasks = _tasks(editions)
    votes: Counter[int | None] = Counter()
    for submission in submissions:
        with suppress(Exception):  # grading it will tell what is wrong with it
            votes[_vote(submission.files(megabytes), editions, tasks)] += 1
    for edition in editions:
        if 2 * votes[edition] > votes.total() and (votes[edition] > 1 or edition == min(editions)):
            return edition
    return None


def _vote(entries: Sequence[Entry], editions: Editions, tasks: Tasks) -> int | None:
    """What its workspace says, or else the edition that its files and their tasks fit better than others."""
    origin = read_origin(entries)
    if origin and origin.edition:
        return origin.edition
    latest = editions[max(editions)]
    files = find_answers(entries, latest, [exercise.name for exercise in latest]).files
    docstrings = {name: _docstring(source) for name, source in files.items()}

    def fit(edition: int) -> tuple[int, int]:
        known = docstrings.keys() & tasks[edition].keys()
        return len(known), sum(docstrings[name] in tasks[edition][name] for name in known)

    best, second = sorted(editions, key=fit, reverse=True)[:2]
    return best if fit(best) > fit(second) else None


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
