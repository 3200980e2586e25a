"""Reading a checkpoint, as a zip archive or in the format of PyTorch before 1.6."""

from __future__ import annotations

import io
import pickle
import struct
import zipfile
from typing import IO, Any

import numpy as np

from minitorch._graph import Array
from minitorch._unsupported import unsupported
from minitorch.serialization._pickling import Options as Options
from minitorch.serialization._pickling import Unpickler, WeightsUnpickler
from minitorch.serialization._storage import UNTYPED, Storage, StorageType, damaged, place
from minitorch.serialization._writer import LEGACY_MAGIC, LEGACY_VERSION

_LEGACY_OPENINGS = tuple(pickle.dumps(LEGACY_MAGIC, protocol) for protocol in range(1, 6))


def read(file: IO[bytes], options: Options) -> object:
    if isinstance(file, io.TextIOBase):
        raise TypeError('a checkpoint is binary: open the file with "rb"')
    if not hasattr(file, "seekable") or not file.seekable():
        file = io.BytesIO(file.read())
    start = file.tell()
    opening = file.read(512)
    file.seek(start)
    if opening.startswith(b"PK\x03\x04"):
        return _ZipReader(options).read(file)
    if opening.startswith(_LEGACY_OPENINGS):
        return _LegacyReader(options).read(file)
    if not opening:
        raise EOFError(
            "there is nothing to load: the file is empty" + (" from here; seek(0)?" if start else "")
        )
    raise RuntimeError(f"this is not a checkpoint that save wrote: {_what_it_is(opening)}")


def _what_it_is(opening: bytes) -> str:
    if any(whole.startswith(opening) for whole in (b"PK\x03\x04", *_LEGACY_OPENINGS)):
        return f"it ends after only {len(opening)} bytes"
    if opening.startswith(b"version https://git-lfs"):
        return "it is a Git LFS pointer; fetch the real file with `git lfs pull`"
    if opening.lstrip().lower().startswith((b"<!doctype", b"<html")):
        return "it is a web page, so the download probably failed"
    if opening[8:10] == b'{"':
        return "it looks like a safetensors file"
    if opening.startswith(b"\x80"):
        return "it looks like an ordinary pickle, which pickle.load reads"
    if opening[257:262] == b"ustar":
        return "it is a tar archive, to be unpacked first or written by a PyTorch from before 2017"
    return f"it starts with {opening[:16]!r}"


class _Reader:
    """What the two formats share: a pickle that refers to storages by key."""

    def __init__(self, options: Options) -> None:
        self.options = options
        self.storages: dict[tuple[str, StorageType], Storage] = {}
        self._placing = False

    def values_of(self, key: str, kind: StorageType, length: int) -> Array:
        raise NotImplementedError

    def fetch(self, reference: Any) -> object:
        match reference:
            case ("storage", StorageType() as kind, str(key), str(location), int(length), *_) if length >= 0:
                if (key, kind) not in self.storages:
                    values = self.values_of(key, kind, length)
                    self._placing = True
                    self.storages[key, kind] = place(values, location, self.options.map_location)
                    self._placing = False
                return self.storages[key, kind]
        raise damaged("it refers to something that is not a storage")

    def unpickle(self, file: IO[bytes], trusted: bool) -> Any:
        try:
            return (Unpickler if trusted else WeightsUnpickler)(file, self.options, self.fetch).load()
        except (EOFError, struct.error) as error:
            raise damaged("it ends in the middle of its pickle") from error
        except (RuntimeError, pickle.UnpicklingError):
            raise
        except Exception as error:
            if trusted or self._placing:  # this may well come from the caller's own code
                raise
            raise damaged(f"its pickle makes no sense ({type(error).__name__}: {error})") from error


