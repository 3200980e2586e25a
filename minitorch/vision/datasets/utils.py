"""Getting a dataset's files onto the disk."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from minitorch._download import Checksum, DownloadError, download
from minitorch._unsupported import unsupported
from minitorch.vision._uncovered import vision_hooks
from minitorch.vision.datasets._archives import unpack
from minitorch.vision.datasets.vision import Folder

__all__ = ["check_integrity", "download_and_extract_archive", "download_url", "extract_archive"]


def check_integrity(fpath: Folder, md5: str | None = None) -> bool:
    if md5 is None or not os.path.isfile(fpath):
        return os.path.isfile(fpath)
    with open(fpath, "rb") as file:
        return Checksum("md5", md5).matches(file)


def download_url(url: str, root: Folder, filename: Folder | None = None, md5: str | None = None) -> None:
    """Put the file in the folder `root`, unless it is there already."""
    path = os.path.join(os.path.expanduser(root), filename or os.path.basename(url))
    if check_integrity(path, md5):
        return
    if urlsplit(url).hostname in ("drive.google.com", "docs.google.com"):  # it would answer with a web page
        raise unsupported(f"downloading from Google Drive (save {url} as {path} yourself)")
    download(url, path, Checksum("md5", md5) if md5 else None)


def extract_archive(from_path: Folder, to_path: Folder | None = None, remove_finished: bool = False) -> str:
    """Unpack a tar, zip or gz file, by default beside itself."""
    unpacked = unpack(os.fspath(from_path), os.fspath(to_path or os.path.dirname(from_path)))
    if remove_finished:
        os.remove(from_path)
    return unpacked


def download_and_extract_archive(
    url: str,
    download_root: Folder,
    extract_root: Folder | None = None,
    filename: Folder | None = None,
    md5: str | None = None,
    remove_finished: bool = False,
) -> None:
    folder, filename = os.path.expanduser(download_root), filename or os.path.basename(url)
    download_url(url, folder, filename, md5)
    extract_archive(os.path.join(folder, filename), extract_root, remove_finished)


def fetch_and_unpack(archives: Sequence[tuple[str, str]], mirrors: Sequence[str], folder: Folder) -> None:
    """Get each (name, md5) from the first mirror that has it."""
    for name, md5 in archives:
        failures = []
        for mirror in mirrors:
            try:
                download_and_extract_archive(_address(mirror, name), folder, filename=name, md5=md5)
                break
            except DownloadError as error:
                failures.append(str(error))
        else:
            raise DownloadError("\n".join(failures + _what_to_fetch(archives, mirrors[0], folder)))


def _address(mirror: str, name: str) -> str:
    """A mirror that ends in "/" is a folder. Any other is the file itself."""
    return mirror + name if mirror.endswith("/") else mirror


def _what_to_fetch(archives: Sequence[tuple[str, str]], mirror: str, folder: Folder) -> list[str]:
    lines = [f"Fetch these in another way, put them in {os.path.abspath(folder)} and run this again:"]
    for name, md5 in archives:
        path = os.path.join(folder, name)
        wanted = f"  {name}  from {_address(mirror, name)}"
        if not os.path.isfile(path):
            lines.append(wanted)
        elif not check_integrity(path, md5):
            lines.append(f"{wanted}  (the one that is there is damaged: its md5 is not {md5})")
    return lines


def not_found(dataset: object, folder: str, names: Sequence[str]) -> RuntimeError:
    return RuntimeError(
        f"{type(dataset).__name__} needs files that are missing or damaged in {os.path.abspath(folder)}: "
        f"{', '.join(names)}. Pass download=True to fetch them, or to unpack archives that are there already."
    )


if not TYPE_CHECKING:
    __getattr__, __dir__ = vision_hooks(
        globals(),
        """calculate_md5 check_md5 download_file_from_google_drive iterable_to_str list_dir list_files
        verify_str_arg""",
    )
