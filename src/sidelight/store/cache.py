"""The feature cache: one file for each image and extractor, named by the image's content.

    <root>/features-1/<extractor>/<first two digits>/<content>.record
    <root>/notes-1/<first two digits>/<key>.note

There is no index and no lock. Every file is written whole and carries checksums, so any number
of runs can share a cache, and what is damaged reads as absent.
"""

import atexit
import hashlib
import os
import shutil
import tempfile
import zlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache

import numpy as np
from platformdirs import user_cache_path

from sidelight.exceptions import InputError
from sidelight.store import records
from sidelight.store.storage import Folder, open_storage

FEATURES = "features-1"
NOTES = "notes-1"
_HEAD = 4096  # bytes that hold the header of all but the most unusual record


class Cache:
    """A cache at a folder or fsspec URL. Picklable and thread-safe.

    `get` and `put` keep small notes that save reading a file again, such as a video's shots.

    Parameters
    ----------
    location : None for ``SIDELIGHT_CACHE``, or else the user's cache folder. If that cannot be
        written, it is a temporary folder that lasts as long as the process.
    """

    def __init__(self, location: str | os.PathLike[str] | None = None) -> None:
        location = location or os.environ.get("SIDELIGHT_CACHE")
        self.storage = open_storage(os.fspath(location or _default_folder()))
        self.location = self.storage.root

    @property
    def local_folder(self) -> str | None:
        return self.location if isinstance(self.storage, Folder) else None

    def store(self, extractor_key: str) -> "RecordStore":
        return RecordStore(self, extractor_key)

    def get(self, key: str) -> bytes | None:
        data = self.storage.read(note_name(key))
        return data[4:] if data and data[:4] == _checksum(data[4:]) else None

    def put(self, key: str, value: bytes) -> None:
        with suppress(OSError, InputError):  # a read-only cache is still of use
            self.storage.write(note_name(key), _checksum(value) + value)

    def remember(
        self,
        name: str,
        inputs: Sequence[np.ndarray],
        compute: Callable[[], records.Record],
        valid: Callable[[], bool] = lambda: True,
    ) -> records.Record:
        """``compute()``, kept under its name and the arrays that decide it, if still `valid`."""
        key = hashlib.sha256()
        for array in inputs:
            key.update(repr(array.shape).encode())
            key.update(np.ascontiguousarray(array).data)
        if stored := self.get(note := f"{name} {key.hexdigest()}"):
            return records.unpack(stored)
        record = compute()
        if valid():
            self.put(note, records.pack(record))
        return record


class RecordStore:
    """The records of one extractor, by content digest."""

    def __init__(self, cache: Cache, extractor_key: str) -> None:
        self.cache = cache
        self._folder = f"{FEATURES}/{_digest(extractor_key)[:24]}"

    def conversions(self, digest: str) -> tuple[str, ...] | None:
        """The conversions noted in a record, without reading its arrays; None if it is absent."""
        for limit in (_HEAD, None):
            head = self.cache.storage.read(self._name(digest), limit)
            if head is None:
                break
            with suppress(records.DamagedRecord):
                return records.read_conversions(head)
        return None

    def read(self, digest: str) -> records.Record | None:
        try:
            return records.unpack(self.cache.storage.read(self._name(digest)) or b"")
        except records.DamagedRecord:
            return None

    def write(
        self, digest: str, record: Mapping[str, np.ndarray], conversions: Sequence[str] = ()
    ) -> None:
        try:
            self.cache.storage.write(self._name(digest), records.pack(record, conversions))
        except OSError as error:
            raise InputError(
                f"cannot write to the cache at {self.cache.location}: {error.strerror or error}."
                " Make room with `sidelight cache prune`, or choose another place with --cache."
                " What is cached so far is kept."
            ) from error

    def _name(self, digest: str) -> str:
        return f"{self._folder}/{digest[:2]}/{digest}.record"


def _default_folder() -> str:
    folder = user_cache_path("sidelight", appauthor=False)
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        if os.access(folder, os.W_OK):
            return str(folder)
    return _temporary_folder()


@cache
def _temporary_folder() -> str:
    folder = tempfile.mkdtemp(prefix="sidelight-cache-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def note_name(key: str) -> str:
    digest = _digest(key)
    return f"{NOTES}/{digest[:2]}/{digest}.note"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()


def _checksum(data: bytes) -> bytes:
    return zlib.crc32(data, 1).to_bytes(4, "little")  # from 1, so that a file of zeros fails
