"""Finding the submissions in a folder or a zip. They are only read; no archive is unpacked to disk."""

import contextlib
import functools
import io
import os
import re
import stat
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from tracer.classroom.downloads import Upload, uploads_in
from tracer.classroom.language import say
from tracer.classroom.processes import MEGABYTE
from tracer.classroom.sources import decode_name
from tracer.errors import TracerError

MAX_MEGABYTES = 100
MAX_FILES = 20_000
_NESTED_ZIPS = 3
_UTF8_FLAG = 0x800
_LITTER = {"__macosx", "__pycache__", "thumbs.db", "desktop.ini", "site-packages", "venv", "node_modules"}
_TYPED = ("onlinetext.html", "text.html", "link.html")
_OTHER_ARCHIVES = (".rar", ".7z", ".tar", ".gz", ".tgz")


class Refused(Exception):
    """A submission that cannot or may not be read. The message is written for its author."""


@dataclass(frozen=True)
class Entry:
    """A file in a folder or an archive. One without a reader is an empty folder."""

    parts: tuple[str, ...]
    size: int = 0
    reader: Callable[[], bytes] | None = None
    is_packed: bool = False
    fault: str = ""

    @property
    def path(self) -> str:
        return "/".join(self.parts)

    @property
    def is_zip(self) -> bool:
        return self.reader is not None and self.parts[-1].lower().endswith(".zip")

    def read(self) -> bytes:
        try:
            return self.reader() if self.reader else b""
        except Exception as error:  # each decompressor has errors of its own
            reason = (
                say("it needs a password", "需要密码")
                if "password" in str(error)
                else getattr(error, "strerror", None) or error
            )
            raise Refused(_unreadable(self.path, reason)) from None

    def at(self, parts: Sequence[str]) -> "Entry":
        return Entry(tuple(parts), self.size, self.reader, self.is_packed, self.fault)


@dataclass(frozen=True)
class Submission:
    name: str
    entries: tuple[Entry, ...]
    uploads: tuple[Upload, ...] = ()  # if it is from Canvas or Moodle

    def files(self, megabytes: int = MAX_MEGABYTES) -> list[Entry]:
        """Its files, with those inside its zips. Raises Refused."""
        files, level, unpacked, count = [], list(self.entries), 0, 0
        for depth in range(_NESTED_ZIPS + 1):
            unpacked += sum(entry.size for entry in level if entry.is_packed or entry.is_zip)
            count += len(level)
            if unpacked > megabytes * MEGABYTE:
                raise Refused(
                    say(
                        f"The archive is larger than {megabytes} MB when unpacked. "
                        "Leave out data and weights.",
                        f"压缩包解压后超过 {megabytes} MB。请去掉数据和权重。",
                    )
                )
            if count > MAX_FILES:
                raise Refused(
                    say(
                        f"There are more than {MAX_FILES:,} files. Hand in only the exercises.",
                        f"文件超过 {MAX_FILES:,} 个。请只提交练习。",
                    )
                )
            if fault := next((entry.fault for entry in level if entry.fault), ""):
                raise Refused(fault)
            wanted = [entry for entry in level if entry.reader and not _is_litter(entry.parts)]
            files += [entry for entry in wanted if not entry.is_zip]
            zips = [entry for entry in wanted if entry.is_zip and depth < _NESTED_ZIPS]
            level = [inner for entry in zips for inner in _inside(entry, is_alone=len(wanted) == len(zips))]
        if not any(re.search(r"\.(py|ipynb)", entry.parts[-1].lower()) for entry in files):
            raise Refused(_why_empty(files))
        return files


@contextlib.contextmanager
def open_submissions(
    source: Path, exercise_of: Callable[[str], str | None], *, single: bool
) -> Iterator[list[Submission]]:
    """`exercise_of` tells which exercise a file name answers, which is how a student's folder is known."""
    name = _decoded(source.resolve().name)
    with contextlib.ExitStack() as stack:
        if source.is_dir():
            entries = list(_walk(source))
        elif not source.exists():
            raise TracerError(f"there is no {source}. Name a folder or a zip of submissions.")
        elif single:
            entries = [_file_entry(source, (name,))]
        else:
            try:
                entries = _listing(stack.enter_context(zipfile.ZipFile(source)))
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
        yield _submissions(groups)


Groups = dict[str, list[Entry]]


def _grouped(entries: Sequence[Entry]) -> Groups:
    """By the first part of their path."""
    groups: Groups = {}
    for entry in entries:
        if not _is_litter(entry.parts[:1]):
            groups.setdefault(entry.parts[0], []).append(entry)
    return groups