class _ZipReader(_Reader):
    """One folder, of any name, with data.pkl and a file data/KEY for each storage."""

    def read(self, file: IO[bytes]) -> object:
        try:
            self.archive = zipfile.ZipFile(file)
        except (zipfile.BadZipFile, ValueError, NotImplementedError, OverflowError, OSError) as error:
            raise damaged(
                "the zip archive has no readable index; was a download or a save cut short?"
            ) from error
        with self.archive:
            names = self.archive.namelist()
            pickles = [name for name in names if name.partition("/")[2] == "data.pkl"]
            if not pickles:
                raise RuntimeError("this zip archive is not a checkpoint that save wrote: it has no data.pkl")
            self.folder = pickles[0].removesuffix("data.pkl")
            if f"{self.folder}constants.pkl" in names:
                raise unsupported("TorchScript archives, and this file is one (jit.save wrote it)")
            order = self._record("byteorder") if f"{self.folder}byteorder" in names else b"little"
            if order not in (b"little", b"big"):
                raise damaged(f"its byte order is {order[:16]!r}")
            self.byte_order = "<" if order == b"little" else ">"
            return self.unpickle(io.BytesIO(self._record("data.pkl")), self.options.safe_globals is None)

    def values_of(self, key: str, kind: StorageType, length: int) -> Array:
        if kind is UNTYPED and self.byte_order == ">":
            raise unsupported("uint16, uint32 and uint64 tensors from a big-endian machine")
        return kind.decode(self._record(f"data/{key}", length * kind.itemsize), self.byte_order)

    def _record(self, name: str, size: int | None = None) -> bytes:
        try:
            entry = self.archive.getinfo(self.folder + name)
        except KeyError:
            raise damaged(f"{name} is missing from the archive") from None
        if size is not None and entry.file_size != size:
            raise damaged(f"{name} should have {size} bytes, but has {entry.file_size}")
        try:
            return self.archive.read(entry)
        except Exception as error:  # each method of compression has errors of its own
            raise damaged(f"{name} cannot be read ({error})") from error


class _LegacyReader(_Reader):
    """Five pickles, then each storage's length and bytes: tensors are built first and filled afterwards."""

    def read(self, file: IO[bytes]) -> object:
        start = file.tell()
        self.unclaimed_bytes = file.seek(0, io.SEEK_END) - start
        file.seek(start)
        self.unfilled: dict[str, tuple[StorageType, Array]] = {}

        _, version, _ = (self.unpickle(file, trusted=False) for _ in range(3))
        if not isinstance(version, int) or version != LEGACY_VERSION:
            raise damaged(f"its format version is not {LEGACY_VERSION}")
        result = self.unpickle(file, trusted=self.options.safe_globals is None)
        keys = self.unpickle(file, trusted=False)
        if not isinstance(keys, list) or sorted(map(str, keys)) != sorted(self.unfilled):
            raise damaged("its list of storages does not match its tensors")
        for key in map(str, keys):
            kind, values = self.unfilled[key]
            count, raw = file.read(8), file.read(len(values) * kind.itemsize)
            if count != struct.pack("<q", len(values)) or len(raw) != len(values) * kind.itemsize:
                raise damaged(f"the storage {key} does not have the {len(values)} elements that it should")
            values[:] = kind.decode(raw)
        return result

    def values_of(self, key: str, kind: StorageType, length: int) -> Array:
        self.unclaimed_bytes -= length * kind.itemsize
        if self.unclaimed_bytes < 0:
            raise damaged("its tensors need more bytes than the file has")
        if key in self.unfilled:
            raise damaged(f"the storage {key} has two types")
        values = np.zeros(length, kind.decode(b"").dtype)
        self.unfilled[key] = kind, values
        return values

    def fetch(self, reference: Any) -> object:
        match reference:
            case ("module", type() as cls, *_):  # a model's class, followed by its source code
                return cls
            case ("storage", _, _, _, _, (_, int(offset), int(length))):  # a part of a storage
                whole = super().fetch(reference)
                if not isinstance(whole, Storage) or not 0 <= offset <= offset + length <= len(whole.values):
                    raise damaged("a part of a storage reaches outside the whole")
                return Storage(whole.values[offset : offset + length], whole.device)
        return super().fetch(reference)
