"""Which of a submission's files answers which exercise."""

import functools
import re
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from tracer.classroom.exercises.catalogue import Exercise
from tracer.classroom.language import say
from tracer.classroom.names import some
from tracer.classroom.runner.processes import MEGABYTE
from tracer.classroom.sources import decode_source
from tracer.classroom.submissions.entries import Entry, Refused
from tracer.classroom.submissions.notebook_answers import files_in

_LARGEST_SOURCE = MEGABYTE
_LARGEST_NOTEBOOK = 64 * MEGABYTE  # it holds its pictures


@dataclass
class Answers:
    files: dict[str, str] = field(default_factory=dict)  # text, by the name that the checks import
    problems: dict[str, str] = field(default_factory=dict)  # why an exercise has no file to check
    notes: list[str] = field(default_factory=list)


def exercise_of(file_name: str, names: Iterable[str]) -> str | None:
    """`Fix Shapes (1).PY`, `fix_shapes.py.txt` and `alice_fix_shapes.py` all answer fix_shapes."""
    plain = unicodedata.normalize("NFKC", file_name).lower().strip()
    if not re.search(r"\.(py|ipynb)( ?\(\d+\))?(\.txt)?$", plain):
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
    handed_in, entries = entries, _with_notebooks_opened(entries, names, answers)
    candidates: dict[str | None, list[Entry]] = {}
    for entry in entries:
        candidates.setdefault(exercise_of(entry.parts[-1], names), []).append(entry)
    for exercise in exercises:
        try:
            entry = _choose(exercise, candidates.get(exercise.name, []), answers)
            folders.add(_folder(entry))
        except Refused as refusal:
            answers.problems[exercise.name] = str(refusal)
    _add_modules([entry for entry in entries if _folder(entry) in folders], answers)
    is_one_missing = any(exercise.name not in candidates for exercise in exercises)
    if is_one_missing and (strays := _strays(handed_in, entries, names, answers)):
        answers.notes.append(
            say(
                f"Named after no exercise, and so not graded: {some(strays)}.",
                f"这些文件的名字不对应任何练习，因此没有评分：{', '.join(strays[:5])}。",
            )
        )
    return answers


def _add_modules(entries: Sequence[Entry], answers: Answers) -> None:
    """An answer may import the modules beside it."""
    for entry in entries:
        name = _module_file(entry)
        is_module = name.endswith(".py") and name[:-3].isidentifier() and len(name.encode()) < 200
        if is_module and name.lower() not in map(str.lower, answers.files):
            with suppress(Refused):
                answers.files[name] = _source(entry)


def _module_file(entry: Entry) -> str:
    """Canvas numbers a file that is handed in again."""
    return re.sub(r"-\d+\.py$", ".py", entry.parts[-1])


def _strays(
    handed_in: Sequence[Entry], opened: Sequence[Entry], names: Sequence[str], answers: Answers
) -> list[str]:
    """Files that may be an answer under a wrong name: nothing imports them, and they are no workspace's."""
    sources = "\n".join(answers.files.values())
    imported = {f"{name}.py" for name in re.findall(r"(?:from|import)\s+(\w+)", sources)}
    holders = {entry.parts[:-1] for entry in opened}  # the notebooks that stand for a file are among them
    strays = []
    for entry in handed_in:
        is_code = entry.parts[-1].lower().endswith((".py", ".ipynb"))
        is_used = entry.parts in holders or _module_file(entry) in imported
        if (
            is_code
            and not is_used
            and "checks" not in entry.parts
            and not exercise_of(entry.parts[-1], names)
        ):
            strays.append(entry.path)
    return sorted(strays)


def _with_notebooks_opened(entries: Sequence[Entry], names: Sequence[str], answers: Answers) -> list[Entry]:
    """A notebook is like a folder of the files that it stands for. They go last, after the real ones."""
    opened = [entry for entry in entries if not _is_notebook(entry.parts[-1])]
    for notebook in (entry for entry in entries if _is_notebook(entry.parts[-1])):
        try:
            _check_size(notebook, _LARGEST_NOTEBOOK)
            for name, text in files_in(notebook, exercise_of(notebook.parts[-1], names)).items():
                data = text.encode("utf-8", "replace")
                opened.append(Entry((*notebook.parts, name), len(data), functools.partial(bytes, data)))
        except Refused as refusal:
            answers.notes.append(str(refusal))
    return opened


def _is_notebook(name: str) -> bool:
    return ".ipynb" in name.lower()


def _folder(entry: Entry) -> tuple[str, ...]:
    return tuple(part for part in entry.parts[:-1] if not _is_notebook(part))


def _choose(exercise: Exercise, candidates: Sequence[Entry], answers: Answers) -> Entry:
    if not candidates:
        raise Refused(
            say(f"{exercise.file} is missing from the submission.", f"提交中缺少 {exercise.file}。")
        )
    texts, refusals = {}, []
    for entry in candidates:
        try:
            texts[entry] = _source(entry)
        except Refused as refusal:
            refusals.append(refusal)
    if not texts:
        raise refusals[0]

    def is_blank(entry: Entry) -> bool:
        return not texts[entry].strip() or exercise.is_untouched(texts[entry])

    def rank(entry: Entry) -> tuple[bool, bool, int, int, str]:
        name = entry.parts[-1]
        return (
            is_blank(entry),
            name.lower() != exercise.file,
            len(entry.parts),
            -_copy_number(name),
            entry.path,
        )

    chosen = min(texts, key=rank)
    answers.files[exercise.file] = texts[chosen]
    others = [entry for entry in candidates if entry is not chosen]
    if any(_is_notebook(entry.path) for entry in candidates):  # it writes its file, so to have both is usual
        harmless = [e for e in texts if is_blank(e) or texts[e].strip() == texts[chosen].strip()]
        others = [entry for entry in others if entry not in harmless]
    if others:
        are_same = all(texts.get(entry) == texts[chosen] for entry in others)
        answers.notes.append(_on_rivals(exercise, chosen, others, are_same=are_same))
    if exercise.is_untouched(texts[chosen]):
        answers.problems[exercise.name] = say(
            f"{exercise.file} is still the starter, unchanged.", f"{exercise.file} 还是初始文件，没有改动。"
        )
    return chosen


def _on_rivals(exercise: Exercise, chosen: Entry, others: Sequence[Entry], *, are_same: bool) -> str:
    paths = ", ".join(sorted(entry.path for entry in others))
    note = say(
        f"More than one file could be the answer to {exercise.name}. "
        f"{chosen.path} was graded, and not {paths}.",
        f"有多个文件可能是 {exercise.name} 的答案。评分用的是 {chosen.path}，而不是 {paths}。",
    )
    return note + say(" They are the same.", "它们的内容相同。") if are_same else note


def _copy_number(name: str) -> int:
    """Of `name (1).py` and `name (2).py`, the second is the later download. Canvas writes `name-2.py`."""
    number = re.search(r"\((\d{1,9})\)|-(\d{1,9})\.", unicodedata.normalize("NFKC", name))
    return int(number[1] or number[2]) if number else 0


def _source(entry: Entry) -> str:
    _check_size(entry, _LARGEST_SOURCE)
    return decode_source(entry.read())


def _check_size(entry: Entry, largest: int) -> None:
    if entry.size > largest:
        raise Refused(
            say(
                f"{entry.path} is larger than {largest // MEGABYTE} MB, too large for an answer.",
                f"{entry.path} 超过 {largest // MEGABYTE} MB，作为答案太大了。",
            )
        )