def _submissions(groups: Groups) -> list[Submission]:
    """One for each student of a download, however many files they have, and one for each other group."""
    uploads = uploads_in(groups)
    by_id: dict[str, list[Upload]] = {}
    for upload in sorted(uploads.values(), key=lambda upload: upload.key):
        by_id.setdefault(upload.id, []).append(upload)
    others = groups.keys() - uploads.keys()
    uses = Counter([*map(_without_zip, others), *(theirs[0].student for theirs in by_id.values())])
    submissions = [
        Submission(_without_zip(key) if uses[_without_zip(key)] == 1 else key, tuple(groups[key]))
        for key in others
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


def _is_one_submission(groups: Groups, exercise_of: Callable[[str], str | None]) -> bool:
    """Files named exactly as the exercises lie at the top, and nothing else looks like a student's work."""
    loose = [key for key in groups if _is_named_exactly(key, exercise_of)]
    others = [entry for key in groups.keys() - loose for entry in groups[key] if not _is_litter(entry.parts)]
    return bool(loose) and not any(
        e.is_zip or (len(e.parts) > 1 and exercise_of(e.parts[-1])) for e in others
    )


def _unwrapped(groups: Groups, name: str, exercise_of: Callable[[str], str | None]) -> Groups | None:
    """What is inside, if there is only one folder and it is the class's rather than a student's."""
    folders = [key for key, group in groups.items() if _is_folder_or_zip(group)]
    if len(folders) != 1:
        return None
    key, entries = folders[0], groups[folders[0]]
    inner = _grouped([entry.at(entry.parts[1:]) for entry in entries if len(entry.parts) > 1])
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


def _walk(root: Path) -> Iterator[Entry]:
    """A student's folder may be a link. Links inside it are not followed: one could lead to a solution."""
    try:
        tops = sorted(root.iterdir())
    except OSError as error:
        raise TracerError(f"cannot read {root}: {error.strerror}.") from None
    pending: list[tuple[Path, tuple[str, ...]]] = [(top, (_decoded(top.name),)) for top in tops]
    while pending:
        path, parts = pending.pop()
        if _is_litter(parts[-1:]) or (len(parts) > 1 and path.is_symlink()):
            continue
        try:
            if path.is_dir():
                yield Entry(parts)
                pending += [(child, (*parts, _decoded(child.name))) for child in path.iterdir()]
            else:
                yield _file_entry(path, parts)
        except OSError as error:
            yield Entry(parts, fault=_unreadable("/".join(parts), error.strerror))


def _file_entry(path: Path, parts: tuple[str, ...]) -> Entry:
    status = path.stat()
    return Entry(parts, status.st_size, path.read_bytes if stat.S_ISREG(status.st_mode) else None)


def _inside(entry: Entry, *, is_alone: bool) -> list[Entry]:
    """A broken zip beside other files, such as a data set, is passed over."""
    try:
        listing = _listing(zipfile.ZipFile(io.BytesIO(entry.read())))
    except (OSError, ValueError, NotImplementedError, zipfile.BadZipFile):
        if is_alone:
            raise Refused(
                say(
                    f"{entry.path} is damaged, or is not a zip. Make it again.",
                    f"{entry.path} 已损坏，或者不是 zip 文件。请重新压缩。",
                )
            ) from None
        return []
    return [inner.at(entry.parts + inner.parts) for inner in listing]


def _listing(archive: zipfile.ZipFile) -> list[Entry]:
    entries = []
    for info in archive.infolist():
        name = (
            info.orig_filename
            if info.flag_bits & _UTF8_FLAG
            else decode_name(info.orig_filename.encode("cp437"))
        )
        name = name.replace("\\", "/")
        parts = tuple(part for part in name.split("/") if part not in ("", ".", ".."))
        if not parts or stat.S_ISLNK(info.external_attr >> 16):
            continue
        leaves = ".." in name.split("/") or re.match(r"/|[A-Za-z]:/", name)
        refusal = say("The zip has an entry that leaves its folder: ", "zip 里有条目指向文件夹之外：") + name
        fault = refusal if leaves else ""
        reader = None if name.endswith("/") else functools.partial(_unpack, archive, info)
        entries.append(Entry(parts, info.file_size, reader, True, fault))
    return entries


def _unpack(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> bytes:
    with archive.open(info) as file:
        return file.read(info.file_size + 1)  # a bounded read, in case the stated size is a lie


def _unreadable(path: str, reason: object) -> str:
    return say(f"{path} cannot be read: {reason}.", f"无法读取 {path}：{reason}。")


def _why_empty(files: Sequence[Entry]) -> str:
    for entry in files:
        if entry.parts[-1].lower().endswith(_OTHER_ARCHIVES):
            return say(
                f"{entry.path} is no zip, and only zips are opened.",
                f"{entry.path} 不是 zip 文件，而评分程序只打开 zip。",
            )
        if entry.parts[-1] in _TYPED:
            return say(
                "It is typed text or a link. Only uploaded files are graded.",
                "提交的是在线文本或链接，而只有上传的文件才会评分。",
            )
    return say("It holds no .py file and no notebook.", "其中没有 .py 文件，也没有 notebook。")


def _is_litter(parts: Sequence[str]) -> bool:
    return any(part.startswith((".", "~$")) or part.lower() in _LITTER for part in parts)


def _decoded(name: str) -> str:
    """Unpacking a GBK zip on Linux leaves names that are not UTF-8."""
    return decode_name(os.fsencode(name))


def _without_zip(name: str) -> str:
    return name[:-4] if name.lower().endswith(".zip") else name
