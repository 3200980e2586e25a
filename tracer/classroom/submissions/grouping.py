"""Finding the submissions in a folder or a zip: which of its files are one student's."""

import contextlib
import re
import unicodedata
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from tracer.classroom.submissions.downloads import Upload, uploads_in
from tracer.classroom.submissions.entries import (
    MAX_MEGABYTES,
    Entry,
    decoded,
    file_entry,
    is_litter,
    listing_of,
    opened,
    walk,
)
from tracer.errors import TracerError

_USUAL_WORKSPACES = ("work", "my-work")  # what the playground and the manual call everybody's folder
_VERSION = re.compile(r"( ?\(\d+\)|-\d|[ _-]+(v\d+|copy|副本|final|old|new)){1,4}$", re.IGNORECASE)


@dataclass(frozen=True)
class Submission:
    name: str
    entries: tuple[Entry, ...]
    uploads: tuple[Upload, ...] = ()  # if it is from Canvas or Moodle

    def files(self, megabytes: int = MAX_MEGABYTES) -> list[Entry]:
        """Its files, with those inside its zips. Raises Refused."""
        return opened(self.entries, megabytes)


@contextlib.contextmanager
def open_submissions(
    source: Path, exercise_of: Callable[[str], str | None], *, single: bool
) -> Iterator[list[Submission]]:
    """`exercise_of` tells which exercise a file name answers, which is how a student's folder is known."""
    name = decoded(source.resolve().name)
    with contextlib.ExitStack() as stack:
        if source.is_dir():
            entries = list(walk(source))
        elif not source.exists():
            raise TracerError(f"there is no {source}. Name a folder or a zip of submissions.")
        elif single:
            entries = [file_entry(source, (name,))]
        else:
            try:
                entries = listing_of(stack.enter_context(zipfile.ZipFile(source)))
            except (OSError, ValueError, NotImplementedError, zipfile.BadZipFile) as error:
                raise TracerError(
                    f"cannot open {source} as a zip ({error}). Name a folder or a zip."
                ) from None
        name = name if source.is_dir() else _without_zip(name)
        groups = _grouped(entries)
        if single or _is_one_submission(groups, exercise_of):
            yield [Submission(name, tuple(entries))]
            return
        while not uploads_in(groups) and (inner := _unwrapped(groups, name, exercise_of)) is not None:
            groups = inner
        if not groups:
            raise TracerError(
                f"{source} holds no submissions. Each is a folder or a zip, named after the student."
            )
        yield _submissions(groups, exercise_of)


Groups = dict[str, list[Entry]]


def _grouped(entries: Sequence[Entry]) -> Groups:
    """By the first part of their path."""
    groups: Groups = {}
    for entry in entries:
        if not is_litter(entry.parts[:1]):
            groups.setdefault(entry.parts[0], []).append(entry)
    return groups


def _submissions(groups: Groups, exercise_of: Callable[[str], str | None]) -> list[Submission]:
    """One for each student of a download, however many files they have, and one for each other group."""
    uploads = uploads_in(groups)
    by_id: dict[str, list[Upload]] = {}
    for upload in sorted(uploads.values(), key=lambda upload: upload.key):
        by_id.setdefault(upload.id, []).append(upload)
    others = _with_loose_files_joined({k: v for k, v in groups.items() if k not in uploads}, exercise_of)
    uses = Counter([*map(_without_zip, others), *(theirs[0].student for theirs in by_id.values())])
    submissions = [
        Submission(_without_zip(key) if uses[_without_zip(key)] == 1 else key, tuple(entries))
        for key, entries in others.items()
    ]
    for id_, theirs in by_id.items():
        student = theirs[0].student
        entries = [  # under the names that the student gave them, so that they can import each other
            entry.at([*filter(None, [upload.file]), *entry.parts[1:]] or entry.parts)
            for upload in theirs
            for entry in groups[upload.key]
        ]
        name = student if uses[student] == 1 else f"{student}_{id_}"
        submissions.append(Submission(name, tuple(entries), tuple(theirs)))
    return sorted(submissions, key=lambda submission: submission.name)


