"""Unpacking. Only plain files and folders come out, each of them whole, and all inside the given folder."""

import gzip
import os
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Sequence
from typing import IO

from minitorch._download import whole_file
from minitorch._unsupported import unsupported


def unpack(archive: str, folder: str) -> str:
    """Returns the folder, or the file if the archive is a single compressed one."""
    try:
        if archive.endswith((".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tbz", ".tbz2", ".tar.xz")):
            _unpack_tar(archive, folder)
        elif archive.endswith(".zip"):
            _unpack_zip(archive, folder)
        elif archive.endswith(".gz"):
            path = os.path.join(folder, os.path.basename(archive).removesuffix(".gz"))
            with gzip.open(archive) as source, whole_file(path) as file:
                shutil.copyfileobj(source, file)
            return path
        else:
            raise unsupported(f"unpacking {archive}, which is no tar, zip or gz file")
    except (tarfile.TarError, zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise RuntimeError(f"{archive} is damaged ({error}). Delete it, and fetch it again.") from None
    return folder


def _unpack_tar(archive: str, folder: str) -> None:
    with tarfile.open(archive) as tar:
        members = tar.getmembers()
        for member in members:
            if not (member.isfile() or member.isdir()):
                raise RuntimeError(f"{archive} was not unpacked: {member.name} in it is a link or a device")
        paths = _places(archive, folder, [member.name for member in members])
        for member, path in zip(members, paths, strict=True):
            _write(tar.extractfile(member), path)


def _unpack_zip(archive: str, folder: str) -> None:
    with zipfile.ZipFile(archive) as zipped:
        for member, path in zip(zipped.infolist(), _places(archive, folder, zipped.namelist()), strict=True):
            _write(None if member.is_dir() else zipped.open(member), path)


def _places(archive: str, folder: str, names: Sequence[str]) -> list[str]:
    """All names are checked before anything is written."""
    home = os.path.realpath(folder)
    paths = [os.path.realpath(os.path.join(home, name)) for name in names]
    for name, path in zip(names, paths, strict=True):
        if not os.path.join(path, "").startswith(os.path.join(home, "")):
            raise RuntimeError(f"{archive} was not unpacked: {name} in it would land outside {home}")
    return paths


def _write(source: IO[bytes] | None, path: str) -> None:
    if source is None:
        os.makedirs(path, exist_ok=True)
    elif os.path.isdir(path):
        raise IsADirectoryError(f"an archive's file cannot replace the folder {path}")
    else:
        with source, whole_file(path) as file:
            shutil.copyfileobj(source, file)
