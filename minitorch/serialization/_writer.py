"""Writing a checkpoint, as a zip archive or in the format of PyTorch before 1.6."""

from __future__ import annotations

import io
import os
import pickle
import shutil
import struct
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, cast

import numpy as np

from minitorch.serialization._pickling import Pickler, SavedStorage

LEGACY_MAGIC = 0x1950A86A20F9469CFC6C
LEGACY_VERSION = 1001
_ALIGNMENT = 64  # PyTorch can map the storages straight from the disk if they start on such a boundary
_ZIP_HEADER_SIZE = 30


def write(obj: object, target: str | os.PathLike[str] | IO[bytes], protocol: int, as_zip: bool) -> None:
    # Most failures are objects that cannot be pickled, so find those before the target is touched.
    pickled = io.BytesIO()
    pickler = Pickler(pickled, protocol, legacy=not as_zip)
    pickler.dump(obj)
    storages = list(pickler.storages.values())
    with _opened(target) as file:
        if as_zip:
            _write_zip(file, pickled.getvalue(), storages)
        else:
            _write_legacy(file, pickled.getvalue(), storages)


def _write_zip(file: IO[bytes], pickled: bytes, storages: list[SavedStorage]) -> None:
    records: dict[str, bytes | memoryview] = {"data.pkl": pickled, "byteorder": b"little"}
    records |= {f"data/{storage.key}": _little_endian(storage) for storage in storages}
    records["version"] = b"3\n"
    output = _ForwardOnly(file)
    with zipfile.ZipFile(cast(IO[bytes], output), "w") as archive:
        for name, content in records.items():
            entry = zipfile.ZipInfo(f"archive/{name}")
            padding = -(output.tell() + _ZIP_HEADER_SIZE + len(entry.filename) + 4) % _ALIGNMENT
            entry.extra = b"FB" + struct.pack("<H", padding) + bytes(padding)
            archive.writestr(entry, content)


def _write_legacy(file: IO[bytes], pickled: bytes, storages: list[SavedStorage]) -> None:
    sizes = {"short": 2, "int": 4, "long": 4}
    machine = {"protocol_version": LEGACY_VERSION, "little_endian": True, "type_sizes": sizes}
    for header in (LEGACY_MAGIC, LEGACY_VERSION, machine):
        pickle.dump(header, file, 2)
    file.write(pickled)
    pickle.dump([storage.key for storage in storages], file, 2)
    for storage in storages:
        file.write(struct.pack("<q", storage.length))
        file.write(_little_endian(storage))


def _little_endian(storage: SavedStorage) -> memoryview:
    values = storage.values
    return values.astype(values.dtype.newbyteorder("<"), copy=False).view(np.uint8).data


class _ForwardOnly:
    """A file that cannot seek and counts from where the archive starts, so that any stream will do."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._written = 0

    def write(self, data: bytes) -> int:
        self._file.write(data)
        self._written += len(data)
        return len(data)

    def tell(self) -> int:
        return self._written

    def flush(self) -> None:
        if hasattr(self._file, "flush"):
            self._file.flush()


@contextmanager
def _opened(target: str | os.PathLike[str] | IO[bytes]) -> Iterator[IO[bytes]]:
    """For a path, a new file beside it, which takes its place only once it is complete."""
    if not isinstance(target, str | bytes | os.PathLike):
        yield target
        return
    shown = os.fsdecode(target)
    path = os.path.realpath(shown)
    exists = os.path.exists(shown)
    if os.path.isdir(path) or shown.endswith(("/", os.sep)):
        raise RuntimeError(f"cannot save to {shown}: that names a folder, not a file")
    if exists and not os.access(shown, os.W_OK):
        raise RuntimeError(f"cannot save to {shown}: the file is read-only")
    if exists and not os.path.isfile(shown):  # a pipe or a device must not be replaced
        with open(shown, "wb") as file:
            yield file
        return

    folder = os.path.dirname(path)
    draft = os.path.join(folder, f".saving-{os.urandom(6).hex()}")
    try:
        open(draft, "xb").close()
    except OSError as error:
        reason = error.strerror if os.path.isdir(folder) else f"there is no folder {folder}"
        raise RuntimeError(f"cannot save to {shown}: {reason}") from None
    try:
        with open(draft, "wb") as file:
            if exists:
                shutil.copymode(path, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, path)
    finally:
        with suppress(FileNotFoundError):
            os.remove(draft)
