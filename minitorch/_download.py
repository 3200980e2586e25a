"""Fetching a file so that it is either whole and checked, or not there."""

import hashlib
import http.client
import os
import sys
import urllib.request
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, NamedTuple

_CHUNK = 1 << 16
_PATIENCE = 30  # seconds without an answer


class DownloadError(RuntimeError, OSError):
    """Scripts catch a RuntimeError from datasets and an OSError from the hub, so this is both."""


class Checksum(NamedTuple):
    algorithm: str
    start: str  # of the digest, in hexadecimal

    def matches(self, file: IO[bytes]) -> bool:
        digest = hashlib.new(self.algorithm, usedforsecurity=False)
        while chunk := file.read(_CHUNK):
            digest.update(chunk)
        return digest.hexdigest().startswith(self.start)


@contextmanager
def whole_file(path: str) -> Iterator[IO[bytes]]:
    """A file to write, which gets its name only if the block ends well."""
    folder = os.path.dirname(os.path.abspath(path))
    os.makedirs(folder, exist_ok=True)
    partial = os.path.join(folder, f".{uuid.uuid4().hex}.partial")
    try:
        with open(partial, "x+b") as file:
            yield file
        os.replace(partial, path)
    finally:
        with suppress(FileNotFoundError):
            os.remove(partial)


def download(url: str, path: str, checksum: Checksum | None, progress: bool = True) -> None:
    try:
        with urllib.request.urlopen(url, timeout=_PATIENCE) as response, whole_file(path) as file:
            length = response.headers.get("Content-Length", "")
            total = int(length) if length.isdecimal() else 0
            with _progress_line(os.path.basename(path), total, progress) as line:
                while chunk := response.read(_CHUNK):
                    file.write(chunk)
                    line.show(file.tell())
            if file.tell() < total:
                raise OSError(f"the connection ended after {file.tell():,} of {total:,} bytes")
            file.seek(0)
            if checksum and not checksum.matches(file):
                raise OSError(f"what arrived fails its {checksum.algorithm} checksum, {checksum.start}")
    except (OSError, http.client.HTTPException) as error:
        raise DownloadError(f"could not download {url}: {error}") from None


class _ProgressLine:
    """A terminal's line is rewritten for each percent. A log gets a few updates only."""

    def __init__(self, name: str, total: int, is_wanted: bool) -> None:
        self.name, self.total, self.is_wanted = name, total, is_wanted and sys.stderr is not None
        self.stage = -1

    def show(self, done: int) -> None:
        if not self.is_wanted:
            return
        stage = done * (100 if sys.stderr.isatty() else 10) // self.total if self.total else done >> 20
        if stage != self.stage:
            self.stage = stage
            share = f" of {self.total / 1e6:.1f} MB, {done / self.total:.0%}" if self.total else " MB"
            print(f"\rDownloading {self.name}: {done / 1e6:.1f}{share}", end="", file=sys.stderr, flush=True)


@contextmanager
def _progress_line(name: str, total: int, is_wanted: bool) -> Iterator[_ProgressLine]:
    line = _ProgressLine(name, total, is_wanted)
    try:
        yield line
    finally:
        if line.stage >= 0:
            print(file=sys.stderr)
