"""Which of a submission's files answers which exercise."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from tracer.classroom.catalogue import Exercise
from tracer.classroom.processes import MEGABYTE
from tracer.classroom.sources import decode_source
from tracer.classroom.submissions import Entry, Refused

_LARGEST_SOURCE = MEGABYTE


@dataclass
class Answers:
    files: dict[str, str] = field(default_factory=dict)  # text, by the name that the checks import
    problems: dict[str, str] = field(default_factory=dict)  # why an exercise has no file to check
    notes: list[str] = field(default_factory=list)


def exercise_of(file_name: str, names: Iterable[str]) -> str | None:
    """`Fix Shapes (1).PY`, `fix_shapes.py.txt` and `alice_fix_shapes.py` all answer fix_shapes."""
    plain = unicodedata.normalize("NFKC", file_name).lower().strip()
    if not re.search(r"\.py( ?\(\d+\))?(\.txt)?$", plain):
        return None
    words = f"_{re.sub(r'[^a-z0-9]+', '_', plain)}_"
    return max(
        (name for name in names if f"_{name}_" in words and f"_test_{name}_" not in words),
        key=len,
        default=None,
    )


def find_answers(entries: Sequence[Entry], exercises: Sequence[Exercise], names: Sequence[str]) -> Answers:
    """`names` has every known exercise, graded or not, so that a file is not taken for a shorter name's."""
    answers, folders = Answers(), set()
    candidates: dict[str | None, list[Entry]] = {}
    for entry in entries:
        candidates.setdefault(exercise_of(entry.parts[-1], names), []).append(entry)
    for exercise in exercises:
        try:
            entry = _choose(exercise, candidates.get(exercise.name, []), answers)
            folders.add(entry.parts[:-1])
        except Refused as refusal:
            answers.problems[exercise.name] = str(refusal)
    for entry in entries:  # an answer may import the modules beside it
        name = entry.parts[-1]
        is_module = name.endswith(".py") and name[:-3].isidentifier() and len(name.encode()) < 200
        if is_module and entry.parts[:-1] in folders and name.lower() not in map(str.lower, answers.files):
            try:
                answers.files[name] = _source(entry)
            except Refused:
                continue
    return answers


def _choose(exercise: Exercise, candidates: Sequence[Entry], answers: Answers) -> Entry:
    if not candidates:
        raise Refused(f"{exercise.file} is missing from the submission.")
    texts, refusals = {}, []
    for entry in candidates:
        try:
            texts[entry] = _source(entry)
        except Refused as refusal:
            refusals.append(refusal)
    if not texts:
        raise refusals[0]

    def rank(entry: Entry) -> tuple[bool, bool, int, int, str]:
        is_blank = not texts[entry].strip() or exercise.is_untouched(texts[entry])
        name = entry.parts[-1]
        return is_blank, name.lower() != exercise.file, len(entry.parts), -_copy_number(name), entry.path

    chosen = min(texts, key=rank)
    answers.files[exercise.file] = texts[chosen]
    if others := sorted(entry.path for entry in candidates if entry is not chosen):
        same = " They are the same." if all(texts.get(entry) == texts[chosen] for entry in candidates) else ""
        answers.notes.append(
            f"More than one file could be the answer to {exercise.name}. "
            f"{chosen.path} was graded, and not {', '.join(others)}.{same}"
        )
    if exercise.is_untouched(texts[chosen]):
        answers.problems[exercise.name] = f"{exercise.file} is still the starter, unchanged."
    return chosen


def _copy_number(name: str) -> int:
    """Of `name (1).py` and `name (2).py`, the second is the later download."""
    number = re.search(r"\((\d{1,9})\)", unicodedata.normalize("NFKC", name))
    return int(number[1]) if number else 0


def _source(entry: Entry) -> str:
    if entry.size > _LARGEST_SOURCE:
        raise Refused(
            f"{entry.path} is larger than {_LARGEST_SOURCE // MEGABYTE} MB, too large for an answer."
        )
    return decode_source(entry.read())