def _with_loose_files_joined(groups: Groups, exercise_of: Callable[[str], str | None]) -> Groups:
    """ann_fix_shapes.py and Ann_use_buffer.py are both Ann's."""
    joined: Groups = {}
    spellings: dict[str, str] = {}
    for key in sorted(groups):
        author = _author_of(key, exercise_of)
        first_spelling = spellings.setdefault(re.sub(r"[ _.-]+", " ", author.casefold()), author)
        joined.setdefault(first_spelling or key, []).extend(groups[key])
    return joined


def _author_of(file: str, exercise_of: Callable[[str], str | None]) -> str:
    """What an answer's name has beside the exercise and a version: "ann" of ann_fix_shapes (1).py."""
    if (exercise := exercise_of(file)) is None:
        return ""
    stem = re.sub(r"(?i)\.(py|ipynb)[^.]*(\.txt)?$", "", unicodedata.normalize("NFKC", file))
    pieces = re.split("(?i)" + exercise.replace("_", "[^a-z0-9]+"), _VERSION.sub("", stem))
    return "_".join(filter(None, (piece.strip(" _-.") for piece in pieces)))


def _is_one_submission(groups: Groups, exercise_of: Callable[[str], str | None]) -> bool:
    """Files named exactly as the exercises lie at the top, and nothing else looks like a student's work."""
    if len(groups) == 1 and (folder := next(iter(groups))) in _USUAL_WORKSPACES:
        return _is_one_submission(_inside(groups[folder]), exercise_of)
    loose = [key for key in groups if _is_named_exactly(key, exercise_of)]
    others = [entry for key in groups.keys() - loose for entry in groups[key] if not is_litter(entry.parts)]
    authors = {_author_of(key, exercise_of).casefold() for key in groups} - {""}
    has_folders = any(e.is_zip or (len(e.parts) > 1 and exercise_of(e.parts[-1])) for e in others)
    return bool(loose) and len(authors) < 2 and not has_folders


def _inside(folder: Sequence[Entry]) -> Groups:
    return _grouped([entry.at(entry.parts[1:]) for entry in folder if len(entry.parts) > 1])


def _unwrapped(groups: Groups, name: str, exercise_of: Callable[[str], str | None]) -> Groups | None:
    """What is inside, if there is only one folder and it is the class's rather than a student's."""
    folders = [key for key, group in groups.items() if _is_folder_or_zip(group)]
    if len(folders) != 1:
        return None
    key, entries = folders[0], groups[folders[0]]
    inner = _inside(entries)
    if not inner or any(_is_named_exactly(file, exercise_of) for file in inner):
        return None
    if len(uploads_in(inner)) > 1:
        return {other: group for other, group in groups.items() if other != key} | inner
    zips = sum(any(entry.is_zip for entry in group) for group in inner.values())
    answered = [{exercise_of(entry.parts[-1]) for entry in group} - {None} for group in inner.values()]
    # One student's folders hold different exercises; a class's hold the same ones.
    has_repeats = sum(map(len, answered)) > len(set().union(*answered))
    has_rivals = has_repeats or (zips > 0 and zips + sum(map(bool, answered)) > 1)
    # Zipping a folder puts that folder around the students, whatever they handed in.
    is_zipped_folder = entries[0].is_packed and sum(map(_is_folder_or_zip, inner.values())) > 1
    if has_rivals or is_zipped_folder or key == name or _unwrapped(inner, name, exercise_of) is not None:
        return {other: group for other, group in groups.items() if other != key} | inner
    return None


def _is_named_exactly(file: str, exercise_of: Callable[[str], str | None]) -> bool:
    return file.lower() in (f"{exercise_of(file)}.py", f"{exercise_of(file)}.ipynb")


def _is_folder_or_zip(group: Sequence[Entry]) -> bool:
    return any(not e.fault and (len(e.parts) > 1 or e.is_zip or e.reader is None) for e in group)


def _without_zip(name: str) -> str:
    return name[:-4] if name.lower().endswith(".zip") else name
